"""Reading the limit of ν̂ off an estimator's own stored estimates. Nothing here knows the predicted value."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpstudy.claims.base import Measurement, Relation, Results
from gpstudy.claims.curves import POINTS_PER_LENGTH
from gpstudy.claims.envelopes import (
    DECISIVE_LEVEL,
    FIRST_LEVEL,
    GO_DEEPER,
    Envelopes,
    envelope_slopes,
    worst_member,
)
from gpstudy.claims.slow_paths import extrapolated_mean
from gpstudy.claims.trajectories import Trajectories, longest_trajectories, trajectories
from gpstudy.estimators.objectives import ESTIMATORS
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

_ENOUGH_REPLICATES = 8  # for their spread to give a standard error
_DOUBT_IN_LEVEL = 2.0  # by how many levels log₂(λ/h) may misplace the origin from which estimates close in
_GET_DEPTH = "estimates close in like 1/log n, so use the dyadic design with deep levels"
_TOO_FEW = "too few sizes are in the asymptotic range: raise max_n"


@dataclass(frozen=True)
class Reading:
    measurement: Measurement | None
    doubt: str = ""
    remedy: str = "raise max_n"
    note: str = ""
    can_contradict: bool = True
    extrapolated: bool = False  # far beyond the last size, so that only a miss by more than δ counts
    details: dict[str, Any] = field(default_factory=dict)


def read_limit(results: Results, estimator: str, nu0: float, d: int, relation: Relation) -> Reading:
    """For one estimator of an experiment. ν₀ serves only as the label of its trajectories."""
    visited = trajectories(results, estimator, nu0, d)
    if results.facts["kind"] != "sample_path":
        return function_limit(longest_trajectories(results, estimator, nu0, d), visited, relation)
    truth, true_model = results.settings["truth"], results.facts["true_model"]
    if "python" in truth or results.noise:
        return _unknown_path_limit(visited, relation)
    like_ml_or_cv = estimator in ESTIMATORS or results.facts["theorems"][estimator]
    if true_model and like_ml_or_cv and visited.amplitudes[visited.unit] == 1:
        return path_limit(visited)
    return _slow_path_limit(visited, min(visited.lengthscale, truth.get("lengthscale") or math.inf))


def _envelopes_of(t: Trajectories, nu: Floats, status: np.ndarray, error: Floats) -> Envelopes | None:
    """Of one trajectory. An estimate at a bound of the search leaves the limit free on that side."""
    octaves = t.levels + math.log2(t.lengthscale)
    used = (status <= Status.at_upper_bound) & (t.levels >= FIRST_LEVEL) & (octaves > 0)
    octaves, status = octaves[used], status[used]
    found = envelope_slopes(
        octaves, octaves * nu[used], octaves * np.nan_to_num(error[used]), _DOUBT_IN_LEVEL
    )
    if found is None:
        return None
    in_tail = status[octaves > octaves[-1] / 4]
    free = {"below": Status.at_lower_bound, "above": Status.at_upper_bound}
    open_ends = {side: math.inf for side, bound in free.items() if (in_tail == bound).any()}
    return Envelopes(replace(found.lim_inf, **open_ends), replace(found.lim_sup, **open_ends))


def _untrusted_tail(t: Trajectories) -> str:
    """Why the estimates cannot be read, if most of some member's tail has a status that says so."""
    tail = t.status[t.tail :, t.unit]
    untrusted = (tail > Status.at_upper_bound) & (tail != Status.data_limited)
    if untrusted.mean(axis=0).max() <= 0.5:
        return ""
    return f"most estimates in the tail are {Status(int(np.bincount(tail[untrusted]).argmax())).name}"


def _stray_member(visited: Trajectories, followed: int) -> str:
    """Why the members with deep levels cannot speak for the rest, if one of those is unlike them all.

    A member is unlike them if its estimates lie further outside their range than that range is wide.
    """
    typical = visited.nu[visited.tail :, visited.unit].mean(axis=0)
    least, most = np.fmin.reduce(typical[:followed]), np.fmax.reduce(typical[:followed])
    outside = np.maximum(least - typical, typical - most) > most - least
    if not outside.any():
        return ""
    return (
        f"replicate {outside.argmax()} is unlike the {followed} that have deep levels: raise deep_replicates"
    )


