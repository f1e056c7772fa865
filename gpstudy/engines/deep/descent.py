"""Carry samples of cells down the dyadic tree, and record what the stencils will need on each level.

Nothing here depends on the kernel, nor on anything about the function but its values. A level's record does not
depend on how deep the descent goes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gpstudy.engines.deep.cells import Cells
from gpstudy.engines.deep.patch import patch
from gpstudy.engines.deep.selection import SAMPLES, Scored, find_peaks, to_carry, to_measure
from gpstudy.model.data import Function
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, Arb, Arithmetic, Floats, Ints
from gpstudy.numerics.fixed_point import DIGIT_BITS, digits, in_last_units

# The crowd factor multiplies the number of sampled cells. It starts at this value on the first deep level, and
# halves whenever n grows eightfold, until it is 1.
_FIRST_CROWD = 64
_VISITABLE_BITS = 24  # a level with up to 2^24 points could also be computed in full
_MEMORY = 0.5  # the share of a cell's activity that its children inherit
_GUARD_BITS = 24  # the margin in bits between the differences that are read and the rounding
_BITS_WITHIN_A_CELL = 60
_NOISE_LEVELS, _NOISE_CELLS = range(20, 51, 6), 32
_BATCH = 2**20  # digits that are gathered at once


@dataclass(frozen=True)
class LevelSample:
    """The measured cells of one level."""

    residuals: Floats  # (cell, residual), in units of exp(log_unit)
    log_unit: float
    weights: Floats  # (sample, cell)
    at_boundary: np.ndarray  # the cells whose patches had to be moved inside the cube
    log_rounding: float  # the logarithm of the variance of the values' errors
    lost_cusps: bool  # whether this level or a coarser one had more cusps than can be followed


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


@dataclass(frozen=True)
class _Reader:
    """Reads the function on one level, as fixed-point numbers whose first digit has the unit 2^exponent."""

    function: Function
    arithmetic: Arithmetic
    exponent: int

    @property
    def digit_count(self) -> int:
        return 2 + self.arithmetic.bits // DIGIT_BITS

    @property
    def log_unit(self) -> float:
        """The logarithm of the unit of the last digit."""
        return math.log(2) * (self.exponent - DIGIT_BITS * (self.digit_count - 1))

    def around(self, cells: Cells, offsets: Ints) -> Iterator[Floats]:
        """The digits by (cell, offset), for a few cells at a time."""
        x, place = cells.points(offsets, self.arithmetic)
        with self.arithmetic.working():
            known = digits(self.function(x, self.arithmetic), self.exponent, self.digit_count)
        for some in np.array_split(place, 1 + place.size * self.digit_count // _BATCH):
            yield known[some]

    def roughness(self, cells: Cells) -> tuple[Floats, float]:
        """Return each cell's mean squared difference as a multiple of a common unit, and that unit's logarithm.

        The differences are scaled so that independent errors of unit variance would give about 1.
        """
        lines, weights = _differences(cells.d)
        offsets = lines.reshape(-1, cells.d)
        inside, _ = cells.moved_inside(np.arange(len(cells)), offsets)
        batches = (
            v.reshape(len(v), *lines.shape[:2], self.digit_count) for v in self.around(inside, offsets)
        )
        found = np.concatenate([in_last_units(weights @ values) for values in batches])
        largest = max(float(abs(found).max()), 1.0)
        scaled = found / largest / np.linalg.norm(weights, axis=1)
        return (scaled**2).mean(axis=(1, 2)), 2 * (self.log_unit + math.log(largest))

    def residuals(self, cells: Cells, which: Ints) -> tuple[Floats, float, np.ndarray]:
        """Return the chosen cells' residuals, the logarithm of their unit, and a mask of the cells at the boundary."""
        shape = patch(cells.d)
        if not len(which):
            return np.zeros((0, len(shape.rest))), self.log_unit, np.zeros(0, bool)
        (numerators, denominator), anchors = shape.interpolation, len(shape.anchors)
        inside, moved = cells.moved_inside(which, shape.offsets)
        found = np.concatenate(
            [
                in_last_units(denominator * values[:, anchors:] - numerators @ values[:, :anchors])
                for values in self.around(inside, shape.offsets)
            ]
        )
        largest = max(float(abs(found).max()), 1.0)
        return found / largest, self.log_unit + math.log(largest / denominator), moved


