"""The general conditions of section 2, each of which rules out a set of θ."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

_TAIL = 3  # the sizes at which a condition must hold
_SETTLING = 0.75  # the largest ratio of successive additions to a data fit that is taken to be bounded
_RESOLUTION, _SEARCH_ERROR = 0.01, 1e-3  # in log θ


def _squared_norm(fits: xr.DataArray) -> xr.DataArray:
    """b², from the data fits at θ₀ on the last sizes, which rise to it. ∞ where they are not seen to settle."""
    last, (before, added) = (
        fits.isel(n=-1, drop=True),
        (fits.diff("n").isel(n=k, drop=True) for k in (-2, -1)),
    )
    settles = (added <= _SETTLING * before) | (added <= 1e-4 * last)
    return (last + abs(added) * _SETTLING / (1 - _SETTLING)).where(settles, np.inf)


def _conditions(case: Case, estimator: str) -> dict[str, xr.DataArray]:
    """By θ and replicate, whether each condition holds at all the last sizes."""
    tail, at_reference = case.data.isel(n=slice(-_TAIL, None)), {"theta": case.results.settings["reference"]}
    data, fits = (
        tail.sel(estimator=estimator),
        tail["data_fit"].sel(estimator="ml", **at_reference, drop=True),
    )
    norm = _squared_norm(fits)
    bound = (norm < np.inf) * 1.0 if estimator == "ml" else np.exp(-norm)
    # An objective that rises with n is taken to be bounded below.
    rising = ((data["data_fit"] + data["log_det"]).diff("n") > 0).all("n")
    small_ratio = (data["ratio"] < bound).all("n")
    small_variance = (data["variance"].sel(at_reference, drop=True) < bound).all("n")
    if estimator == "cv":
        return {"eq. 2.19": small_ratio, "eqs. 2.16, 2.17": small_variance & rising}
    small_trace = (fits + data["n"] * np.log(data["trace"] / data["n"]) < 0).all("n")
    return {"eq. 2.18": small_ratio, "eqs. 2.14, 2.15": small_variance & rising, "eq. 2.23": small_trace}


def _margin(estimate: float, thetas: Floats, excluded: np.ndarray) -> float:
    """The distance in log θ from the excluded θ and the gaps between two of them, or minus that to the rest."""
    distances, after = abs(np.log(thetas / estimate)), int(np.searchsorted(thetas, estimate))
    inside = excluded[max(after - 1, 0) : after + 1].all()
    return float(-distances[~excluded].min() if inside else distances[excluded].min())


def _ratio_condition(results: Results) -> Iterator[Finding]:
    for case in cases(results, "ratio", "d", "nu0"):
        for estimator in case.data["estimator"].values.tolist():
            yield from _findings(case, estimator)


def _findings(case: Case, estimator: str) -> Iterator[Finding]:
    data, settings = case.data.sel(estimator=estimator), case.results.settings
    last, thetas = data.isel(n=-1), data["theta"].values
    conditions = _conditions(case, estimator) if data.sizes["n"] >= _TAIL else {}
    sets = {name: holds.transpose("replicate", "theta").values for name, holds in conditions.items()}
    curve = {"sizes": data["n"].values, "curve": data["estimate"].median("replicate").values}
    shown = curve | {"parameter": settings["parameter"], "reference": settings["reference"]}
    if not any(excluded.any() for excluded in sets.values()):
        unmet = "no condition holds for any θ at the last three sizes"
        yield case.finding(">=", 0.0, _RESOLUTION, None, estimator=estimator, unmet=unmet, details=shown)
    objective = last["data_fit"] + last["log_det"]
    # The theorems are for large n, which their proofs take to be where θ₀ does better than all the excluded θ.
    beaten = (objective > objective.sel(theta=settings["reference"])).transpose("replicate", "theta").values
    for name, excluded in sets.items():
        if not (some := excluded.any(axis=1)).any():
            continue
        pairs = zip(last["estimate"].values[some], excluded[some], strict=True)
        margins = [math.nan if own.all() else _margin(estimate, thetas, own) for estimate, own in pairs]
        trusted = (last["status"].values[some] <= Status.at_upper_bound).all()
        yield case.finding(
            ">=",
            0.0,
            _RESOLUTION,
            Measurement(float(np.min(margins)), _SEARCH_ERROR, _SEARCH_ERROR),
            estimator=estimator,
            case=name,
            doubt=""
            if trusted
            else "the last estimate cannot be trusted: lower max_n or the largest of values",
            can_contradict=bool(beaten[excluded].all()),
            details=shown | {"excluded": thetas[excluded[some].all(axis=0)]},
        )


CLAIMS = [
    Claim(
        "ratio_condition",
        "Theorems 2.5, 2.7 and 2.10",
        r"For any parameter $\theta$ of any kernel, the estimate leaves each set of $\theta$ on which one of the "
        "conditions on conditional variances or on the trace holds.",
        r"the distance in $\log \theta$ of the last estimate from the excluded set",
        _ratio_condition,
        Plot(
            "excluded",
            r"$\hat\theta$",
            "Estimates of θ along n, with the reference θ₀ dashed. To their right, a column for each condition "
            "marks the θ that it rules out. No estimate should end among those of its own estimator.",
        ),
    )
]
