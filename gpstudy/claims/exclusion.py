"""The finite-n step behind every lower bound: variance ratios rule out a set of ν."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr


_REPLICATES = 256  # an identity needs no more


def _excluded_up_to(case: Case) -> xr.DataArray:
    """The largest ν of the scan that eq. 2.11 or 2.12 rules out, with all below it; NaN where there is none.

    The sum of the logarithms of the variance ratios is a difference of log-determinants. So ν is ruled out
    when its log-determinant alone exceeds the whole objective at some other ν.
    """
    data = case.data.sel(family=case.labels["estimator"])
    weight = (data["amplitude"] / case.results.settings["kernel"]["scale"]) ** 2
    log_det = data["log_det"]
    least = (weight * data["data_fit"] + log_det).fillna(np.inf).min("nu_node")
    # Between two ν of the scan the log-determinant is bounded by its ends only where it is falling.
    falling = ~(log_det.diff("nu_node") >= 0).any("nu_node")
    return (
        data["nu_node"].where((log_det > least) & falling).fillna(0).max("nu_node").where(lambda nu: nu > 0)
    )


def exclusions(results: Results) -> Iterator[tuple[Case, Floats, Floats]]:
    """For ML and CV in each d: the estimates and the largest ν ruled out, as flat arrays."""
    for whole in cases(results, "smoothness", "d", "estimator"):
        if whole.labels["estimator"] in ("ml", "cv"):
            case = replace(whole, data=whole.data.isel(replicate=slice(_REPLICATES)))
            excluded = _excluded_up_to(case).where(case.data["status"] <= Status.at_upper_bound)
            nu = case.data["nu"]
            yield case, nu.values.ravel(), excluded.transpose(*nu.dims).values.ravel()


def _variance_ratio(results: Results) -> Iterator[Finding]:
    for case, nu, excluded in exclusions(results):
        margin = nu - excluded
        count, error = int(np.isfinite(margin).sum()), 1e-3
        yield case.finding(
            ">=",
            0.0,
            0.01,
            Measurement(float(np.nanmin(margin)), error, error) if count else None,
            unmet="" if count else "the conditions rule out no ν at these sizes",
            note=f"the excluded set is not empty for {count:,} of {margin.size:,} estimates",
        )


CLAIMS = [
    Claim(
        "variance_ratio",
        "Theorems 2.3 to 2.7 and Corollary 2.9",
        r"Where the ratios of conditional variances outweigh the data fit for a set of $\nu$, "
        "the estimate lies outside that set.",
        r"the least distance of an estimate above the excluded $\nu$",
        _variance_ratio,
        Plot(
            "exclusion",
            r"$\hat\nu$",
            "A sample of all the study's estimates of ν, against the largest ν of the scan that the ratios of "
            "conditional variances rule out for the same data. None may lie below the dashed diagonal.",
        ),
        role="identity",
        assumes_theory=False,
    )
]
