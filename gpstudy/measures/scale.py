"""The measure `scale`: estimates of σ, and the data fit, for fixed ν."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gpstudy.estimators.objectives import FAMILIES
from gpstudy.estimators.scale import scales
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Experiment,
    Families,
    Positives,
    Task,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import kernel_cost
from gpstudy.measures.deep import DeepScale
from gpstudy.measures.depth import WithDeepLevels
from gpstudy.measures.family import MODEL_NU, Modelled
from gpstudy.measures.sampled import GEOMETRY, by_nu0

_CELL = ("estimator", "nu0", "d", "n", "nu", "replicate")


class Scale(WithDeepLevels, Modelled):
    """Estimate σ with ν and λ fixed."""

    variables: ClassVar[dict[str, Variable]] = {
        "scale": Variable(_CELL, "the estimate of σ"),
        "status": status_variable(*_CELL),
        "data_fit": Variable(
            _CELL, "for σ = 1: yᵀK⁻¹y (ml), or the sum of squared leave-one-out scores (cv)"
        ),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "estimator": "estimators", "nu": "nu"}

    measure: Literal["scale"] = "scale"
    nu: Positives = MODEL_NU
    estimators: Families = Field(default=("ml",), description="ml, cv or both.")

    def parts(self) -> list[Experiment]:
        own: dict[str, Any] = {"estimators": self.estimators, "nu": self.nu}
        return [self, DeepScale(**shared, **own)] if (shared := self.deep_settings()) else [self]

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": self.estimators, "nu": self.nu}

    def cost(self, task: Task) -> Cost:
        series, cv = len(task.nu0) * len(task.replicates), "cv" in self.estimators
        return kernel_cost(self.methods(task.d), task.d, series, cv, len(self.nu))

    def compute(self, task: Task) -> Arrays:
        sample, methods, cv = self.observe(task), self.methods(task.d), "cv" in self.estimators
        found = [scales(sample, methods, self.kernel_at(task.d, nu), cv) for nu in self.nu]
        wanted = [FAMILIES.index(name) for name in self.estimators]
        cells = {
            name: by_nu0(np.stack([getattr(each, name)[wanted] for each in found], axis=2), task)
            for name in ("scale", "status", "data_fit")
        }
        return cells | self.geometry(task)
