"""Verdicts on what the sources claim, computed from the cube alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpstudy.claims import (
    coverage,
    divergence,
    errors,
    exclusion,
    joint,
    kernel_flow,
    laws,
    lengthscales,
    profiled,
    quadrature,
    ratios,
    scales,
    sequences,
    smoothness,
    variances,
    white_noise,
)
from gpstudy.claims.base import Claim, Finding, Results, Verdict, decide, label_text
from gpstudy.claims.summary import summarise

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["CLAIMS", "judge", "summarise"]

# The built-in claims. A new one joins a list in its module, and a new module's list joins this one.
CLAIMS: list[Claim] = [
    *smoothness.THEOREMS,
    *divergence.CLAIMS,
    *profiled.CLAIMS,
    *exclusion.CLAIMS,
    *variances.CLAIMS,
    *scales.CLAIMS,
    *errors.CLAIMS,
    *coverage.CLAIMS,
    *lengthscales.CLAIMS,
    *sequences.CLAIMS,
    *ratios.CLAIMS,
    *quadrature.CLAIMS,
    *white_noise.CLAIMS,
    *laws.CLAIMS,
    *kernel_flow.CLAIMS,
    *smoothness.QUESTIONS,
    *joint.CLAIMS,
]
CLAIMS.sort(key=lambda claim: claim.role == "question")


def _findings(claim: Claim, results: Results) -> Iterator[Finding]:
    """A variant's labels lead the case, and stand in a field of their own too."""
    for finding in claim.findings(results):
        unmet = results.beyond_theory(finding.nu0) if claim.assumes_theory else ""
        yield replace(
            finding,
            unmet=unmet or finding.unmet,
            case=", ".join(filter(None, [label_text(results.labels), finding.case])),
            details={**finding.details, "labels": results.labels} if results.labels else finding.details,
        )


def _judged(claims: Sequence[Claim], experiments: Sequence[Results]) -> list[Verdict]:
    """These claims share the family-wise error."""
    found = [
        (claim, results.name, f)
        for claim in claims
        for results in experiments
        for f in _findings(claim, results)
    ]
    random = sum(1 for *_, f in found if f.measurement and f.measurement.standard_error and not f.unmet)
    return [decide(*item, comparisons=max(random, 1)) for item in found]


def judge(cube: Mapping[str, xr.Dataset], own: Sequence[Claim] = ()) -> list[Verdict]:
    """Every verdict that the cube's experiments bear on. A user's `own` claims change no other verdict."""
    experiments = [variant for name in sorted(cube) for variant in Results.of(name, cube[name]).variants()]
    return _judged(CLAIMS, experiments) + _judged(own, experiments)
