"""Reading the limit of ν̂ off finite n. Nothing here knows the predicted value."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpstudy.claims.base import Measurement
from gpstudy.claims.trajectories import Trajectories
from gpstudy.estimators.growth import fit_per_point, fitted_exponent, growth_exponents, steady_exponent
from gpstudy.numerics.arithmetic import Floats

_ENOUGH_REPLICATES = 8  # for their spread to give a standard error
_COARSEST_SIDE = 24  # points along an axis, below which the smooth part of a function hides its singularities
_SLOWEST_APPROACH = 3.0
# The least scatter of the logarithm of the data fit per point: for any singularity, and for one whose pattern repeats.
_WOBBLE, _ALIGNED_WOBBLE = 0.5, 0.03
_LOG_DET_SLACK = 0.1
_TOO_SHORT = "too few sizes are in the asymptotic range: raise max_n"


@dataclass(frozen=True)
class Reading:
    measurement: Measurement | None
    doubt: str = ""
    remedy: str = "raise max_n"
    can_contradict: bool = True
    details: dict[str, Any] = field(default_factory=dict)


def _levels(t: Trajectories) -> int:
    """How many sizes to use. A last one close to the one before adds too few points to show growth."""
    return len(t.n) - int(len(t.n) > 1 and t.n[-1] < 1.5 * t.n[-2])


def growth(t: Trajectories) -> tuple[Measurement | None, int]:
    """The growth exponent of the data fit, and over how many of the last sizes it was read."""
    count = _levels(t)
    n, nu, fit = t.n[:count], t.data["nu_node"].values, t.data["data_fit"].values[:count]
    cumulative, replicates = t.family == "ml", fit.shape[2]
    usable = int((n >= _COARSEST_SIDE**t.d).sum())
    if usable < 2 or count < 4:
        return None, 2
    if 0 < t.period < count - 2:
        steady = [steady_exponent(column) for column in growth_exponents(nu, n, fit, cumulative, t.period).T]
        if all(steady):
            values, errors = np.array(steady).T
            error = float((abs(values - values.mean()) + errors).max())
            # Steady exponents converge like the mesh size. Larger steps only happen to look geometric.
            if errors.max() < _SLOWEST_APPROACH * t.d**2 * n[-1] ** (-1 / t.d) + 0.005:
                return Measurement(float(values.mean()), error, error), t.period + 1

    # The exponent wobbles with the distance from a singularity to the nearest point, so fit several levels.
    window, level = max(2, min(usable - 1, 2 * count // 3)), fit_per_point(fit, n, cumulative)
    wobble = _ALIGNED_WOBBLE if t.aligned and window > 2 else _WOBBLE
    value, each, scatter = fitted_exponent(nu, n[-window:], level[-window:], wobble)
    drift = abs(value - fitted_exponent(nu, n[-window - 1 : -1], level[-window - 1 : -1])[0])
    if replicates >= _ENOUGH_REPLICATES and each.std() > 1e-6:  # copies of one function count as one
        measured = Measurement(value, drift, drift, each.std(ddof=1) / replicates**0.5, replicates - 1)
    else:
        measured = Measurement(value, drift + 3 * scatter, drift + 3 * scatter)  # no sampling error
    return measured if np.isfinite(measured.below) else None, window


def squeeze(t: Trajectories, window: int) -> tuple[float, int, float] | None:
    """The ν at which estimates stop falling with n and start to rise, as the amplitude grows.

    Returns it with the nearer of the two amplitudes around it, and the numerical error of their estimates.
    """
    last = _levels(t) - 1
    ends = [max(last - window + 1, 0), last]
    before, after = np.where(t.ok[ends].all(axis=2), t.nu[ends].mean(axis=2), np.nan)
    change = after - before
    turns = np.flatnonzero((change[:-1] <= 0) & (change[1:] > 0))
    if not len(turns):
        return None
    k = int(turns[0])
    weight = change[k] / (change[k] - change[k + 1])
    error = t.data["error"].values[last, k : k + 2].mean(axis=1).max()
    return float(after[k] + weight * (after[k + 1] - after[k])), k + int(weight > 0.5), float(error)


def log_det_slope(t: Trajectories, near: float, window: int) -> float:
    """The growth of the log-determinant term as a multiple of −(2ν/d) n log n, at the node nearest a given ν."""
    count = _levels(t)
    n, nu, log_det = t.n[:count], t.data["nu_node"].values, t.data["log_det"].values[:count]
    per_point = (
        np.diff(log_det, axis=0) / np.diff(n)[:, None] if t.family == "ml" else log_det[1:] / n[1:, None]
    )
    window = min(max(window, 2), len(per_point))
    node = np.where(np.isnan(per_point[-window:]).any(axis=0), np.inf, abs(nu - near)).argmin()
    return float(np.polyfit(np.log(n[-window:]), per_point[-window:, node], 1)[0] * t.d / (-2 * nu[node]))


def regular_limit(t: Trajectories, needs_squeeze: bool = True) -> Reading:
    """For a truth whose data fit grows steadily: the growth exponent, with the squeeze inside its interval."""
    measured, window = growth(t)
    if measured is None:
        hint = "" if len(t.amplitudes) > 1 else ", and use a ladder of amplitudes"
        return Reading(
            None, f"{_TOO_SHORT}{hint}, with bounds around the limit", details=t.tail_summary(t.unit)
        )
    squeezed, slope = squeeze(t, window), log_det_slope(t, measured.estimate, window)
    at, amplitude, error = squeezed or (np.nan, t.unit, 0.0)
    details = t.tail_summary(amplitude) | {
        "growth_exponent": measured.estimate,
        "squeeze": at,
        "log_det_slope": slope,
    }
    low, high = measured.interval()
    below, above = np.fmax(low - at, 0) + error, np.fmax(at - high, 0) + error
    measured = replace(measured, below=float(measured.below + below), above=float(measured.above + above))
    doubt = ""
    if not abs(slope - 1) <= _LOG_DET_SLACK:
        doubt = (
            f"the log-determinant grows at {slope:.2f} times −(2ν/d) n log n: "
            "raise max_n until the points are dense at this lengthscale, or suspect the kernel"
        )
    elif needs_squeeze and squeezed is None:
        doubt = "no estimates both fall from above and rise from below: widen amplitudes or bounds, or raise max_n"
    remedy = "raise max_n" if window == 2 else "raise max_n, or average over more random centres"
    return Reading(measured, doubt, remedy, details=details)


def envelope_limit(t: Trajectories) -> Reading:
    """For an irregular truth: the tail infimum itself, which can support a lower bound but never refute it."""
    details = t.tail_summary(t.unit)
    error = float(np.nan_to_num(t.data["error"].values[t.tail :, t.unit]).max())
    doubt = _TOO_SHORT if t.n[t.tail] < _COARSEST_SIDE**t.d else ""
    remedy = "estimates approach their limits like 1/log n, so raise max_n or scale the function down"
    return Reading(Measurement(float(details["lim_inf"]), error, error), doubt, remedy, False, details)


def path_limit(t: Trajectories) -> Reading:
    """For paths of the very model that is fitted, whose estimates converge polynomially: their mean at the last n."""
    details, remedy = t.tail_summary(t.unit), "raise max_n or replicates"
    nu: Floats = t.nu[: _levels(t), t.unit]
    n, replicates = t.n[: len(nu)], nu.shape[1]
    if len(nu) < 3 or n[-1] < 100:
        return Reading(None, _TOO_SHORT, details=details)
    if censored := int((~t.ok[len(nu) - 1, t.unit]).sum()):
        doubt = f"{censored} of {replicates} estimates at the last n are not ok: widen bounds or raise max_n"
        return Reading(Measurement(float(nu[-1].mean())), doubt, details=details)
    error = float(abs((nu[-1] - nu[-2]).mean()) + t.data["error"].values[len(nu) - 1, t.unit].mean())
    if replicates >= _ENOUGH_REPLICATES:
        spread, freedom = nu[-1].std(ddof=1), replicates - 1
        details |= {"spread": spread}
        if spread >= nu[-3].std(ddof=1) + error:
            return Reading(
                Measurement(float(nu[-1].mean())), f"the paths do not close in: {remedy}", details=details
            )
    else:
        # The variance falls at least like 1/n, and the steps from size to size are nearly independent.
        steps = (np.diff(nu, axis=0) / np.sqrt(-np.diff(1 / n))[:, None])[max(t.tail - 3, 0) :]
        spread, freedom = np.sqrt((steps**2).mean() / n[-1]), steps.size
    measured = Measurement(float(nu[-1].mean()), error, error, float(spread / np.sqrt(replicates)), freedom)
    return Reading(measured, remedy=remedy, details=details)
