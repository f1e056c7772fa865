"""The measure `lengthscale`: estimates of λ along a design."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gpstudy.estimators.inputs import interval
from gpstudy.estimators.objectives import ESTIMATORS
from gpstudy.estimators.search import evaluator_for, search
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Positive,
    Task,
    Variable,
    as_list,
    in_order,
    status_variable,
)
from gpstudy.measures.costs import arb_seconds, search_cost
from gpstudy.measures.family import Modelled
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0

_CELL = ("estimator", "nu0", "d", "n", "replicate")
Estimators = Annotated[
    tuple[Literal["ml", "cv", "ml_profiled", "cv_profiled"], ...],
    BeforeValidator(as_list),
    AfterValidator(in_order),
]


class Lengthscale(Sampled, Modelled):
    """Estimate λ with σ fixed or profiled."""

    variables: ClassVar[dict[str, Variable]] = {
        "lengthscale": Variable(
            _CELL, "the estimate of λ; at a limit, the bound or the furthest trustworthy λ"
        ),
        "status": status_variable(*_CELL),
        "error": Variable(_CELL, "numerical error of λ"),
        "scale": Variable(_CELL, "the best σ at that λ"),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "estimator": "estimators"}

    measure: Literal["lengthscale"] = "lengthscale"
    nu: Positive | None = Field(
        default=None, description="ν, the smoothness of the model, if its kernel has one."
    )
    estimators: Estimators = Field(default=("cv", "ml"), description="ml, cv, ml_profiled or cv_profiled.")
    bounds: Annotated[tuple[float, float], AfterValidator(lambda pair: interval(pair))] = Field(
        default=(0.02, 20.0), description="The interval searched for λ."
    )

    @model_validator(mode="after")
    def _family_fits(self) -> Self:
        if self.nu and "nu" not in self.kernel_family.parameters:
            raise ValueError(f"the {self.family} family has no nu; leave it out")
        return self

    def varied_parameters(self) -> tuple[str, ...]:
        return ("lengthscale",)

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": self.estimators}

    def cost(self, task: Task) -> Cost:
        cv = any(ESTIMATORS[name].family == "cv" for name in self.estimators)
        cost = search_cost(self, task, self.methods(task.d), cv, len(self.estimators), 1)
        n, series = min(self.sizes(task.d)[-1], 512), len(task.nu0) * len(task.replicates)
        precise = 0.0 if self.nu else (10 + series) * arb_seconds(n) / task.d**2
        return Cost(cost.seconds + precise, cost.memory + 1000 * n**2)

    def compute(self, task: Task) -> Arrays:
        sample, estimators = self.observe(task), [ESTIMATORS[name] for name in self.estimators]
        evaluator = evaluator_for(sample, partial(self.kernel_at, task.d, self.nu or math.inf), estimators)
        log_weights = np.full((1, sample.data.series), -2 * math.log(self.kernel.scale))
        found = search(evaluator, self.methods(task.d), estimators, log_weights, self.bounds)
        scale = np.sqrt(found.data_fit / np.array(self.sizes(task.d))[:, None, None])
        cells = {"lengthscale": found.value, "status": found.status, "error": found.error, "scale": scale}
        return {name: by_nu0(array[:, :, 0], task) for name, array in cells.items()} | self.geometry(task)
