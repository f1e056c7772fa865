"""Claims on Bayesian quadrature."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gpstudy.claims.asymptotics import Asymptotics, together
from gpstudy.claims.base import Claim, Finding, Measurement, Plot
from gpstudy.claims.curves import Case
from gpstudy.claims.rates import FEWEST_SIZES
from gpstudy.numerics.arithmetic import Floats

_WINDOW = 5  # sizes
_FEWEST_PATHS = 8


def rate_of_mean_square(n: Floats, errors: Floats) -> Measurement | None:
    """The exponent of n in the root mean square over paths, whose slope between two sizes would be too noisy.

    It is the slope of a line through the last sizes, give or take twice its change when moved back by one.
    """
    count, width = errors.shape[1], min(_WINDOW, len(n) - 1)
    if count < _FEWEST_PATHS:
        return None
    mean_square, t = (errors**2).mean(axis=1), np.log(n)
    last, before = slice(-width, None), slice(-width - 1, -1)
    slope, earlier = (np.polyfit(t[part], np.log(mean_square[part]) / 2, 1)[0] for part in (last, before))
    influences = np.polyfit(t[last], errors[last] ** 2 / mean_square[last, None] / 2, 1)[0]
    drift = 2 * abs(slope - earlier)
    return Measurement(slope, drift, drift, influences.std(ddof=1) / math.sqrt(count), count - 1)


def _over_paths(case: Case, finding: Finding) -> Finding:
    if case.kind != "sample_path":
        return finding
    found = case.rate(case.data["error"], finding.relation, finding.predicted, rate_of_mean_square)
    return replace(finding, measurement=found.measurement, remedy="raise replicates or max_n")


def _once_roughness_shows(case: Case, finding: Finding) -> Finding:
    """While a function's smooth part still makes up its data fit, the score can grow faster for a time.

    So a score counts against the claim only once the data fit grows as fast as it ever will.
    """
    n, fit, _ = case.curve(case.data["data_fit"])
    if len(n) < FEWEST_SIZES:
        return finding
    growth = np.log(fit[-1] / fit[-FEWEST_SIZES]).min() / math.log(n[-1] / n[-FEWEST_SIZES])
    shows = growth >= 2 * (case.labels["nu"] - case.nu0) / case.d - 2 * finding.resolution
    decisive = bool(shows) and case.resolves_lengthscale(n[-1])
    return replace(finding, can_contradict=decisive, must_miss_by=finding.resolution)


def _oversmooths(case: Case) -> bool:
    return bool(case.labels["nu"] >= case.nu0)


CLAIMS = [
    Claim(
        "quadrature_rate",
        "After the slides' motivation",
        r"The posterior standard deviation of the integral is of order $n^{-\nu/d - 1/2}$. "
        r"For $\nu_0 \leq \nu$, its error is $O(n^{-\nu_0/d - 1/2})$.",
        "the exponent of $n$",
        together(
            Asymptotics(
                "quadrature",
                "deviation",
                "rate",
                "=",
                lambda case: -case.labels["nu"] / case.d - 0.5,
                name="s.d.",
            ),
            Asymptotics(
                "quadrature",
                "error",
                "rate",
                "<=",
                lambda case: -case.nu0 / case.d - 0.5,
                _oversmooths,
                name="error",
                amended=_over_paths,
            ),
        ),
        Plot(
            "rate",
            "error or s.d. of the integral",
            "Dashed lines have the slope −ν/d − ½ for the posterior standard deviation, and the bound −ν₀/d − ½ for "
            "the error. Paths attain that bound. A function with one cusp does better.",
        ),
    ),
    Claim(
        "quadrature_score",
        "After Karvonen, Wynne, Tronarp, Oates and Särkkä (2020)",
        r"With $\sigma$ estimated, the standard score of the integral grows no faster than $n^{1/2 + \varepsilon}$.",
        "the exponent of $n$",
        Asymptotics(
            "quadrature",
            "score",
            "rate",
            "<=",
            lambda case: 0.5,
            lambda case: (
                case.kind == "self_similar" or (case.kind != "sample_path" and case.labels["nu"] < case.nu0)
            ),
            amended=_once_roughness_shows,
        ),
        Plot(
            "rate",
            "standard score",
            "The integral's error over its posterior standard deviation, with σ estimated. No curve should end "
            "steeper than the dashed slope of ½.",
        ),
    ),
]
