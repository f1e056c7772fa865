"""The measure `chebyshev`: the Gaussian kernel’s worst-case variance on Chebyshev nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gpstudy.engines.conditioning import condition
from gpstudy.estimators.comparison import reached
from gpstudy.measures.base import (
    NO_NU0,
    Arrays,
    Cost,
    Experiment,
    OnALine,
    Once,
    Positives,
    Task,
    Unlabelled,
    Variable,
    status_variable,
)
from gpstudy.measures.costs import arb_seconds
from gpstudy.model.data import Stored
from gpstudy.model.kernels import Gaussian

_CELL = ("n", "lengthscale")
_PER_GAP = 4  # new points between two nodes


class Chebyshev(Experiment):
    """sup V over [−1, 1], given the nodes cos(π(i − ½)/n), for n = 2, 4, 8, …."""

    variables: ClassVar[dict[str, Variable]] = {
        "largest": Variable(_CELL, "the largest conditional variance, for σ = 1"),
        "status": status_variable(*_CELL),
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "lengthscale": "lengthscales"}

    measure: Literal["chebyshev"] = "chebyshev"
    lengthscales: Positives = Field(description="The λ of the Gaussian kernels to compare.")
    max_n: int = Field(default=64, ge=2, le=256, description="The largest number of nodes.")
    nu0: Unlabelled = NO_NU0
    d: OnALine = (1,)
    replicates: Once = 1

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        sizes = self.kept("n", (2**k for k in range(1, self.max_n.bit_length())))
        return {"n": sizes, "lengthscale": self.lengthscales}

    def cost(self, task: Task) -> Cost:
        return Cost(8 * len(self.lengthscales) * arb_seconds(self.max_n), 8000 * self.max_n**2)

    def compute(self, task: Task) -> Arrays:
        largest = []
        for n in self.coordinates(1)["n"]:
            nodes = np.cos(np.pi * (np.arange(n) + 0.5) / n)[:, None]
            # Half the interval, by symmetry. The steps include the extrema of the Chebyshev polynomial.
            steps = np.arange(_PER_GAP * n // 2 + 1)
            at = np.cos(np.pi * steps[steps % _PER_GAP != _PER_GAP // 2] / (_PER_GAP * n))[:, None]
            zeros = Stored(np.zeros((n, 1))).rows
            largest.append(
                [condition(Gaussian(each), nodes, zeros, at).variance.max() for each in self.lengthscales]
            )
        return {"largest": largest, "status": reached(np.array(largest))}
