"""Claims on estimates of ν for infinitely smooth functions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.limits import function_limit
from gpstudy.claims.readings import limit_resolution
from gpstudy.claims.smoothness import ENVELOPES
from gpstudy.claims.trajectories import longest_trajectories, trajectories
from gpstudy.estimators.smoothness import LARGEST_NU
from gpstudy.status import Status

CAP = 4.0  # above which the lim inf of the estimates must lie
_SPEED_RESOLUTION = 0.1


def _smooth(results: Results) -> Iterator[Case]:
    """The cases with σ fixed, at the amplitude nearest 1."""
    if results.measure == "smoothness" and results.facts["kind"] == "smooth":
        amplitude = min(results.data["amplitude"].values, key=lambda a: abs(math.log(a)))
        for case in cases(results, "smoothness", "d", "nu0", "estimator"):
            if case.labels["estimator"] in ("ml", "cv"):
                yield replace(case, data=case.data.sel(amplitude=amplitude))


def _at_top(case: Case) -> np.ndarray:
    return (case.data["status"] == Status.at_upper_bound).all("replicate").values


def _trajectory(case: Case) -> dict[str, np.ndarray]:
    cut_off = (case.data["status"] != Status.ok).any("replicate").values
    return {
        "sizes": case.data["n"].values,
        "curve": case.data["nu"].min("replicate").values,
        "cut_off": cut_off,
    }


def _smooth_divergence(results: Results) -> Iterator[Finding]:
    """No search reaches ∞, so the estimates must end above a cap. One that the search cuts off counts as that high."""
    for case in _smooth(results):
        labels = case.labels["estimator"], case.labels["nu0"], case.d
        t, top = longest_trajectories(results, *labels), results.settings["bounds"][1]
        cut_off = np.where(t.status == Status.precision_limited, Status.at_upper_bound, t.status)
        reading = function_limit(replace(t, status=cut_off), trajectories(results, *labels), ">=")
        at_top = (cut_off[t.tail :, t.unit] == Status.at_upper_bound).all()
        yield case.finding(
            ">=",
            CAP,
            limit_resolution(case.d),
            reading.measurement,
            unmet=case.unmet,
            doubt=f"the search ends below ν = {CAP:g}: widen bounds" if top <= CAP else reading.doubt,
            remedy=reading.remedy,
            note="the estimates stay at the top of the search" if at_top else "",
            can_contradict=reading.can_contradict,
            must_miss_by=limit_resolution(case.d),
            details=reading.details,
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
            unmet=case.unmet,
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
        rf"they end above any cap, here {CAP:g}.",
        r"the lim inf of $\hat\nu$",
        _smooth_divergence,
        ENVELOPES,
    ),
    Claim(
        "divergence_speed",
        "Section 3.3",
        r"Do estimates of $\nu$ diverge faster than $n$ inside the Gaussian kernel's RKHS, and "
        r"slower outside?",
        "the exponent of $n$ in the estimate",
        _divergence_speed,
        Plot(
            "divergence_speed",
            r"$\hat\nu$",
            "Estimates of ν on one common scale, for functions inside and outside the Gaussian kernel's RKHS. A "
            "level curve at the top is the end of the search.",
        ),
        role="question",
    ),
]
