"""The measure `trace`: Driscoll’s trace for a Matérn kernel and the model’s."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from gpstudy.engines.choice import LARGEST_EXACT
from gpstudy.estimators.comparison import reached, traces
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Once,
    Positives,
    Task,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import conditioning_cost
from gpstudy.measures.family import MODEL_NU, Modelled
from gpstudy.model.matern import Matern

_CELL = ("nu0", "d", "n", "nu")


class Trace(Modelled):
    """tr(K_ν₀ K_ν⁻¹), on the exact engine."""

    variables: ClassVar[dict[str, Variable]] = {
        "trace": Variable(_CELL, "tr(K_ν₀ K_ν⁻¹)"),
        "status": status_variable(*_CELL),
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "nu": "nu"}

    measure: Literal["trace"] = "trace"
    nu: Positives = MODEL_NU
    replicates: Once = 1

    @model_validator(mode="after")
    def _within_exact_range(self) -> Self:
        if max(self.sizes(d)[-1] for d in self.d) > LARGEST_EXACT:
            raise ValueError(f"max_n is beyond the exact engine; lower it to {LARGEST_EXACT:,} or less")
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"nu": self.nu}

    def cost(self, task: Task) -> Cost:
        n = self.sizes(task.d)[-1]
        pair = conditioning_cost(n, n // 4, 0, task.d, 1)
        # Conditional variances go like (h/λ)^(2ν). Below about 1e-10 they need double-double.
        steps = math.log10(2 * self.kernel.lengthscale * n ** (1 / task.d))
        slowdown = sum(8.0 if 2 * max(nu0, nu) * steps > 10 else 1.0 for nu0 in task.nu0 for nu in self.nu)
        return Cost(slowdown * pair.seconds, 64 * n**2)

    def compute(self, task: Task) -> Arrays:
        d, length = task.d, self.kernel.lengthscale
        x, sizes = self.region(d).embed(self.points(task)), self.sizes(d)
        found = [
            [traces(x, Matern(nu0, length), self.kernel_at(d, nu), sizes) for nu in self.nu]
            for nu0 in task.nu0
        ]
        trace = np.swapaxes(found, 1, 2)
        return {"trace": trace, "status": reached(trace)}