def function_limit(
    t: Trajectories, visited: Trajectories, relation: Relation, without_depth: str = _GET_DEPTH
) -> Reading:
    """The lim inf, the lim sup or both, as the relation needs, for the worst member of a family of functions.

    `without_depth` is the remedy for a wide interval where there are no deep levels.
    """
    details: dict[str, Any] = t.tail_summary()
    remedy, followed = GO_DEEPER if t.deep else without_depth, t.nu.shape[2]
    members = [
        _envelopes_of(t, *(a[:, t.unit, k] for a in (t.nu, t.status, t.error))) for k in range(followed)
    ]
    if not all(members):
        doubt = _untrusted_tail(t) or f"too few sizes are in the asymptotic range: {remedy}"
        return Reading(None, doubt, details=details)
    read = list(filter(None, members))
    details["extrapolated_lim_inf"] = worst_member(read, ">=").estimate
    details["extrapolated_lim_sup"] = worst_member(read, "<=").estimate
    some_left_out = followed < visited.nu.shape[2]
    return Reading(
        worst_member(read, relation),
        _untrusted_tail(t) or (_stray_member(visited, followed) if some_left_out else ""),
        remedy,
        f"read from the first {followed} of {visited.nu.shape[2]} replicates" if some_left_out else "",
        can_contradict=bool(t.levels[-1] >= DECISIVE_LEVEL),
        details=details,
    )


def _summary_with_mean(t: Trajectories) -> dict[str, Any]:
    return t.tail_summary() | {"sizes": t.n, "curve": t.nu[:, t.unit].mean(axis=1)}


def _unknown_path_limit(t: Trajectories, relation: Relation) -> Reading:
    """Noisy paths, or those of a user's process, may hide a rougher part. Their mean is read as a function is."""
    mean = replace(
        t,
        nu=t.nu.mean(2, keepdims=True),
        status=t.status.max(2, keepdims=True),
        error=t.error.mean(2, keepdims=True),
    )
    reading = function_limit(mean, mean, relation, "raise max_n")
    return replace(reading, details=reading.details | _summary_with_mean(t))


def _censored(t: Trajectories) -> str:
    """Why the mean over paths cannot be read, if some of their last estimates are not `ok`."""
    count = int((~t.ok[-1, t.unit]).sum())
    remedy = "widen bounds or raise max_n"
    return f"{count} of {t.nu.shape[2]} estimates at the last n are not ok: {remedy}" if count else ""


def _slow_path_limit(t: Trajectories, shortest_lengthscale: float) -> Reading:
    """For Matérn paths under another model, or by another estimator than ML or CV."""
    measured, remedy = extrapolated_mean(t), "raise max_n or replicates"
    return Reading(
        measured,
        "" if measured else _censored(t) or _TOO_FEW,
        remedy,
        can_contradict=bool(2 ** t.levels[-1] * shortest_lengthscale >= POINTS_PER_LENGTH),
        extrapolated=True,
        details=_summary_with_mean(t),
    )


def path_limit(t: Trajectories) -> Reading:
    """For paths of the very model that is fitted, whose estimates converge polynomially: their mean at the last n."""
    details, remedy = t.tail_summary(), "raise max_n or replicates"
    # A last size close to the one before adds too few points to show a change.
    used = t.first(sizes=-1) if len(t.n) > 1 and t.n[-1] < 1.5 * t.n[-2] else t
    n, nu, replicates = used.n, used.nu[:, t.unit], t.nu.shape[2]
    if len(nu) < 3 or n[-1] < 100:
        return Reading(None, _TOO_FEW, details=details)
    if doubt := _censored(used):
        return Reading(Measurement(float(nu[-1].mean())), doubt, details=details)
    error = float(abs((nu[-1] - nu[-2]).mean()) + used.error[-1, t.unit].mean())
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
