"""Regular grids, ordered from coarse to fine."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def parity_classes(d: int) -> list[tuple[int, ...]]:
    """Which coordinates are odd, in the order in which a level is filled: the coarser grid, then cell centres."""
    return sorted(itertools.product((1, 0), repeat=d), key=lambda odd: -sum(odd) if any(odd) else -d - 1)


@dataclass(frozen=True)
class Grid:
    """The points (i₁h₁, …, i_d h_d) with 1 ≤ i ≤ shape. Those with even indices form the next coarser level."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def levels(self) -> list[Grid]:
        """From the coarsest to this one. Each is a prefix of the next."""
        if min(self.shape) < 2:
            return [self]
        return [*Grid(tuple(n // 2 for n in self.shape), tuple(2 * h for h in self.spacing)).levels(), self]

    def level(self, size: int) -> Grid:
        return next(level for level in self.levels() if level.size == size)

    def indices(self) -> NDArray[np.int32]:
        """All points in sequence order: by level, then by parity class, then row by row."""
        d, levels = len(self.shape), self.levels()
        classes = parity_classes(d)
        indices, done = np.empty((self.size, d), np.int32), 0
        for k, level in enumerate(levels):
            for odd in classes[1:] if k else classes:
                axes = [
                    np.arange(2 - o, n + 1, 2) << (len(levels) - 1 - k)
                    for o, n in zip(odd, level.shape, strict=True)
                ]
                count = math.prod(map(len, axes))
                for j, mesh in enumerate(np.meshgrid(*axes, indexing="ij", copy=False)):
                    indices[done : done + count, j] = mesh.ravel()
                done += count
        return indices

    def points(self) -> NDArray[np.float64]:
        return self.indices() * np.array(self.spacing)
