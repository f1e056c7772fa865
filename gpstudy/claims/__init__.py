"""Verdicts on what the sources claim, computed from the cube alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gpstudy.claims import (
    coverage,
    divergence,
    errors,
    exclusion,
    lengthscales,
    scales,
    sequences,
    smoothness,
    variances,
)
from gpstudy.claims.base import Claim, Results, Verdict, decide
from gpstudy.claims.summary import summarise

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["CLAIMS", "judge", "summarise"]

CLAIMS: list[Claim] = [
    *smoothness.THEOREMS,
    *divergence.CLAIMS,
    *exclusion.CLAIMS,
    *variances.CLAIMS,
    *scales.CLAIMS,
    *errors.CLAIMS,
    *coverage.CLAIMS,
    *lengthscales.CLAIMS,
    *sequences.CLAIMS,
    *smoothness.QUESTIONS,
]
CLAIMS.sort(key=lambda claim: claim.role == "question")


def judge(cube: Mapping[str, xr.Dataset]) -> list[Verdict]:
    """Every verdict that the cube's experiments bear on."""
    experiments = [Results.of(name, cube[name]) for name in sorted(cube)]
    found = [
        (claim, results.name, f)
        for claim in CLAIMS
        for results in experiments
        for f in claim.findings(results)
    ]
    random = sum(1 for *_, f in found if f.measurement and f.measurement.standard_error and not f.unmet)
    return [decide(*item, comparisons=max(random, 1)) for item in found]