def _arithmetic(level: int, d: int, bits_lost: float) -> Arithmetic:
    """Choose the cheapest arithmetic that resolves the function's differences on this level.

    On the level before, those differences were smaller than the values by `bits_lost` bits.
    """
    order = patch(d).degree + 1  # no difference falls by more bits than this from one level to the next
    bits = min(bits_lost + order, order * level + _GUARD_BITS) + _GUARD_BITS
    bits = max(bits, level + _BITS_WITHIN_A_CELL)
    return DOUBLE_DOUBLE if bits <= DOUBLE_DOUBLE.bits else Arb(64 * math.ceil(bits / 64 + 0.25) - 8, 0)


def _log_noise(reader: _Reader, d: int, rng: np.random.Generator) -> float:
    """The logarithm of the variance of a float64 function's errors, which can be many times that of one rounding.

    A function's own differences shrink with the spacing. So those at random places are taken to be errors where
    they have stopped shrinking, and at the finest spacing.
    """
    found = []
    for level in _NOISE_LEVELS:
        roughness, log_unit = reader.roughness(
            Cells(level, rng.integers(2 ** (level - 1), size=(_NOISE_CELLS, d)))
        )
        found.append(log_unit + math.log(max(roughness.mean(), np.finfo(float).tiny)))
    return max([found[-1], *(before for before, after in itertools.pairwise(found) if after > before - 2)])


def descend(
    function: Function, any_precision: bool, d: int, first: int, size: float, rng: np.random.Generator
) -> Iterator[LevelSample]:
    """Yield a sample of each level from `first` on. `size` is about the root mean square of the function's values.

    A function that gives only float64 is followed until its differences sink into its rounding.
    """
    cells = Cells.all_of(first, d)
    weights, inherited = np.ones((SAMPLES, len(cells))), np.zeros(len(cells))
    exponent, log_square = math.frexp(size)[1] + DIGIT_BITS, 2 * math.log(size)
    log_noise = -math.inf if any_precision else _log_noise(_Reader(function, FLOAT64, exponent), d, rng)
    log_mean_roughness, lost_cusps = log_square, False
    while True:
        bits_lost = (log_square - log_mean_roughness) / math.log(4)
        arithmetic = _arithmetic(cells.level, d, bits_lost) if any_precision else FLOAT64
        reader = _Reader(function, arithmetic, exponent)
        log_rounding = max(log_square - arithmetic.bits * math.log(4), log_noise)

        roughness, log_unit = reader.roughness(cells)
        mean = max(float((weights @ roughness).sum() / weights.sum()), np.finfo(float).tiny)
        crowd = max(1.0, _FIRST_CROWD * 2 ** (-d * (cells.level - first) / 3))
        activity, visitable = np.maximum(roughness / mean, inherited), d * cells.level <= _VISITABLE_BITS
        scored = Scored(cells, weights, roughness / mean, activity, crowd, visitable)
        peaks, too_many = find_peaks(scored)
        lost_cusps |= too_many and crowd == 1

        measured = to_measure(scored, peaks, rng)
        which = np.flatnonzero(measured.any(axis=0))
        residuals, residual_unit, at_boundary = reader.residuals(cells, which)
        yield LevelSample(residuals, residual_unit, measured[:, which], at_boundary, log_rounding, lost_cusps)

        log_mean_roughness = math.log(mean) + log_unit
        if not any_precision and (log_mean_roughness < log_rounding + 2 or cells.level == FLOAT64.bits - 1):
            return
        cells, weights, parent = to_carry(scored, peaks, rng)
        inherited = _MEMORY * scored.activity[parent]
