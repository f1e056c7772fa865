"""The claim on the kernel flow estimator."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.limits import mean_limit
from gpstudy.claims.readings import limit_resolution
from gpstudy.claims.trajectories import Trajectories, trajectories
from gpstudy.estimators.kernel_flow import KERNEL_FLOW

_FEWEST_LEVELS = 8  # for a fit of three parameters


def _unmet(case: Case, predicted: float) -> str:
    settings, (low, high) = case.results.settings, case.results.settings["bounds"]
    if (settings["domain"], settings["design"], settings["family"]) != ("torus", "dyadic", "matern"):
        return "the result is for the Matérn kernel on the torus's lattice"
    if case.nu0 <= case.d:
        return "the result needs ν₀ > d"
    return "" if low < predicted < high else f"the limit {predicted:g} lies outside the search"


def _sharpened(found: Measurement | None, paths: Trajectories) -> Measurement | None:
    """The same interval about a better estimate. Paths have no deep levels, so the origin of the levels matters.

    The mean estimate is taken to be limit + c/(level − origin), which is a linear regression on the later half.
    """
    later = (paths.levels >= paths.levels[-1] / 2) & paths.ok[:, paths.unit].all(axis=1)
    if found is None or later.sum() < _FEWEST_LEVELS:
        return found
    level, nu = paths.levels[later], paths.nu[later, paths.unit].mean(axis=1)
    low, high = found.interval()
    limit = float(
        np.linalg.lstsq(np.column_stack([level, nu, np.ones(len(nu))]), level * nu)[0][0].clip(low, high)
    )
    return Measurement(limit, limit - low, high - limit)


def _kernel_flow_limit(results: Results) -> Iterator[Finding]:
    for case in cases(results, "smoothness", "d", "nu0", "estimator"):
        if case.labels["estimator"] == KERNEL_FLOW and case.kind == "sample_path":
            paths, predicted = trajectories(results, KERNEL_FLOW, case.nu0, case.d), (case.nu0 - case.d) / 2
            reading = mean_limit(paths, "=")
            curve = {"sizes": paths.n, "curve": paths.nu[:, paths.unit].mean(axis=1)}
            yield case.finding(
                "=",
                predicted,
                limit_resolution(case.d),
                _sharpened(reading.measurement, paths),
                unmet=_unmet(case, predicted),
                doubt=reading.doubt,
                remedy=reading.remedy,
                can_contradict=reading.can_contradict,
                must_miss_by=limit_resolution(case.d),
                details=reading.details | curve,
            )


CLAIMS = [
    Claim(
        "kernel_flow_limit",
        "After Chen, Owhadi and Stuart (2021)",
        r"On sample paths on the torus with $\nu_0 > d$, the kernel flow estimate tends to $(\nu_0 - d)/2$, "
        r"where ML tends to $\nu_0$.",
        r"the limit of the mean of $\hat\nu$",
        _kernel_flow_limit,
        Plot(
            "slow_limit",
            r"$\hat\nu$",
            "Kernel flow estimates, averaged over the paths. The left edge is n = ∞. "
            "Dashed lines are at (ν₀ − d)/2.",
        ),
    )
]
