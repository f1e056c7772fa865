"""Claims on how fast the conditional mean converges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpstudy.claims.base import Claim, Finding, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.measures.prediction import ESTIMATED


def fixed_models(results: Results) -> Iterator[tuple[Case, float]]:
    """The cases of a prediction experiment in which ν is not estimated, each with its ν."""
    for case in cases(results, "prediction", "d", "nu0", "model"):
        if case.labels["model"] != ESTIMATED:
            yield case, float(case.labels["model"])


def _error_rate(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        if case.kind != "sample_path" and nu > case.nu0:
            predicted = -case.nu0 / case.d
            visited = case.rate(
                case.data["largest_error"], "<=", predicted, case=f"ν = {nu:g}", unmet=case.uneven
            )
            yield case.function_rate(visited, lambda data: data["deep_log_largest_error"])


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
                    unmet=case.uneven,
                    remedy="raise max_n, with engine: exact",
                    can_contradict=case.kind == "smooth",
                )


CLAIMS = [
    Claim(
        "error_rate",
        "Eq. 4.1",
        r"When the model oversmooths, the largest error of the conditional mean is $O(n^{-\nu_0/d})$.",
        "the exponent of $n$",
        _error_rate,
    ),
    Claim(
        "superconvergence",
        "Section 4.1",
        r"Does an undersmoothing model's error reach $n^{-2\nu/d}$ on very smooth functions?",
        "the exponent of $n$ in the largest error",
        _superconvergence,
        role="question",
    ),
]
