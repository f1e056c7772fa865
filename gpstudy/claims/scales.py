"""Claims on the data fit and the estimate of σ, for a fixed ν."""

from __future__ import annotations

from collections.abc import Iterator

from gpstudy.claims.base import Claim, Finding, Measurement, Relation, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.rates import sum_rate
from gpstudy.numerics.arithmetic import Floats


def _deterministic(results: Results) -> Iterator[tuple[Case, float, Relation]]:
    """Each ML case with its ν. Growth is bounded below only for self-similar functions."""
    for case in cases(results, "scale", "d", "nu0", "nu", "estimator"):
        if case.kind != "sample_path" and case.labels["estimator"] == "ml":
            nu = case.labels["nu"]
            yield case, nu, "=" if case.kind == "self_similar" or nu < case.nu0 else "<="


def _data_fit_rate(results: Results) -> Iterator[Finding]:
    for case, nu, relation in _deterministic(results):
        if nu > case.nu0:
            yield case.rate(
                case.data["data_fit"],
                relation,
                2 * (nu - case.nu0) / case.d,
                sum_rate,
                case=f"ν = {nu:g}",
                unmet=case.uneven,
            )


def _rate_of_scale(n: Floats, scale: Floats) -> Measurement:
    """n σ² is the data fit, a running sum."""
    fit = sum_rate(n, n[:, None] * scale**2)
    return Measurement(
        (fit.estimate - 1) / 2, fit.below / 2, fit.above / 2, fit.standard_error / 2, fit.freedom
    )


def _scale_rate(results: Results) -> Iterator[Finding]:
    for case, nu, relation in _deterministic(results):
        yield case.rate(
            case.data["scale"],
            relation,
            max(nu - case.nu0, 0) / case.d - 0.5,
            _rate_of_scale,
            case=f"ν = {nu:g}",
            unmet=case.uneven,
            # Inside the RKHS the data fit is bounded, but it may level off only beyond any given n.
            can_contradict=case.kind != "smooth",
            note="up to a logarithmic factor" if nu == case.nu0 else "",
        )


CLAIMS = [
    Claim(
        "data_fit_rate",
        "Propositions 3.9 and 3.11",
        r"For a self-similar function and $\nu > \nu_0$, the data fit $Q_n(\nu)$ grows like "
        r"$n^{2(\nu - \nu_0)/d}$.",
        "the exponent of $n$",
        _data_fit_rate,
    ),
    Claim(
        "scale_rate",
        "Slides, Theorem 1",
        r"For a self-similar function, the ML estimate of $\sigma$ goes like "
        r"$n^{\max(\nu - \nu_0, 0)/d - 1/2}$.",
        "the exponent of $n$",
        _scale_rate,
    ),
]
