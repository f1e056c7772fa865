"""The measure `posterior`: the objectives and the conditional process as λ grows without bound."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gpstudy.engines.conditioning import condition
from gpstudy.estimators.objectives import FAMILIES
from gpstudy.estimators.scale import scales
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Positive,
    Task,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import arb_seconds
from gpstudy.measures.family import Modelled
from gpstudy.measures.sampled import Sampled, by_nu0
from gpstudy.numerics.arithmetic import FLOAT64
from gpstudy.status import Status

LENGTHSCALES = (0.01, 0.05, 0.1, 0.5, 1.0, 2.0, *(10.0**k for k in range(1, 7)))
POSITIONS = tuple(k / 160 for k in range(-32, 193))
_MOST_POINTS = 255  # the longest lengthscales need Arb
_CELL = ("nu0", "d", "n", "lengthscale", "replicate")


class Posteriors(Sampled, Modelled):
    """For a kernel at a fixed list of λ, along the diagonal of the cube and a little beyond."""

    variables: ClassVar[dict[str, Variable]] = {
        "objective": Variable(("estimator", *_CELL), "the objective, up to a constant"),
        "status": status_variable(*_CELL),
        "mean": Variable((*_CELL[:-1], "position", "replicate"), "the conditional mean"),
        "variance": Variable(("d", "n", "lengthscale", "position"), "the conditional variance"),
        "least": Variable(("nu0", "d", "n", "replicate"), "the least of the data"),
        "most": Variable(("nu0", "d", "n", "replicate"), "the greatest of the data"),
    }

    measure: Literal["posterior"] = "posterior"
    nu: Positive = Field(default=1.0, description="ν, the smoothness of the model, if its kernel has one.")

    def varied_parameters(self) -> tuple[str, ...]:
        return ("lengthscale",)

    @model_validator(mode="after")
    def _few_points(self) -> Self:
        if max(self.sizes(d)[-1] for d in self.d) > _MOST_POINTS:
            raise ValueError(f"max_n is too large for this measure; lower it to {_MOST_POINTS} or less")
        if self.domain == "sphere":
            raise ValueError("this measure follows the diagonal of the cube, which leaves the sphere")
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {
            "estimator": FAMILIES,
            "lengthscale": LENGTHSCALES,
            "position": POSITIONS,
        }

    def block(self, d: int) -> int:
        return 16

    def cost(self, task: Task) -> Cost:
        return Cost(sum(0.02 + 5 * arb_seconds(n) for n in self.sizes(task.d)), 2**26)

    def compute(self, task: Task) -> Arrays:
        sample, methods, variance = self.observe(task), self.methods(task.d), self.kernel.scale**2
        at = self.region(task.d).embed(np.repeat(np.array(POSITIONS)[:, None], task.d, axis=1))
        kernels = [self.kernel_at(task.d, self.nu, lengthscale) for lengthscale in LENGTHSCALES]
        terms = [scales(sample, methods, kernel, cv=True) for kernel in kernels]
        found = [
            [condition(kernel, sample.x[:n], sample.data.rows, at) for kernel in kernels] for n in methods
        ]
        variances = np.array([[each.variance for each in row] for row in found])
        status = np.stack([each.status.max(axis=0) for each in terms], axis=1)
        status[np.isnan(variances).any(axis=-1)] = Status.precision_limited
        objectives = [each.data_fit / variance + each.log_det[..., None] for each in terms]
        y = sample.data.values(len(sample.x), FLOAT64)
        by_series = {
            "status": status,
            "mean": np.array([[each.mean for each in row] for row in found]),
            "least": np.array([y[:n].min(axis=0) for n in methods]),
            "most": np.array([y[:n].max(axis=0) for n in methods]),
        }
        arrays = {name: by_nu0(array, task, 0) for name, array in by_series.items()}
        return arrays | {
            "objective": by_nu0(np.stack(objectives, axis=2), task),
            "variance": variance * variances,
        }
