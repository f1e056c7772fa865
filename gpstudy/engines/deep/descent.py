"""Carry samples of cells down the dyadic tree, and record what the stencils will need on each level.

Nothing here depends on the kernel, nor on anything about the function but its values. A level's record does not
depend on how deep the descent goes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.deep.cells import Cells
from gpstudy.engines.deep.outlines import OUTLINES
from gpstudy.engines.deep.patch import patch
from gpstudy.engines.deep.reader import Measured, Reader
from gpstudy.engines.deep.selection import SAMPLES, Scored, find_peaks, singular, to_carry, to_measure
from gpstudy.model.data import Function
from gpstudy.model.regions import Region
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, Arb, Arithmetic
from gpstudy.numerics.fixed_point import DIGIT_BITS

# The crowd factor multiplies the number of sampled cells. It starts at this value on the first deep level, and
# halves whenever n grows eightfold, until it is 1.
_FIRST_CROWD = 64
_VISITABLE_BITS = 24  # a level with up to 2^24 points could also be computed in full
_MEMORY = 0.5  # the share of a cell's activity that its children inherit
_GUARD_BITS = 24  # the margin in bits between the differences that are read and the rounding
_BITS_WITHIN_A_CELL = 60
_NOISE_LEVELS, _NOISE_CELLS = range(20, 51, 6), 32


@dataclass(frozen=True)
class LevelSample:
    """The measured cells of one level."""

    groups: list[Measured]
    log_rounding: float  # the logarithm of the variance of the values' errors
    lost_cusps: bool  # whether this level or a coarser one had more cusps than can be followed


def _arithmetic(level: int, d: int, bits_lost: float) -> Arithmetic:
    """Choose the cheapest arithmetic that resolves the function's differences on this level.

    On the level before, those differences were smaller than the values by `bits_lost` bits.
    """
    order = patch(d).degree + 1  # no difference falls by more bits than this from one level to the next
    bits = min(bits_lost + order, order * level + _GUARD_BITS) + _GUARD_BITS
    bits = max(bits, level + _BITS_WITHIN_A_CELL)
    return DOUBLE_DOUBLE if bits <= DOUBLE_DOUBLE.bits else Arb(64 * math.ceil(bits / 64 + 0.25) - 8, 0)


def _log_noise(reader: Reader, d: int, rng: np.random.Generator) -> float:
    """The logarithm of the variance of a float64 function's errors, which can be many times that of one rounding.

    A function's own differences shrink with the spacing. So those at random places are taken to be errors where
    they have stopped shrinking, and at the finest spacing.
    """
    found = []
    for level in _NOISE_LEVELS:
        cells = Cells(level, rng.integers(2 ** (level - 1), size=(_NOISE_CELLS, d)))
        roughness, log_unit, _ = reader.roughness(cells[reader.outline.share_inside(cells) > 0])
        found.append(log_unit + math.log(max(roughness.mean(), np.finfo(float).tiny)))
    return max([found[-1], *(before for before, after in itertools.pairwise(found) if after > before - 2)])


def descend(
    function: Function, any_precision: bool, region: Region, first: int, size: float, rng: np.random.Generator
) -> Iterator[LevelSample]:
    """Yield a sample of each level from `first` on. `size` is about the root mean square of the function's values.

    A function that gives only float64 is followed until its differences sink into its rounding.
    """
    d, outline = region.d, OUTLINES[type(region)]
    cells = Cells.all_of(first, d)
    cells = cells[outline.share_inside(cells) > 0]
    weights, inherited = np.ones((SAMPLES, len(cells))), np.zeros(len(cells))
    followed = np.ones(len(cells), bool)  # on the first level, every cell has all its neighbours
    exponent, log_square = math.frexp(size)[1] + DIGIT_BITS, 2 * math.log(size)
    in_float64 = Reader(function, outline, FLOAT64, exponent)
    log_noise = -math.inf if any_precision else _log_noise(in_float64, d, rng)
    log_mean_roughness, lost_cusps = log_square, False
    while True:
        bits_lost = (log_square - log_mean_roughness) / math.log(4)
        arithmetic = _arithmetic(cells.level, d, bits_lost) if any_precision else FLOAT64
        reader = Reader(function, outline, arithmetic, exponent)
        log_rounding = max(log_square - arithmetic.bits * math.log(4), log_noise)

        roughness, log_unit, read_at = reader.roughness(cells)
        mean = max(float((weights @ roughness).sum() / weights.sum()), np.finfo(float).tiny)
        crowd = max(1.0, _FIRST_CROWD * 2 ** (-d * (cells.level - first) / 3))
        activity, visitable = np.maximum(roughness / mean, inherited), d * cells.level <= _VISITABLE_BITS
        scored = Scored(cells, read_at, weights, roughness / mean, activity, followed, crowd, visitable)
        peaks, too_many = find_peaks(scored)
        lost_cusps |= too_many and crowd == 1

        one_sided = singular(scored, peaks)
        if one_sided.any():
            one_sided[one_sided] = ~outline.holds(cells[one_sided], patch(d).offsets).all(axis=1)
        groups = reader.measure(cells, to_measure(scored, peaks, one_sided, rng), one_sided)
        yield LevelSample(groups, log_rounding, lost_cusps)

        log_mean_roughness = math.log(mean) + log_unit
        if not any_precision and (log_mean_roughness < log_rounding + 2 or cells.level == FLOAT64.bits - 1):
            return
        cells, weights, parent = to_carry(scored, peaks, outline.share_inside(cells) < 1, rng)
        within = outline.share_inside(cells) > 0
        cells, weights, parent = cells[within], weights[:, within], parent[within]
        inherited, followed = _MEMORY * scored.activity[parent], scored.around(peaks, d)[parent]
