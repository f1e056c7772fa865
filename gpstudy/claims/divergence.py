"""Claims on estimates of ν for infinitely smooth functions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.rates import FEWEST_SIZES, estimate_rate
from gpstudy.estimators.smoothness import LARGEST_NU
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

CAP = 4.0  # the data fit must grow sublinearly at every ν of the scan up to this
_SPEED_RESOLUTION = 0.1


def _smooth(results: Results) -> Iterator[Case]:
    """The cases with σ fixed, at the amplitude nearest 1, with the likelihood's data fit."""
    if results.measure == "smoothness" and results.facts["kind"] == "smooth":
        amplitude = min(results.data["amplitude"].values, key=lambda a: abs(math.log(a)))
        for case in cases(results, "smoothness", "d", "nu0", "estimator"):
            if case.labels["estimator"] in ("ml", "cv"):
                yield replace(case, data=case.data.sel(amplitude=amplitude, family="ml"))


def _unmet(case: Case) -> str:
    return case.uneven or (
        "" if case.results.facts["sobolev_kernel"] else "the kernel's RKHS is not a Sobolev space"
    )


def _at_top(case: Case) -> np.ndarray:
    return (case.data["status"] == Status.at_upper_bound).all("replicate").values


def _trajectory(case: Case) -> dict[str, Floats]:
    return {"sizes": case.data["n"].values, "curve": case.data["nu"].min("replicate").values}


def _rises(case: Case) -> bool:
    """Whether the estimates are at the top of the search, or their tail infimum has risen over two sizes.

    They need not rise at every size: CV estimates climb in steps.
    """
    last = case.data.isel(n=slice(-4, None))
    trusted = (last["status"] <= Status.at_upper_bound).all() and last.sizes["n"] == 4
    least = last["nu"].min("replicate").values
    return bool(_at_top(case)[-1] or (trusted and least[-2:].min() > least.min()))


def _smooth_divergence(results: Results) -> Iterator[Finding]:
    for case in _smooth(results):
        n, nodes = case.data["n"].values, case.data["nu_node"].values
        rates = {}
        for nu in nodes[nodes <= CAP]:
            fit = case.data["data_fit"].sel(nu_node=nu).transpose("n", ...).values[-5:]
            if len(fit) >= FEWEST_SIZES and (fit > 0).all():
                rates[nu] = estimate_rate(n[-5:], fit)
        steepest = max(rates, key=lambda nu: rates[nu].estimate + rates[nu].above, default=None)
        found, doubt = rates.get(steepest), ""
        if found and found.estimate < 1:
            if len(rates) < (nodes <= CAP).sum() or nodes[-1] < CAP:
                doubt = f"the search stopped short of ν = {CAP:g}: widen bounds, or add a smaller amplitude"
            elif not _rises(case):
                doubt = "the estimates are not yet rising: raise max_n, or add amplitude 1"
        yield case.finding(
            "<=",
            1.0,
            0.05,
            found,
            unmet=_unmet(case),
            doubt=doubt,
            note=f"over ν ≤ {max(rates, default=CAP):.3g}" + ", and the estimates rise" * _rises(case),
            details=_trajectory(case),
        )


def _divergence_speed(results: Results) -> Iterator[Finding]:
    for case in _smooth(results):
        reach = results.facts.get("rkhs_lengthscales", {}).get("gaussian")
        if reach is None:
            continue
        inside = results.settings["kernel"]["lengthscale"] < reach
        finding = case.rate(
            case.data["nu"],
            ">=" if inside else "<=",
            1.0,
            resolution=_SPEED_RESOLUTION,
            case=("inside" if inside else "outside") + " the Gaussian RKHS",
            unmet=_unmet(case),
        )
        if _at_top(case)[-1]:
            first = case.data["n"].values[max(np.flatnonzero(~_at_top(case)), default=-1) + 1]
            top = results.settings["bounds"][1]
            finding = replace(
                finding,
                measurement=Measurement(math.inf),
                note=f"censored: the estimate is at the top of the search, {top:g}, from n = {first:,} on",
                doubt="" if top >= LARGEST_NU else "the estimate is at the upper bound: make that .inf",
                can_contradict=False,
            )
        yield replace(finding, details=_trajectory(case))


CLAIMS = [
    Claim(
        "smooth_divergence",
        "Corollary 3.14; slides, Theorem 3c",
        r"For an infinitely smooth function the ML and CV estimates of $\nu$ tend to $\infty$: "
        r"they rise, and the data fit grows sublinearly at every $\nu$.",
        "the largest exponent of $n$ in the data fit",
        _smooth_divergence,
    ),
    Claim(
        "divergence_speed",
        "Section 3.3",
        r"Do estimates of $\nu$ diverge faster than $n$ inside the Gaussian kernel's RKHS, and "
        r"slower outside?",
        "the exponent of $n$ in the estimate",
        _divergence_speed,
        role="question",
    ),
]
