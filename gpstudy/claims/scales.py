"""Claims on the data fit and the estimate of σ, for a fixed ν."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Relation, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.rates import increment_rate, rate_of_sum
from gpstudy.numerics.arithmetic import Floats


def _deterministic(results: Results) -> Iterator[tuple[Case, float, Relation]]:
    """Yield each ML case on a function, with its ν and the relation between its growth and the prediction.

    Where the data fit can grow, the prediction is only an upper bound unless the function is self-similar.
    """
    for case in cases(results, "scale", "d", "nu0", "nu", "estimator"):
        if case.kind != "sample_path" and case.labels["estimator"] == "ml":
            nu = case.labels["nu"]
            yield case, nu, "=" if case.kind == "self_similar" or nu < case.nu0 else "<="


def _growth_of_data_fit(case: Case, nu: float, relation: Relation) -> Finding:
    """The data fit is a running sum, so its rate is read from what each size adds."""
    predicted = 2 * max(nu - case.nu0, 0) / case.d
    visited = case.rate(case.data["data_fit"], relation, predicted, increment_rate, case=f"ν = {nu:g}")
    added = case.function_rate(visited, lambda data: data["deep_log_added_fit"])
    return replace(added, measurement=added.measurement and rate_of_sum(added.measurement), unmet=case.unmet)


def _with_deep_curve(finding: Finding, case: Case, of: Callable[[Floats, Floats], Floats]) -> Finding:
    """Draw a function of log₁₀ n and the logarithm of the whole data fit, in place of what each level adds."""
    if "log10_n" not in finding.details:
        return finding
    log10_n = finding.details["log10_n"]
    levels = np.rint(np.log2(10 ** (log10_n / case.d) + 1)).astype(int)
    log10_fit = case.data["deep_log_data_fit"].sel(level=levels).mean("replicate").values / math.log(10)
    return replace(finding, details={**finding.details, "log10_curve": of(log10_n, log10_fit)})


def _data_fit_rate(results: Results) -> Iterator[Finding]:
    for case, nu, relation in _deterministic(results):
        if nu > case.nu0:
            yield _with_deep_curve(_growth_of_data_fit(case, nu, relation), case, lambda n, fit: fit)


def _scale_rate(results: Results) -> Iterator[Finding]:
    """Derive the rate of ML's σ̂ from that of the data fit, since σ̂² is the data fit over n.

    It does not use `Asymptotics`, because ML's data fit is a running sum whose increments show the rate sooner.
    CV's data fit is no such sum, so `cv_scale_rate` reads σ̂ itself.
    """
    for case, nu, relation in _deterministic(results):
        growth = _growth_of_data_fit(case, nu, relation)
        if fit := growth.measurement:
            halves = (fit.estimate - 1) / 2, fit.below / 2, fit.above / 2, fit.standard_error / 2
            growth = replace(growth, measurement=Measurement(*halves, fit.freedom))
        scales = {"curve": np.sqrt(growth.details["curve"] / growth.details["sizes"])}
        finding = replace(
            growth,
            predicted=(growth.predicted - 1) / 2,
            note="; ".join(filter(None, ["up to a logarithmic factor" * (nu == case.nu0), growth.note])),
            details={**growth.details, **scales},
        )
        yield _with_deep_curve(finding, case, lambda n, fit: (fit - n) / 2)


def _cv_oversmooths_a_self_similar_function(case: Case) -> bool:
    return case.labels["estimator"] == "cv" and case.kind == "self_similar" and case.labels["nu"] > case.nu0


CLAIMS = [
    Claim(
        "data_fit_rate",
        "Propositions 3.9 and 3.11",
        r"For a self-similar function and $\nu > \nu_0$, the data fit $Q_n(\nu)$ grows like "
        r"$n^{2(\nu - \nu_0)/d}$.",
        "the exponent of $n$",
        _data_fit_rate,
        Plot(
            "rate",
            "data fit",
            "The data fit of a model that oversmooths. Dashed lines have the slope 2(ν − ν₀)/d.",
        ),
    ),
    Claim(
        "scale_rate",
        "Slides, Theorem 1",
        r"For a self-similar function, the ML estimate of $\sigma$ goes like "
        r"$n^{\max(\nu - \nu_0, 0)/d - 1/2}$.",
        "the exponent of $n$",
        _scale_rate,
        Plot(
            "rate",
            r"$\sigma_n$",
            "ML estimates of σ, as in the slides' figure for ν = 3/2. Dashed lines have the slope max(ν − ν₀, "
            "0)/d − ½. At ν₀ = ν the estimate has a further factor √(log n).",
        ),
    ),
    Claim(
        "cv_scale_rate",
        "After the slides' Theorem 1",
        r"Does the CV estimate of $\sigma$ have the same rate as the ML one, $n^{(\nu - \nu_0)/d - 1/2}$, "
        r"for a self-similar function and $\nu > \nu_0$?",
        "the exponent of $n$",
        Asymptotics(
            measure="scale",
            quantity="scale",
            reading="rate",
            relation="=",
            predicted=lambda case: (case.labels["nu"] - case.nu0) / case.d - 0.5,
            applies=_cv_oversmooths_a_self_similar_function,
        ),
        Plot(
            "rate",
            r"$\sigma_n$",
            "CV estimates of σ under a model that oversmooths. Dashed lines have the slope of the ML "
            "estimates, (ν − ν₀)/d − ½.",
        ),
        role="question",
    ),
]
