"""A stationary kernel on a grid, where few distances or offsets between points are distinct."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.model.kernels import Kernel, Radial
from gpstudy.model.process import Anisotropic
from gpstudy.numerics.arithmetic import Arithmetic, Floats, Ints, Numbers


@dataclass(frozen=True)
class Distances:
    """Distinct distances, as integer sums of squared steps along the axes of each spacing."""

    spacings: list[float]
    sums: Ints  # (spacing, distance)

    @classmethod
    def among(cls, offsets: Ints, spacing: Sequence[float]) -> tuple[Distances, Ints]:
        """Return the distinct distances among offsets of shape (d, …), and the index of each offset's distance."""
        spacings = sorted(set(spacing))
        sums = np.stack([(offsets[np.equal(spacing, h)] ** 2).sum(axis=0).ravel() for h in spacings])
        keys = np.ravel_multi_index(tuple(sums), sums.max(axis=1) + 1)
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return cls(spacings, sums[:, first]), inverse.reshape(offsets.shape[1:])

    def correlations(self, kernel: Kernel, arithmetic: Arithmetic) -> Numbers:
        assert isinstance(kernel, Radial)
        with arithmetic.working():
            steps = zip(self.sums.astype(float), self.spacings, strict=True)
            return kernel.correlation(sum(arithmetic.array(s) * h * h for s, h in steps), arithmetic)


@dataclass(frozen=True)
class Offsets:
    """Distinct offsets, which take the place of `Distances` for an anisotropic kernel, since direction matters."""

    spacing: Floats
    steps: Floats  # (axis, offset)

    @classmethod
    def among(cls, offsets: Ints, spacing: Sequence[float]) -> tuple[Offsets, Ints]:
        steps = offsets.reshape(len(offsets), -1)
        reach = abs(steps).max(axis=1)
        keys = np.ravel_multi_index(tuple(steps + reach[:, None]), 2 * reach + 1)
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return cls(np.array(spacing), steps[:, first].astype(float)), inverse.reshape(offsets.shape[1:])

    def correlations(self, kernel: Kernel, arithmetic: Arithmetic) -> Numbers:
        assert isinstance(kernel, Anisotropic)
        with arithmetic.working():
            moved = [
                sum(arithmetic.array(s) * h for s, h in zip(self.steps, column.tolist(), strict=True))
                for column in kernel.transform.T * self.spacing
            ]
            return kernel.kernel.correlation(sum(step * step for step in moved), arithmetic)


Layout = type[Distances] | type[Offsets]


def layout_for(kernel: Kernel) -> Layout:
    return Offsets if isinstance(kernel, Anisotropic) else Distances
