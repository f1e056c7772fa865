"""The claim on the white-noise model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Relation, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.envelopes import DECISIVE_LEVEL, envelope_slopes, worst_member
from gpstudy.estimators.white_noise import CREDIBILITY
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

INFLATION = 2.0  # of the credible ball's radius
_RESOLUTION, _COVERAGE_RESOLUTION = 0.05, 0.05
_DOUBT_IN_LEVEL = 2.0
_REMEDY = "raise max_n or replicates"


def _slope(t: Floats, values: Floats) -> Measurement | None:
    """The limit of values/t, for the mean over the replicates."""
    errors = values.std(axis=1) / math.sqrt(values.shape[1])
    found = envelope_slopes(t, values.mean(axis=1), errors, _DOUBT_IN_LEVEL)
    return worst_member([found], "=") if found else None


def _least_coverage(covered: np.ndarray) -> Measurement:
    """Over the sizes. Its standard error is that of a share with one more success and one more failure."""
    count, least = covered.shape[1], float(covered.mean(axis=1).min())
    smoothed = (least * count + 1) / (count + 2)
    return Measurement(least, standard_error=math.sqrt(smoothed * (1 - smoothed) / count))


def _findings(case: Case) -> Iterator[Finding]:
    n, beta, gaps = case.data["n"].values, case.nu0, case.results.settings["gaps"]
    alpha, radius, error, status = (
        case.data[name].transpose("n", "replicate").values for name in ("alpha", "radius", "error", "status")
    )
    t, tail = np.log2(n), np.log2(n) > math.log2(n[-1]) / 4

    def finding(
        name: str, relation: Relation, predicted: float, found: Measurement | None, curve: Floats
    ) -> Finding:
        return case.finding(
            relation,
            predicted,
            _RESOLUTION,
            found,
            case=f"a = {case.labels['amplitude']:g}, {name}",
            doubt="some estimates are at a bound: widen bounds" if (status[tail] != Status.ok).any() else "",
            remedy=_REMEDY,
            can_contradict=t[-1] >= DECISIVE_LEVEL * (1 + 2 * beta),
            must_miss_by=_RESOLUTION,
            details={"shows": name, "sizes": n, "curve": curve},
        )

    covered, ratio = error[tail] <= INFLATION * radius[tail], np.median(error / radius, axis=1)
    coverage = finding("least coverage", ">=", CREDIBILITY, _least_coverage(covered), ratio)
    coverage = replace(coverage, resolution=_COVERAGE_RESOLUTION)
    if gaps:  # Some n must lose coverage, but it may be a larger one than these.
        yield replace(coverage, relation="<=", predicted=1 - CREDIBILITY, doubt="", can_contradict=False)
        return
    yield finding("limit", "=", beta, _slope(t, t[:, None] * alpha), alpha.mean(axis=1))
    yield finding(
        "radius", "=", -beta / (1 + 2 * beta), _slope(t, np.log2(radius)), np.median(radius, axis=1)
    )
    yield coverage


def _white_noise(results: Results) -> Iterator[Finding]:
    for case in cases(results, "white_noise", "nu0", "amplitude"):
        yield from _findings(case)


CLAIMS = [
    Claim(
        "white_noise",
        "Slides, eq. 2; after Szabó, van der Vaart and van Zanten (2015)",
        r"For coefficients of order $i^{-1/2 - \beta}$ in white noise, $\hat\alpha \to \beta$ like $1/\log n$. The "
        r"credible ball has a radius of order $n^{-\beta/(1 + 2\beta)}$, and a fixed inflation of it covers. "
        "For coefficients with ever longer gaps, it does not.",
        r"the limit of $\hat\alpha$, the exponent of $n$ in the radius, or the least coverage in the tail",
        _white_noise,
        Plot(
            "white_noise",
            "",
            "First: mean estimates of α, which against 1/log n lie along lines to β (dashed). Second: the radius of "
            "the 95% credible ball, with the slope −β/(1 + 2β). Third: the median error over that radius. Above the "
            f"dashed line, the ball misses the truth even when inflated {INFLATION:g} times.",
        ),
    )
]
