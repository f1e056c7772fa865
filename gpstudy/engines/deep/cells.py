"""Some cells of one level, whose indices may have hundreds of digits."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpstudy.numerics.arithmetic import Arb, Arithmetic, Ints, Numbers

Indices = NDArray[Any]  # (cell, axis): int64 on the levels where that suffices, and Python's integers beyond
_LAST_SHORT_LEVEL = 60
# Distances in cells, on a line and otherwise, at which no two patches or neighbourhoods overlap.
_GAPS = 80, 40


class Cells:
    """A set of cells of one level, with short coordinates for finding shared points and neighbours quickly.

    Along each axis, every gap that is longer than one of `_GAPS` is shortened to it. The resulting `positions`
    fit in int64, and cells that are near each other keep their true offsets.
    """

    def __init__(self, level: int, indices: Indices) -> None:
        self.level, self.indices, self.d = level, indices, indices.shape[1]
        self._distinct, self._distinct_positions, positions = [], [], []
        gap = _GAPS[self.d > 1]
        for column in indices.T:
            distinct, place = np.unique(column, return_inverse=True)
            gaps = np.minimum(np.diff(distinct), gap).astype(np.int64)
            closed_up = np.cumsum(np.concatenate([[gap], gaps]))
            self._distinct.append(distinct)
            self._distinct_positions.append(closed_up)
            positions.append(closed_up[place])
        self.positions: Ints = np.column_stack(positions)
        self._extent = tuple(2 * (self.positions.max(axis=0) + gap))

    @classmethod
    def all_of(cls, level: int, d: int) -> Cells:
        return cls(level, np.indices((2 ** (level - 1),) * d).reshape(d, -1).T)

    def __len__(self) -> int:
        return len(self.indices)

    def children(self, parent: Ints, corner: Ints) -> Cells:
        """For each of these parents, its child in one corner of {0, 1}^d."""
        kind = np.int64 if self.level < _LAST_SHORT_LEVEL else object
        return Cells(self.level + 1, 2 * self.indices[parent].astype(kind) + corner.astype(kind))

    @property
    def origins(self) -> Indices:
        """The lattice points from which offsets are taken."""
        return 2 * self.indices

    def __getitem__(self, which: np.ndarray) -> Cells:
        return Cells(self.level, self.indices[which])

    def moved(self, moves: Ints) -> Cells:
        return Cells(self.level, self.indices + moves.astype(self.indices.dtype)) if moves.any() else self

    def _keys(self, positions: Ints) -> Ints:
        return np.ravel_multi_index(tuple(np.moveaxis(positions, -1, 0)), self._extent)

    def _key_steps(self, offsets: Ints) -> Ints:
        return offsets @ np.cumprod((1, *self._extent[:0:-1]))[::-1]

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self._keys(self.positions)
        order = np.argsort(keys, kind="stable")  # so that copies are in the same order on every processor
        return keys[order], order

    def neighbours(self, which: Ints, offsets: Ints) -> Ints:
        """By (cell, offset): the place of the cell that lies so many cells away, or −1 if it is not among these."""
        keys, order = self._sorted
        wanted = self._keys(self.positions[which])[:, None] + self._key_steps(offsets)
        at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[at] == wanted, order[at], -1)

    @cached_property
    def first_copies(self) -> Ints:
        """By cell, the place under which `neighbours` finds it. That is its own, unless cells repeat."""
        return self.neighbours(np.arange(len(self)), np.zeros((1, self.d), np.int64))[:, 0]

    def points(self, offsets: Ints, arithmetic: Arithmetic) -> tuple[Numbers, Ints]:
        """The distinct points at these offsets from the cells, exactly, and their places by (cell, offset).

        The offsets are the same for all cells, or have a first axis by cell.
        """
        keys = self._keys(2 * self.positions)[:, None] + self._key_steps(offsets)
        distinct, place = np.unique(keys, return_inverse=True)
        columns = [
            self._coordinates(axis, steps, arithmetic)
            for axis, steps in enumerate(np.unravel_index(distinct, self._extent))
        ]
        return np.column_stack(columns), place.reshape(keys.shape)

    def _coordinates(self, axis: int, steps: Ints, arithmetic: Arithmetic) -> Numbers:
        """Open up the gaps again, by counting each point from the cell nearest to it."""
        positions, (distinct, place) = self._distinct_positions[axis], np.unique(steps, return_inverse=True)
        nearest = np.searchsorted(positions[:-1] + positions[1:], distinct)
        origins, offsets = 2 * self._distinct[axis], distinct - 2 * positions[nearest]
        if not isinstance(arithmetic, Arb):
            return np.ldexp((origins[nearest] + offsets).astype(float), -self.level)[place]
        with arithmetic.working():  # which has more bits than the level, so nothing is rounded
            spacing = arithmetic.array([2.0])[0] ** -self.level
            return ((arithmetic.array(origins)[nearest] + offsets) * spacing)[place]
