"""The measure `ratio`: the conditions of Karvonen (2023), section 2, for any one parameter θ of any kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gpstudy.engines.choice import EXACT_RANGE, Method, Sample
from gpstudy.estimators.comparison import traces
from gpstudy.estimators.judging import status_of
from gpstudy.estimators.objectives import ESTIMATORS, FAMILIES, terms_of
from gpstudy.estimators.scale import scales
from gpstudy.estimators.search import evaluator_for, search
from gpstudy.measures.base import Arrays, Cost, Positive, Positives, Task, Variable, status_variable
from gpstudy.measures.costs import arb_seconds, conditioning_cost
from gpstudy.measures.family import Modelled
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

_DENSE = Method(False, 0)
_BY_THETA, _CELL = ("d", "n", "theta"), ("estimator", "nu0", "d", "n", "replicate")


class Ratio(Sampled, Modelled):
    """Compare the kernels of some values of θ with that of a reference θ₀, and estimate θ between the extremes.

    For ML, a variance is that of a point given those before it, and the largest is over the later half of the
    points. For CV, it is given all the others, and the largest is over them all.
    """

    variables: ClassVar[dict[str, Variable]] = {
        "estimate": Variable(_CELL, "the estimate of θ"),
        "status": status_variable(*_CELL),
        "variance": Variable(("estimator", *_BY_THETA), "the largest conditional variance"),
        "ratio": Variable(("estimator", *_BY_THETA), "the largest ratio of θ₀'s conditional variance to θ's"),
        "trace": Variable(_BY_THETA, "tr(K_θ₀ K_θ⁻¹)"),
        "log_det": Variable(
            ("estimator", *_BY_THETA), "the sum of the logarithms of the conditional variances"
        ),
        "data_fit": Variable((*_CELL[:-1], "theta", "replicate"), "the sum of the squared standard scores"),
        **GEOMETRY,
    }

    measure: Literal["ratio"] = "ratio"
    parameter: Literal["nu", "scale", "lengthscale"] = Field(description="Which parameter θ is.")
    reference: Positive = Field(description="θ₀.")
    values: Positives = Field(description="The θ to compare with it.")
    nu: Positive | None = Field(default=None, description="ν, unless that is θ or the kernel has none.")

    @property
    def thetas(self) -> list[float]:
        return sorted({self.reference, *self.values})

    def varied_parameters(self) -> tuple[str, ...]:
        return () if self.parameter == "scale" else (self.parameter,)

    def largest_smoothness(self) -> float:
        return self.thetas[-1] if self.parameter == "nu" else super().largest_smoothness()

    @model_validator(mode="after")
    def _can_be_compared(self) -> Self:
        if len(self.thetas) < 2:
            raise ValueError("values must hold a θ other than the reference")
        if self.parameter == "nu" and self.nu:
            raise ValueError("nu is the parameter here, and takes its values from `values`; leave it out")
        if self.engine == "sparse" or max(self.sizes(d)[-1] for d in self.d) > EXACT_RANGE:
            raise ValueError(f"this measure needs the exact engine; keep max_n to {EXACT_RANGE:,} or less")
        return self

    def methods(self, d: int) -> dict[int, Method]:
        return dict.fromkeys(self.sizes(d), _DENSE)

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": FAMILIES, "theta": self.thetas}

    def cost(self, task: Task) -> Cost:
        n, series = self.sizes(task.d)[-1], len(task.nu0) * len(task.replicates)
        one = conditioning_cost(n, n // 4, 0, task.d, series)
        seconds = (
            one.seconds
            if self.kernel_family.sobolev or self.family == "brownian"
            else arb_seconds(min(n, 512))
        )
        return Cost(seconds * (2 if self.parameter == "scale" else 30 + 6 * len(self.thetas)), 2 * one.memory)

    def _kernel(self, d: int, theta: float) -> Kernel:
        """With σ = 1."""
        nu = theta if self.parameter == "nu" else self.nu or math.inf
        return self.kernel_at(d, nu, theta if self.parameter == "lengthscale" else None)

    def _estimates(self, d: int, sample: Sample) -> tuple[Floats, np.ndarray]:
        """By estimator, size and series."""
        low, high = self.thetas[0], self.thetas[-1]
        if self.parameter == "scale":
            best = scales(sample, self.methods(d), self._kernel(d, 1.0), cv=True)
            at_bound = status_of(best.scale <= low, best.scale >= high)
            return best.scale.clip(low, high), np.where(best.status == Status.ok, at_bound, best.status)
        estimators = [ESTIMATORS[name] for name in FAMILIES]
        evaluator = evaluator_for(sample, lambda theta: self._kernel(d, theta), estimators)
        weights = np.full((1, sample.data.series), -2 * math.log(self.kernel.scale))
        found = search(evaluator, self.methods(d), estimators, weights, (low, high))
        return found.value[:, :, 0], found.status[:, :, 0]

    def _of_kernel(self, d: int, sample: Sample, kernel: Kernel) -> dict[str, Floats]:
        """With σ = 1, by estimator and size. NaN beyond the precision ladder."""
        sizes, reference = self.sizes(d), self._kernel(d, self.reference)
        found = {name: np.full((2, len(sizes)), np.nan) for name in ("variance", "ratio", "log_det")}
        found["data_fit"] = np.full((2, len(sizes), sample.data.series), np.nan)
        pairs = zip(
            *(list(sample.whiten(_DENSE, each, sizes, True)) for each in (kernel, reference)), strict=False
        )
        for k, pair in enumerate(pairs):
            own, theirs = ([w.deviations[w.n // 2 :] ** 2, w.leave_one_out()[1]] for w in pair)
            found["variance"][:, k] = [variances.max() for variances in own]
            found["ratio"][:, k] = [(above / below).max() for above, below in zip(theirs, own, strict=True)]
            terms = terms_of(pair[0], np.zeros(sample.data.series))
            found["log_det"][:, k], found["data_fit"][:, k] = terms.log_det, terms.data_fit
        return found | {"trace": traces(sample.x, reference, kernel, sizes)[None]}

    def compute(self, task: Task) -> Arrays:
        d, sample = task.d, self.observe(task)
        kernels = [self._kernel(d, theta) for theta in self.thetas]
        known = {kernel: self._of_kernel(d, sample, kernel) for kernel in dict.fromkeys(kernels)}
        unit = {name: np.stack([known[k][name] for k in kernels], axis=2) for name in known[kernels[0]]}
        squares = np.square(self.thetas if self.parameter == "scale" else [self.kernel.scale] * len(kernels))
        relative = squares[self.thetas.index(self.reference)] / squares
        estimate, status = self._estimates(d, sample)
        return {
            "estimate": by_nu0(estimate, task),
            "status": by_nu0(status, task),
            "variance": unit["variance"] * squares,
            "ratio": unit["ratio"] * relative,
            "trace": unit["trace"][0] * relative,
            "log_det": unit["log_det"] + np.outer(self.sizes(d), np.log(squares)),
            "data_fit": by_nu0(unit["data_fit"] / squares[:, None], task),
            **self.geometry(task),
        }
