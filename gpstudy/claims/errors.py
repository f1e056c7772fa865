"""Claims on how fast the conditional mean converges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import Claim, Finding, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.measures.prediction import ESTIMATED


def fixed_models(results: Results) -> Iterator[tuple[Case, float]]:
    """The cases of a prediction experiment in which ν is not estimated, each with its ν."""
    for case in cases(results, "prediction", "d", "nu0", "model"):
        if case.labels["model"] != ESTIMATED:
            yield case, float(case.labels["model"])


def _oversmooths_a_function(case: Case) -> bool:
    nu = case.labels["model"]
    return case.kind != "sample_path" and nu != ESTIMATED and float(nu) > case.nu0


def _superconvergence(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        if case.kind != "sample_path" and case.nu0 >= 2 * nu:
            # Nearest neighbours keep a model's own rate, but not the cancellations behind a faster one.
            exact = replace(case, data=case.data.isel(n=(case.data["neighbours"] == 0).values))
            for name, region in (("largest_error", "whole cube"), ("inner_error", "inner half")):
                yield exact.rate(
                    exact.data[name],
                    "<=",
                    -2 * nu / case.d,
                    case=f"ν = {nu:g}, {region}",
                    unmet=case.unmet,
                    remedy="raise max_n, with engine: exact",
                    can_contradict=case.kind == "smooth",
                )


CLAIMS = [
    Claim(
        "error_rate",
        "Eq. 4.1",
        r"When the model oversmooths, the largest error of the conditional mean is $O(n^{-\nu_0/d})$.",
        "the exponent of $n$",
        Asymptotics(
            "prediction",
            "largest_error",
            "rate",
            "<=",
            lambda case: -case.nu0 / case.d,
            _oversmooths_a_function,
        ),
        Plot(
            "rate",
            "largest error",
            "The largest error of a model that oversmooths. Dashed lines have the slope −ν₀/d.",
        ),
    ),
    Claim(
        "superconvergence",
        "Section 4.1",
        r"Does an undersmoothing model's error reach $n^{-2\nu/d}$ on very smooth functions?",
        "the exponent of $n$ in the largest error",
        _superconvergence,
        Plot(
            "rate",
            "largest error",
            "The largest error of a model that undersmooths, over the whole cube and over [¼, ¾]^d. Dashed lines "
            "have the slope −2ν/d: a steeper curve beats that rate, and a flatter one misses it.",
        ),
        role="question",
    ),
]
