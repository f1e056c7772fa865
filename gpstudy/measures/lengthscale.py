"""The measure `lengthscale`: estimates of λ along a design."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from gpstudy.estimators.inputs import interval
from gpstudy.estimators.lengthscale import FamilyName, by_lengthscale
from gpstudy.estimators.objectives import ESTIMATORS
from gpstudy.estimators.search import evaluator_for, search
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Families,
    Positive,
    Task,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import arb_seconds, search_cost
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0

_CELL = ("estimator", "nu0", "d", "n", "replicate")


class Lengthscale(Sampled):
    """Estimate λ with σ fixed, for the Matérn, Gaussian or Cauchy kernel."""

    variables: ClassVar[dict[str, Variable]] = {
        "lengthscale": Variable(
            _CELL, "the estimate of λ; at a limit, the bound or the furthest trustworthy λ"
        ),
        "status": status_variable(*_CELL),
        "error": Variable(_CELL, "numerical error of λ"),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "estimator": "estimators"}

    measure: Literal["lengthscale"] = "lengthscale"
    family: FamilyName = Field(default="matern", description="matern, gaussian or cauchy.")
    nu: Positive | None = Field(default=None, description="ν, which only the Matérn family takes.")
    estimators: Families = Field(default=("cv", "ml"), description="ml, cv or both.")
    bounds: Annotated[tuple[float, float], AfterValidator(lambda pair: interval(pair))] = Field(
        default=(0.02, 20.0), description="The interval searched for λ."
    )

    @model_validator(mode="after")
    def _family_fits(self) -> Self:
        by_lengthscale(self.family, self.nu)
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": self.estimators}

    def cost(self, task: Task) -> Cost:
        cost = search_cost(self, task, self.methods(task.d), "cv" in self.estimators, len(self.estimators), 1)
        n, series = min(self.sizes(task.d)[-1], 512), len(task.nu0) * len(task.replicates)
        precise = 0.0 if self.family == "matern" else (10 + series) * arb_seconds(n) / task.d**2
        return Cost(cost.seconds + precise, cost.memory + 1000 * n**2)

    def compute(self, task: Task) -> Arrays:
        sample, estimators = self.observe(task), [ESTIMATORS[name] for name in self.estimators]
        evaluator = evaluator_for(sample, by_lengthscale(self.family, self.nu), estimators)
        log_weights = np.full((1, sample.data.series), -2 * math.log(self.kernel.scale))
        found = search(evaluator, self.methods(task.d), estimators, log_weights, self.bounds)
        cells = {"lengthscale": found.value, "status": found.status, "error": found.error}
        return {name: by_nu0(array[:, :, 0], task) for name, array in cells.items()} | self.geometry(task)
