"""The measure `joint`: estimates of several of ν, σ, λ and the noise together, as `fit` makes them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gpstudy.estimators.inputs import interval
from gpstudy.estimators.joint import estimate_jointly
from gpstudy.estimators.objectives import Family
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS, LARGEST_NU
from gpstudy.estimators.surface import Observed
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Families,
    Positive,
    Task,
    Variable,
    as_list,
    in_order,
    status_variable,
)
from gpstudy.measures.costs import kernel_cost
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0
from gpstudy.model.domain import Box
from gpstudy.model.process import Model
from gpstudy.model.truths import SamplePath
from gpstudy.numerics.arithmetic import FLOAT64, Floats
from gpstudy.status import Status

PARAMETERS = "nu", "scale", "lengthscale", "noise"
_CELL = ("estimator", "nu0", "d", "n", "replicate")
_PASSES = 6  # over the data, for each free parameter
_OVERHEAD = 0.03  # seconds for a fit, of which most go into its scan


class Joint(Sampled):
    """Estimate some of the Matérn model's parameters together, with the others fixed."""

    variables: ClassVar[dict[str, Variable]] = {
        "nu": Variable(_CELL, "ν, estimated or fixed"),
        "scale": Variable(_CELL, "σ, estimated or fixed"),
        "lengthscale": Variable(_CELL, "λ, estimated or fixed"),
        "noise": Variable(_CELL, "the standard deviation of the noise, estimated or fixed"),
        "status": status_variable(*_CELL),
        "error": Variable(_CELL, "numerical error of ν: the change from fewer neighbours"),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "estimator": "estimators"}

    measure: Literal["joint"] = "joint"
    free: Annotated[
        tuple[Literal["nu", "scale", "lengthscale", "noise"], ...],
        BeforeValidator(as_list),
        AfterValidator(in_order),
    ] = Field(default=("lengthscale", "nu", "scale"), description="Any of nu, scale, lengthscale and noise.")
    estimators: Families = Field(default=("cv", "ml"), description="ml, cv or both.")
    nu: Annotated[Positive, Field(le=LARGEST_NU)] | None = Field(
        default=None, description="ν, unless it is free."
    )
    noise: float = Field(
        default=0.0,
        ge=0,
        allow_inf_nan=False,
        description="The noise that the model assumes, unless it is free.",
    )
    bounds: Annotated[tuple[float, float], AfterValidator(lambda pair: interval(pair, LARGEST_NU))] = Field(
        default=DEFAULT_BOUNDS, description="The interval searched for ν."
    )
    neighbours: None = Field(default=None, description="Not used: the optimiser takes as many as it needs.")

    @model_validator(mode="after")
    def _each_is_free_or_fixed(self) -> Self:
        if ("nu" in self.free) == (self.nu is not None):
            raise ValueError("either list nu under free, or fix it, such as nu: 1.5")
        if "noise" in self.free and self.noise:
            raise ValueError("noise is both free and fixed; the noise of the data belongs under truth")
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": self.estimators}

    def block(self, d: int) -> int:
        """Replicates share nothing but the drawing of their paths."""
        return min(super().block(d), 8)

    def facts(self) -> dict[str, Any]:
        """The model is true if some values of its free parameters make it so."""
        wrong = self.misspecified(self.noise) | ({"nu"} if self.nu0 != (self.nu,) else set())
        return super().facts() | {
            "true_model": isinstance(self.truth, SamplePath) and wrong <= set(self.free)
        }

    def cost(self, task: Task) -> Cost:
        fits = len(task.nu0) * len(task.replicates) * len(self.estimators)
        methods, cv = self.methods(task.d), "cv" in self.estimators
        each = [
            kernel_cost({n: method}, task.d, 1, cv, _PASSES * len(self.free)) for n, method in methods.items()
        ]
        data = kernel_cost(methods, task.d, fits, False, len(task.nu0))
        seconds = fits * sum(part.seconds + _OVERHEAD for part in each)
        return Cost(data.seconds + seconds, data.memory + 2 * each[-1].memory)

    def _estimate(self, x: Floats, y: Floats, family: Family) -> dict[str, float]:
        """The start knows nothing of the truth, nor of the estimate at any other size."""
        nothing = dict.fromkeys([*PARAMETERS, "error"], np.nan)
        if len(y) <= len(self.free) or not y.any():
            return nothing | {"status": Status.degenerate}
        start = Model(self.nu or 1.0, self.kernel.lengthscale, self.kernel.scale, self.noise)
        found = estimate_jointly(
            Observed(Box.around(x), x, y), start, self.free, family, self.bounds, self.engine
        )
        if not np.isfinite(found.optimum.objective):
            return nothing | {"status": Status.precision_limited}
        estimates = {name: getattr(found.model, name) for name in PARAMETERS}
        return estimates | {"status": found.status, "error": found.error}

    def compute(self, task: Task) -> Arrays:
        sample, sizes = self.observe(task), self.sizes(task.d)
        y = sample.data.values(sizes[-1], FLOAT64)
        fits = [
            self._estimate(sample.x[:n], y[:n, series], family)
            for family, n, series in itertools.product(self.estimators, sizes, range(y.shape[1]))
        ]
        shape = len(self.estimators), len(sizes), y.shape[1]
        cells = {name: by_nu0(np.reshape([fit[name] for fit in fits], shape), task) for name in fits[0]}
        return cells | self.geometry(task)
