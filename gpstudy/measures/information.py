"""The Fisher information about ν that a design holds, as a part of the measure `smoothness`.

Let ψ be the eigenvalues of K⁻¹ ∂K/∂ν. The information is Σψ²/2 with σ known, and n Var ψ/2 with σ profiled.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from gpstudy.engines.choice import EXACT_RANGE
from gpstudy.engines.spectrum import spectrum
from gpstudy.estimators.comparison import traces
from gpstudy.measures.base import Arrays, Cost, Task, Variable
from gpstudy.measures.costs import conditioning_cost
from gpstudy.measures.family import Modelled
from gpstudy.model.grid import PeriodicGrid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats

_STEP = 0.01  # between the two ν that are compared, or that share of a smaller ν₀; errors go like its square
_CELL = ("nu0", "d", "n")


class Information(Modelled):
    variables: ClassVar[dict[str, Variable]] = {
        "information": Variable(_CELL, "the Fisher information about ν at ν₀, with σ known"),
        "profiled_information": Variable(_CELL, "the same with σ profiled"),
    }

    def varied_parameters(self) -> tuple[str, ...]:
        return ("nu",)

    def cost(self, task: Task) -> Cost:
        n = self.sizes(task.d)[-1]
        if isinstance(self.grid(task.d), PeriodicGrid):
            return Cost(len(task.nu0) * (0.05 + 5e-7 * n), 100 * n)
        n = min(n, EXACT_RANGE)
        return Cost(6 * len(task.nu0) * conditioning_cost(n, n // 4, 0, task.d, 1).seconds, 64 * n**2)

    def _traces(self, task: Task, one: Kernel, other: Kernel) -> Floats:
        """tr(K₁K₂⁻¹) and tr(K₂K₁⁻¹) by size. NaN beyond the exact engine or the precision ladder."""
        d, sizes, grid = task.d, self.sizes(task.d), self.grid(task.d)
        found = np.full((2, len(sizes)), np.nan)
        if isinstance(grid, PeriodicGrid):
            for k, n in enumerate(sizes):
                first, second = (spectrum(kernel, grid.level(n).shape[0], d) for kernel in (one, other))
                if first and second:
                    ratios = first.distinct / second.distinct
                    found[:, k] = first.total(ratios), first.total(1 / ratios)
        elif exact := [n for n in sizes if n <= EXACT_RANGE]:
            x = self.region(d).embed(self.points(task, exact[-1]))
            found[:, : len(exact)] = traces(x, one, other, exact), traces(x, other, one, exact)
        return found

    def compute(self, task: Task) -> Arrays:
        """The logarithms of the two traces over n are the cumulant generating function of ψ at ± the step."""
        n, known, profiled = np.array(self.sizes(task.d)), [], []
        for nu0 in task.nu0:
            step = _STEP * min(1, nu0)
            kernels = (self.kernel_at(task.d, nu0 + sign * step / 2) for sign in (1, -1))
            up, down = np.log(self._traces(task, *kernels) / n)
            mean, variance = (up - down) / (2 * step), (up + down) / step**2
            known.append(n * (variance + mean**2) / 2)
            profiled.append(n * variance / 2)
        return {"information": known, "profiled_information": profiled}
