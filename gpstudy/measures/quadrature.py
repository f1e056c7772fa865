"""The measure `quadrature`: the error and the standard score of Bayesian quadrature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import scipy
from pydantic import model_validator

from gpstudy.engines.choice import EXACT_RANGE, Method, Sample
from gpstudy.estimators.judging import status_of
from gpstudy.estimators.quadrature import RESOLVED, integrate
from gpstudy.measures.base import Arrays, Cost, Positives, Task, Variable, status_variable
from gpstudy.measures.costs import conditioning_cost
from gpstudy.measures.family import MODEL_NU, Modelled
from gpstudy.measures.sampled import GEOMETRY, Sampled, by_nu0
from gpstudy.model.data import Function
from gpstudy.model.streams import stream
from gpstudy.model.truths import SamplePath
from gpstudy.numerics.arithmetic import FLOAT64, Floats
from gpstudy.status import Status

_CELL = ("nu0", "d", "n", "nu", "replicate")
# By dimension: the accuracy to which a function is integrated, and the most subdivisions that it may take.
_CUBATURE = {1: (1e-14, 400), 2: (1e-10, 200), 3: (1e-7, 20)}


def _integral(function: Function, d: int) -> tuple[float, float]:
    """With its error."""
    accuracy, most = _CUBATURE[d]
    found = scipy.integrate.cubature(
        lambda x: function(x, FLOAT64), [0.0] * d, [1.0] * d, rtol=accuracy, max_subdivisions=most
    )
    return float(found.estimate), float(found.error)


class Quadrature(Sampled, Modelled):
    """Integrate the truth over the cube or the torus, on the exact engine."""

    variables: ClassVar[dict[str, Variable]] = {
        "deviation": Variable(
            ("d", "n", "nu"), "the integral's posterior standard deviation, for the kernel's σ"
        ),
        "error": Variable(_CELL, "|integral − posterior mean|"),
        "score": Variable(_CELL, "the integral's standard score, with σ estimated by ML"),
        "data_fit": Variable(_CELL, "yᵀK⁻¹y for σ = 1"),
        "status": status_variable(*_CELL),
        "integral": Variable(("nu0", "d", "replicate"), "the truth's integral"),
        **GEOMETRY,
    }
    # A path's integral is drawn given its values at the largest size, so every size depends on that.
    extends_along: ClassVar[dict[str, str]] = {"nu": "nu"}

    measure: Literal["quadrature"] = "quadrature"
    nu: Positives = MODEL_NU

    @model_validator(mode="after")
    def _can_be_integrated(self) -> Self:
        if self.domain not in ("cube", "torus") or max(self.d) > max(_CUBATURE):
            raise ValueError(f"quadrature is over the cube or the torus, in d ≤ {max(_CUBATURE)}")
        if self.engine == "sparse" or max(self.sizes(d)[-1] for d in self.d) > EXACT_RANGE:
            raise ValueError(f"quadrature needs the exact engine; keep max_n to {EXACT_RANGE:,} or less")
        if self.truth.noise and isinstance(self.truth, SamplePath):
            raise ValueError("a path's integral is drawn given its exact values; leave out the truth's noise")
        return self

    def methods(self, d: int) -> dict[int, Method]:
        return dict.fromkeys(self.sizes(d), Method(False, 0))

    def identity(self, d: int) -> dict[str, Any]:
        return super().identity(d) | {"max_n": self.sizes(d)}

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"nu": self.nu}

    def cost(self, task: Task) -> Cost:
        series, on_paths = len(task.nu0) * len(task.replicates), isinstance(self.truth, SamplePath)
        one = conditioning_cost(self.sizes(task.d)[-1], 1, 0, task.d, series)
        truth = 2 * len(task.nu0) * one.seconds if on_paths else 0.1 * task.d**3 * series
        return Cost(3 * len(self.nu) * one.seconds + truth, one.memory)

    def _path_integrals(self, task: Task, sample: Sample) -> tuple[Floats, Floats]:
        """Each is drawn from its exact distribution given the path's values."""
        n, drawn, errors = len(sample.x), [], []
        for k, nu0 in enumerate(task.nu0):
            own = slice(k * len(task.replicates), (k + 1) * len(task.replicates))
            found = integrate(self.path_kernel(nu0), self.region(task.d), sample.x, sample.data, [n])
            z = [stream(task.seed, "integral", task.d, nu0, r).standard_normal() for r in task.replicates]
            drawn.append(
                found.mean[0, own] + self.path_settings.scale * np.sqrt(found.variance[0]) * np.array(z)
            )
            errors.append(found.rounding[0, own])
        return np.concatenate(drawn), np.concatenate(errors)

    def compute(self, task: Task) -> Arrays:
        sample, sizes = self.observe(task), self.sizes(task.d)
        on_paths = isinstance(self.truth, SamplePath)
        if on_paths:
            integral, doubt = self._path_integrals(task, sample)
        else:
            integral, doubt = np.array([_integral(function, task.d) for function in self.functions(task)]).T
        found = [
            integrate(self.kernel_at(task.d, nu), self.region(task.d), sample.x, sample.data, sizes)
            for nu in self.nu
        ]
        mean, rounding, fit, variance, gain = (
            np.stack([vars(each)[name] for each in found], axis=1) for name in vars(found[0])
        )
        error, n = abs(integral - mean), np.array(sizes)[:, None, None]
        deviation = np.sqrt(variance[..., None] * fit / n)
        # A path's error can be tiny by chance, and so is judged by its typical size.
        allowed = RESOLVED * (np.fmax(error, deviation) if on_paths else error)
        noise = gain[..., None] * np.array([sample.data.rounding(size) for size in sizes])[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            unresolved = np.isnan(error + deviation) | (rounding > allowed)
            status = status_of(False, False, unresolved, noise / fit, fit == 0)
            status[(status == Status.ok) & (doubt > allowed)] = Status.data_limited
            cells = {"error": error, "score": error / deviation, "data_fit": fit, "status": status}
        return {name: by_nu0(array, task, 0) for name, array in cells.items()} | {
            "deviation": self.kernel.scale * np.sqrt(variance),
            "integral": by_nu0(integral, task, 0),
            **self.geometry(task),
        }
