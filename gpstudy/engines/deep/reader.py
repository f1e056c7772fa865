"""Reading a function around some cells of one level: how rough it is there, and the residuals that stencils take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gpstudy.engines.deep.cells import Cells
from gpstudy.engines.deep.outlines import Outline
from gpstudy.engines.deep.patch import Patch, one_sided, patch
from gpstudy.model.data import Function
from gpstudy.model.grid import parity_classes
from gpstudy.numerics.arithmetic import Arithmetic, Floats, Ints
from gpstudy.numerics.fixed_point import DIGIT_BITS, digits, in_last_units

_BATCH = 2**20  # digits that are gathered at once
# A one-sided patch's residuals of low order can exceed the others by more than float64 spans. They count only
# for a ν below that order, where a cell adds less than 1 to the data fit, so it does no harm to cap them.
_LARGEST_RATIO = 1e100


@dataclass(frozen=True)
class Measured:
    """Cells of one level that share a patch."""

    patch: Patch
    residuals: Floats  # (cell, residual), in units of exp(log_unit)
    log_unit: float
    weights: Floats  # (sample, cell)
    stood_in_for: np.ndarray  # the cells beside the boundary whose residuals are those of a cell further in


@cache
def _differences(d: int) -> tuple[Ints, Floats]:
    """Offsets (axis, step, d) along lines through a cell's centre, and two differences of the values on a line.

    Both cancel the polynomials that the stencils cancel. They are of successive orders, and so do not vanish
    together by chance.
    """
    order = patch(d).degree + 1
    steps = np.arange(order + 2) - (order + 1) // 2
    lower = np.diff(np.eye(order + 2), order, axis=0)
    return 1 + steps[:, None] * np.eye(d, dtype=int)[:, None], np.stack(
        [lower.sum(axis=0), lower[1] - lower[0]]
    )


def _residuals(shape: Patch, values: Floats) -> Floats:
    """From digits by (cell, offset), in units of the last digit over the denominator of the patch's interpolation."""
    (numerators, denominator), anchors = shape.interpolation, len(shape.anchors)
    with np.errstate(over="ignore"):
        return in_last_units(denominator * values[:, anchors:] - numerators @ values[:, :anchors])


@dataclass(frozen=True)
class Reader:
    """It reads fixed-point numbers whose first digit has the unit 2^exponent, and only within the domain."""

    function: Function
    outline: Outline
    arithmetic: Arithmetic
    exponent: int

    @property
    def _digit_count(self) -> int:
        return 2 + self.arithmetic.bits // DIGIT_BITS

    @property
    def _log_unit(self) -> float:
        """The logarithm of the unit of the last digit."""
        return math.log(2) * (self.exponent - DIGIT_BITS * (self._digit_count - 1))

    def _around(self, cells: Cells, offsets: Ints) -> Iterator[Floats]:
        """The digits by (cell, offset), for a few cells at a time."""
        x, place = cells.points(offsets, self.arithmetic)
        with self.arithmetic.working():
            known = digits(self.function(x, self.arithmetic), self.exponent, self._digit_count)
        for some in np.array_split(place, 1 + place.size * self._digit_count // _BATCH):
            yield known[some]

    def roughness(self, cells: Cells) -> tuple[Floats, float, Cells]:
        """Return each cell's mean squared difference in a common unit, that unit's logarithm, and where it was read.

        The differences are scaled so that independent errors of unit variance would give about 1.
        """
        lines, weights = _differences(cells.d)
        offsets = lines.reshape(-1, cells.d)
        inside = cells.moved(self.outline.inwards(cells, offsets))
        batches = (v.reshape(len(v), *lines.shape[:2], -1) for v in self._around(inside, offsets))
        found = np.concatenate([in_last_units(weights @ values) for values in batches])
        largest = max(float(abs(found).max()), 1.0)
        scaled = found / largest / np.linalg.norm(weights, axis=1)
        return (scaled**2).mean(axis=(1, 2)), 2 * (self._log_unit + math.log(largest)), inside

    def measure(self, cells: Cells, weights: Floats, own_patch: np.ndarray) -> list[Measured]:
        """The cells that have a weight. Beside the boundary, one further in stands in for any without its own patch."""
        if not len(wanted := np.flatnonzero(weights.any(axis=0))):
            return []
        cells, weights, own_patch = cells[wanted], weights[:, wanted], own_patch[wanted]
        inside = self.outline.holds(cells, np.array(parity_classes(cells.d))).mean(axis=1)
        whole, cut = ~own_patch & (inside > 0), own_patch & (inside > 0)
        groups = [self._on_whole_patches(cells[whole], (weights * inside)[:, whole])] if whole.any() else []
        return groups + (list(self._on_one_sided_patches(cells[cut], weights[:, cut])) if cut.any() else [])

    def _on_whole_patches(self, cells: Cells, weights: Floats) -> Measured:
        shape = patch(cells.d)
        moves = self.outline.inwards(cells, shape.offsets)
        found = [_residuals(shape, values) for values in self._around(cells.moved(moves), shape.offsets)]
        return self._measured(shape, np.concatenate(found), weights, np.count_nonzero(moves, axis=1) > 0)

    def _on_one_sided_patches(self, cells: Cells, weights: Floats) -> Iterator[Measured]:
        """All are read together, since their patches overlap."""
        d, whole = cells.d, patch(cells.d)
        masks, moves = self.outline.holds(cells, whole.offsets), self.outline.inwards(cells, whole.anchors)
        shapes = [
            one_sided(d, m.tobytes(), tuple(move)) for m, move in zip(masks, moves.tolist(), strict=True)
        ]
        longest = max(len(shape.offsets) for shape in shapes)
        offsets = np.stack([np.resize(shape.offsets, (longest, d)) for shape in shapes])
        values = np.concatenate(list(self._around(cells, offsets)))
        for shape in dict.fromkeys(shapes):
            own = np.array([other is shape for other in shapes])
            found = _residuals(shape, values[own, : len(shape.offsets)])
            yield self._measured(shape, found, weights[:, own], np.zeros(len(found), bool))

    def _measured(self, shape: Patch, found: Floats, weights: Floats, stood_in_for: np.ndarray) -> Measured:
        largest = max(float(abs(found[:, shape.orders > shape.degree]).max()), 1.0)
        log_unit = self._log_unit + math.log(largest / shape.interpolation[1])
        residuals = (found / largest).clip(-_LARGEST_RATIO, _LARGEST_RATIO)
        return Measured(shape, residuals, log_unit, weights, stood_in_for)
