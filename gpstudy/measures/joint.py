"""The measure `joint`: estimates of several of ν, σ, λ and the noise together, as `fit` makes them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gpstudy.engines.choice import Method
from gpstudy.estimators.inputs import interval
from gpstudy.estimators.joint import estimate_jointly
from gpstudy.estimators.objectives import Family
from gpstudy.estimators.observed import Sequenced
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS, LARGEST_NU
from gpstudy.estimators.surface import Surface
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
from gpstudy.measures.costs import arb_seconds, kernel_cost
from gpstudy.measures.family import KERNEL_FAMILIES, Modelled
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0
from gpstudy.model.process import Model
from gpstudy.model.truths import SamplePath
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

PARAMETERS = "nu", "scale", "lengthscale", "noise"
_CELL = ("estimator", "nu0", "d", "n", "replicate")
_PASSES = 6  # over the data, for each free parameter
_OVERHEAD = 0.01  # seconds for a fit, of which most go into its scan


def _free_by_default(settings: dict[str, Any]) -> tuple[Any, ...]:
    """A user's kernel has the Matérn kernel's parameters."""
    family = KERNEL_FAMILIES.get(str(settings.get("family")), KERNEL_FAMILIES["matern"])
    return in_order((*family.parameters, "scale"))


class Joint(Sampled, Modelled):
    """Estimate some of the model's parameters together, with the others fixed."""

    variables: ClassVar[dict[str, Variable]] = {
        "nu": Variable(_CELL, "ν, estimated or fixed; NaN for a kernel that has none"),
        "scale": Variable(_CELL, "σ, estimated or fixed"),
        "lengthscale": Variable(_CELL, "λ, likewise"),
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
    ] = Field(
        default_factory=_free_by_default,
        description="Any of nu, scale, lengthscale and noise. Default: the scale, and all that the kernel has.",
    )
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

    def varied_parameters(self) -> tuple[str, ...]:
        return tuple(name for name in self.free if name in ("nu", "lengthscale"))

    def largest_smoothness(self) -> float:
        return self.bounds[1] if "nu" in self.free else super().largest_smoothness()

    @model_validator(mode="after")
    def _each_is_free_or_fixed(self) -> Self:
        if "nu" in self.free and self.nu is not None:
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
        of_matern_paths = isinstance(self.truth, SamplePath) and self.family == "matern"
        return super().facts() | {"true_model": of_matern_paths and wrong <= set(self.free)}

    def cost(self, task: Task) -> Cost:
        # An infinitely smooth kernel needs Arb, unless there is noise.
        in_arb = self.family in ("gaussian", "cauchy", "hardy") and not (self.noise or "noise" in self.free)

        def one_fit(n: int, method: Method) -> Cost:
            if method.periodic:
                return Cost(1e-6 * len(self.free) * n / task.d, 200 * n)
            found = kernel_cost({n: method}, task.d, 1, "cv" in self.estimators, _PASSES * len(self.free))
            return Cost(found.seconds + in_arb * 20 * arb_seconds(min(n, 512)), 2 * found.memory)

        fits, methods = len(task.nu0) * len(task.replicates) * len(self.estimators), self.methods(task.d)
        each = [one_fit(n, method) for n, method in methods.items()]
        data = kernel_cost(methods, task.d, fits, False, len(task.nu0))
        seconds = fits * sum(part.seconds + _OVERHEAD for part in each)
        return Cost(data.seconds + seconds, data.memory + each[-1].memory)

    def _model(self, d: int, **estimates: Any) -> Model:
        """With the fixed parameters, and for the others a start that knows nothing of the truth."""
        given = {"nu": self.nu or 1.0, "noise": self.noise, **self.kernel.model_dump()} | estimates
        return Model(**given, kernel_of=partial(self.kernel_at, d))

    def _estimate(self, data: Sequenced, family: Family) -> dict[str, float]:
        """It knows nothing of the estimate at any other size."""
        nothing = dict.fromkeys([*PARAMETERS, "error"], np.nan)
        if len(data.y) <= len(self.free) or not data.y.any():
            return nothing | {"status": Status.degenerate}
        found = estimate_jointly(
            data, self._model(data.domain.d), self.free, family, self.bounds, self.engine
        )
        if not np.isfinite(found.optimum.objective):
            return nothing | {"status": Status.precision_limited}
        if "nu" in self.free and not found.optimum.curvature[0, 0]:  # the kernel takes no notice of ν here
            return nothing | {"status": Status.degenerate}
        estimates = {
            name: getattr(found.model, name) for name in (*self.kernel_family.parameters, "scale", "noise")
        }
        return nothing | estimates | {"status": found.status, "error": found.error}

    def _each_series(self, task: Task) -> Iterator[Sequenced]:
        """At each size in turn."""
        sample, x = self.observe(task), self.points(task)
        if not self.is_stationary or (self.domain == "torus" and self.engine == "sparse"):
            sample = replace(sample, grid=None)
        for n, series in itertools.product(self.sizes(task.d), range(sample.data.series)):
            yield Sequenced.of(self.region(task.d), x[:n], sample, series)

    def compute(self, task: Task) -> Arrays:
        fits = [
            self._estimate(data, family) for data in self._each_series(task) for family in self.estimators
        ]
        shape = len(self.sizes(task.d)), -1, len(self.estimators)
        cells = {name: np.reshape([fit[name] for fit in fits], shape).transpose(2, 0, 1) for name in fits[0]}
        return {name: by_nu0(array, task) for name, array in cells.items()} | self.geometry(task)

    def objectives_at(self, task: Task, cells: xr.Dataset) -> Floats:
        """For a task of one series: by (estimator, n), the objective at the cells' estimates, if they have any."""
        found, methods = np.full((len(self.estimators), len(cells["n"])), np.nan), self.methods(task.d)
        series = list(self._each_series(task))
        for (k, family), (j, data) in itertools.product(enumerate(self.estimators), enumerate(series)):
            own = {name: cells[name].isel(estimator=k, n=j).item() for name in self.free}
            if all(value > 0 for value in own.values()):
                model, method = self._model(task.d, **own), methods[len(data.y)]
                surface = Surface.arranged(data, family, model, model.basis, sparse=bool(method.neighbours))
                found[k, j] = surface.at(model, profiled=False).objective
        return found
