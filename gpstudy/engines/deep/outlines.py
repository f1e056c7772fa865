"""Where a domain ends, as seen from cells whose indices may have hundreds of digits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpstudy.engines.deep.cells import Cells, Indices
from gpstudy.model.regions import Ball, Cube, LShape, Region
from gpstudy.numerics.arithmetic import Floats, Ints

_FAR = 2**20  # a distance in points that no offset reaches
_HAIR = 1e-9  # of the spacing: a point so close to the sphere counts as lying on it


def _short(distances: Indices) -> Ints:
    return np.minimum(np.maximum(distances, -_FAR), _FAR).astype(np.int64)


def _cells_to_clear(overlap: Ints) -> Ints:
    """A cell is two points wide."""
    return (np.maximum(overlap, 0) + 1) // 2


@dataclass(frozen=True)
class Outline:
    """The cube's."""

    def holds(self, cells: Cells, offsets: Ints) -> np.ndarray:
        """By (cell, offset), whether the point lies in the open domain."""
        below, above = _short(cells.origins)[:, None], _short(2**cells.level - cells.origins)[:, None]
        return np.logical_and.reduce((-below < offsets) & (offsets < above), axis=2)

    def inwards(self, cells: Cells, offsets: Ints) -> Ints:
        """By (cell, axis), a move of a few whole cells after which all the offsets lie in the domain."""
        below, above = _short(cells.origins), _short(2**cells.level - cells.origins)
        return _cells_to_clear(1 - offsets.min() - below) - _cells_to_clear(1 + offsets.max() - above)

    def share_inside(self, cells: Cells) -> Floats:
        """Of the corners of a box a little larger than each cell. At 0, no descendant has a point in the domain."""
        return self.holds(cells, 4 * np.indices((2,) * cells.d).reshape(cells.d, -1).T - 1).mean(axis=1)


class _LShapeOutline(Outline):
    def _past_the_middle(self, cells: Cells) -> Ints:
        return _short(cells.origins[:, :2] - 2 ** (cells.level - 1))

    def holds(self, cells: Cells, offsets: Ints) -> np.ndarray:
        in_an_arm = (self._past_the_middle(cells)[:, None] + offsets[:, :2] < 0).any(axis=2)
        return super().holds(cells, offsets) & in_an_arm

    def inwards(self, cells: Cells, offsets: Ints) -> Ints:
        """Out of the missing quarter by the shorter way."""
        moves = super().inwards(cells, offsets)
        overlap = self._past_the_middle(cells) + 2 * moves[:, :2] + offsets.max() + 1
        moves[np.arange(len(moves)), overlap.argmin(axis=1)] -= _cells_to_clear(overlap.min(axis=1))
        return moves


class _BallOutline(Outline):
    def _seen_from(self, cells: Cells) -> tuple[Floats, Floats]:
        """For a cell at c from the centre of a ball of radius R: c/R, and (R² − |c|²)/R from exact integers."""
        radius = 2 ** (cells.level - 1)
        centred = cells.origins.astype(object) - radius
        depth = (radius**2 - (centred * centred).sum(axis=1)) / radius
        return (centred / radius).astype(float), depth.astype(float)

    @staticmethod
    def _holds(level: int, outwards: Floats, depth: Floats, offsets: Ints) -> np.ndarray:
        """The offsets may differ by cell."""
        gained = (offsets * (2 * outwards[:, None] + offsets / 2.0 ** (level - 1))).sum(axis=2)
        return gained < depth[:, None] - _HAIR

    def holds(self, cells: Cells, offsets: Ints) -> np.ndarray:
        return self._holds(cells.level, *self._seen_from(cells), offsets)

    def inwards(self, cells: Cells, offsets: Ints) -> Ints:
        """Towards the centre, a point at a time."""
        (outwards, depth), moves = self._seen_from(cells), np.zeros(cells.indices.shape, np.int64)
        left, steps = np.arange(len(cells)), 0
        while len(left):
            moves[left] = -np.rint(outwards[left] * steps / 2)
            fits = self._holds(cells.level, outwards[left], depth[left], offsets + 2 * moves[left, None])
            left, steps = left[~fits.all(axis=1)], steps + 1
        return moves


# The domains that have deep levels.
OUTLINES: dict[type[Region], Outline] = {Cube: Outline(), LShape: _LShapeOutline(), Ball: _BallOutline()}
