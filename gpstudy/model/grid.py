"""Regular grids, ordered from coarse to fine."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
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
        coarser = type(self)(tuple(n // 2 for n in self.shape), tuple(2 * h for h in self.spacing))
        return [*coarser.levels(), self]

    def level(self, size: int) -> Grid:
        return next(level for level in self.levels() if level.size == size)

    def products(self) -> Iterator[list[NDArray[np.int64]]]:
        """The sequence, as Cartesian products of indices along each axis: by level, then by parity class."""
        classes, levels = parity_classes(len(self.shape)), self.levels()
        for k, level in enumerate(levels):
            for odd in classes[1:] if k else classes:
                yield [
                    np.arange(2 - o, n + 1, 2) << (len(levels) - 1 - k)
                    for o, n in zip(odd, level.shape, strict=True)
                ]

    def indices(self) -> NDArray[np.int32]:
        """All points in sequence order. Each product goes row by row."""
        indices, done = np.empty((self.size, len(self.shape)), np.int32), 0
        for axes in self.products():
            count = math.prod(map(len, axes))
            product = indices[done : done + count].reshape(*map(len, axes), len(axes))
            for j, axis in enumerate(np.ix_(*axes)):
                product[..., j] = axis
            done += count
        return indices

    def points(self) -> NDArray[np.float64]:
        return self.indices() * np.array(self.spacing)


class PeriodicGrid(Grid):
    """A lattice on the torus. The last point along an axis lies at 1, and neighbours the first."""
