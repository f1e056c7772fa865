"""The measure `variance`: the largest and the least conditional variances of a design."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import scipy

from gpstudy.engines.choice import Sample, by_method
from gpstudy.engines.conditioning import condition, neighbours_for
from gpstudy.estimators.comparison import reached
from gpstudy.measures.base import (
    NO_NU0,
    Arrays,
    Cost,
    Once,
    Positives,
    Task,
    Unlabelled,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import conditioning_cost, kernel_cost
from gpstudy.measures.family import MODEL_NU, Modelled
from gpstudy.measures.sampled import GEOMETRY, Whitened
from gpstudy.model.data import Stored

_EMPTIEST = 256
_CELL = ("d", "n", "nu")


class Variance(Whitened, Modelled):
    """Conditional variances, which need no data."""

    variables: ClassVar[dict[str, Variable]] = {
        "largest": Variable(
            _CELL, "the largest variance at the domain's corners and the emptiest of the next n points"
        ),
        "least": Variable(_CELL, "the least leave-one-out variance"),
        "status": status_variable(*_CELL),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "nu": "nu"}

    measure: Literal["variance"] = "variance"
    nu: Positives = MODEL_NU
    nu0: Unlabelled = NO_NU0
    replicates: Once = 1

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"nu": self.nu}

    def cost(self, task: Task) -> Cost:
        methods, d = self.methods(task.d), task.d
        parts = [conditioning_cost(n, _EMPTIEST, neighbours_for(m, d), d, 1) for n, m in methods.items()]
        whitening = kernel_cost(methods, d, 1, True, len(self.nu))
        seconds = len(self.nu) * sum(part.seconds for part in parts) + 4e-6 * max(methods)
        return Cost(whitening.seconds + seconds, whitening.memory + max(part.memory for part in parts))

    def compute(self, task: Task) -> Arrays:
        methods, d = self.methods(task.d), task.d
        region = self.region(d)
        x = region.embed(self.points(task, 2 * max(methods)))
        # The kernels on an interval are not defined at its ends.
        corners = region.embed(region.extremes() if self.is_stationary else region.inner_extremes())
        sample = Sample(x[: max(methods)], Stored(np.zeros((max(methods), 1))), self.grid(d))
        kernels = [self.kernel_at(d, nu) for nu in self.nu]
        largest, least = np.full((2, len(methods), len(kernels)), np.nan)
        for i, (n, method) in enumerate(methods.items()):
            gaps = scipy.spatial.KDTree(x[:n]).query(x[n : 2 * n])[0]
            at = np.concatenate([corners, x[n + np.argsort(-gaps, kind="stable")[:_EMPTIEST]]])
            for k, kernel in enumerate(kernels):
                found = condition(kernel, x[:n], sample.data.rows, at, neighbours=neighbours_for(method, d))
                largest[i, k] = found.variance.max()
        sizes = list(methods)
        for method, own in by_method(methods).items():
            for k, kernel in enumerate(kernels):
                for whitening in sample.whiten(method, kernel, own, True):
                    least[sizes.index(whitening.n), k] = whitening.leave_one_out()[1].min()
        variance = self.kernel.scale**2
        arrays = {
            "largest": variance * largest,
            "least": variance * least,
            "status": reached(largest + least),
        }
        return arrays | self.geometry(task)
