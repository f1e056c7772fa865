"""Which cells of a level to measure, and which to carry down to the next.

Each cell has a weight in each of two independent samples: the number of cells that it stands for. A cell that is
kept with probability p has its weight divided by p, so sums over a sample stay unbiased whatever the
probabilities are. They are chosen from the cells' roughness, a squared high-order difference of the function,
to serve four kinds of function at once:

- A peak of roughness is kept with its neighbours for certain, however weak. That follows every cusp.
- Cells far rougher than the average are kept in proportion to their excess. That follows curves and surfaces.
- If such cells lie along the boundary, those on it are kept in proportion to their weight.
- A few cells are kept in proportion to their weight. That serves functions that are rough everywhere, and
  keeps the total weight from drifting over hundreds of levels.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from gpstudy.engines.deep.cells import Cells
from gpstudy.numerics.arithmetic import Floats, Ints

SAMPLES = 2
# Expected numbers of cells in each sample. On the first levels all are multiplied by the crowd factor.
_BY_EXCESS, _BY_WEIGHT, _MEASURED = 32, 8, 4
_MORE_IF_DIFFUSE = 32
_MORE_IF_ONE_SIDED, _MOST_ONE_SIDED = 6, 64
_MOST_CUSPS, _MOST_OTHER_PEAKS = 32, 2
_STANDS_OUT = 16.0  # a cell stands out if it is this many times rougher than what it is compared with
_IDLE_SHARE = 1 / 32  # the chance of a cell where the function is quiet, beside that of one where it is not
_NEGLIGIBLE = 1e-6  # a peak with a smaller share of the level's roughness is not measured for certain
_WORTH_A_SAMPLE = 0.05  # if the cells away from the peaks have a smaller share, fewer of them are measured
# By dimension, the squared radii in cells around a peak that are carried, and that are measured.
_CARRIED, _MEASURED_AROUND = {1: 9, 2: 5, 3: 3, 4: 3}, {1: 36, 2: 10, 3: 5, 4: 3}


@cache
def _shell(d: int, least: int, most: int) -> Ints:
    """The offsets whose squared lengths lie between these."""
    reach = int(most**0.5)
    box = np.indices((2 * reach + 1,) * d).reshape(d, -1).T - reach
    squares = (box**2).sum(axis=1)
    return box[(least <= squares) & (squares <= most)]


@dataclass(frozen=True)
class Scored:
    """The sampled cells of one level, with the numbers by which they are selected."""

    cells: Cells
    # Where each cell's roughness was read: beside the boundary, a little further in. Peaks are found among these.
    read_at: Cells
    weights: Floats  # (sample, cell); zero where a sample does not hold the cell
    roughness: Floats  # as a multiple of its mean over the whole level
    activity: Floats  # the roughness, or a fading memory of its ancestors' if that is more
    followed: (
        np.ndarray
    )  # whether its parent was a peak or beside one, so that its own neighbours are all here
    crowd: float  # multiplies the number of sampled cells; above 1 only on the first deep levels
    visitable: bool  # whether the level is small enough to be computed in full too

    def shares(self, values: Floats) -> Floats:
        """By sample, each cell's part in the weighted sum of these values."""
        parts = self.weights * values
        return parts / np.maximum(parts.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def diffuse_crowd(self, peaks: Ints) -> float:
        """The crowd factor for roughness away from the peaks. The more there is of that, the more cells it takes."""
        diffuse = self.shares(self.roughness)[:, ~self.around(peaks, _MEASURED_AROUND[self.cells.d])].sum(
            axis=1
        )
        return self.crowd * (1 + self.visitable * _MORE_IF_DIFFUSE * diffuse.max() / self.cells.d**2)

    def around(self, peaks: Ints, squared_radius: int) -> np.ndarray:
        near = self.read_at.neighbours(peaks, _shell(self.cells.d, 0, squared_radius))
        return (np.bincount(near[near >= 0], minlength=len(self.cells)) > 0)[self.read_at.first_copies]


def find_peaks(scored: Scored) -> tuple[Ints, bool]:
    """The local maxima of roughness that are to be followed, and whether there are more cusps than that.

    A cusp stands out from all the cells two or three cells away. One that stands out from only half of them lies
    on a curve, or beside another cusp. Where few of those cells were sampled, a point of a curve can pass for a cusp
    until it has been followed for a level. So the cusps that have been followed come first, and only they count.
    """
    cells, d = scored.read_at, scored.cells.d
    roughness = np.append(scored.roughness, np.nan)  # the last entry serves absent neighbours
    maxima = np.flatnonzero((scored.roughness > 0) & (cells.first_copies == np.arange(len(cells))))
    for neighbours in np.array_split(_shell(d, 1, d), d):
        maxima = maxima[
            ~(roughness[cells.neighbours(maxima, neighbours)] > roughness[maxima, None]).any(axis=1)
        ]
    ring = np.sort(roughness[cells.neighbours(maxima, _shell(d, 4, 9))], axis=1)
    last = np.maximum(np.isfinite(ring).sum(axis=1) - 1, 0)
    rows = np.arange(len(maxima))
    highest, middle = ring[rows, last] / roughness[maxima], ring[rows, last // 2] / roughness[maxima]
    order = np.lexsort((highest, ~scored.followed[maxima]))
    is_cusp, is_peak = (ratio[order] * _STANDS_OUT < 1 for ratio in (highest, middle))
    cusps, others = maxima[order][is_cusp], maxima[order][is_peak & ~is_cusp]
    room, room_for_others = (int(most * scored.crowd**0.5) for most in (_MOST_CUSPS, _MOST_OTHER_PEAKS))
    too_many = len(cusps) > room and bool(scored.followed[cusps[:room]].all())
    return np.concatenate([cusps[:room], others[:room_for_others]]), too_many


def _draw(weights: Floats, chances: Floats, rng: np.random.Generator) -> Floats:
    """The weights after a systematic draw in each sample, which spreads the kept cells evenly."""
    chances = np.where(weights > 0, np.minimum(chances, 1), 0)
    passed = np.floor(np.cumsum(np.where(chances < 1, chances, 0), axis=1) + rng.random((SAMPLES, 1)))
    kept = (chances == 1) | (np.diff(passed, axis=1, prepend=0) > 0)
    return np.divide(weights, chances, out=np.zeros_like(weights), where=kept)


def singular(scored: Scored, peaks: Ints) -> np.ndarray:
    """The cells at a singularity. Beside the boundary, no cell further in can stand in for one of these."""
    return scored.around(peaks, _MEASURED_AROUND[scored.cells.d]) | (scored.roughness > _STANDS_OUT)


def to_measure(scored: Scored, peaks: Ints, one_sided: np.ndarray, rng: np.random.Generator) -> Floats:
    """Weights (sample, cell) for the sum over this level. Only cells that can matter to it are drawn.

    The roughness of `one_sided` cells was read further in and says less about them, so more of them are drawn. Each
    can cost a factorisation for every ν, so their number has a limit.
    """
    # A difference can be small by chance, and the memory of the ancestors guards against that.
    shares = scored.shares(np.minimum(scored.activity, 100 * scored.roughness))
    strong = peaks[shares[:, peaks].max(axis=0) > _NEGLIGIBLE]
    certain = scored.around(strong, _MEASURED_AROUND[scored.cells.d])
    others = np.maximum((shares * ~certain).sum(axis=1, keepdims=True), _WORTH_A_SAMPLE)
    chances = certain + _MEASURED * scored.diffuse_crowd(peaks) * shares / others
    chances[:, one_sided] *= _MORE_IF_ONE_SIDED
    if one_sided.sum() > _MOST_ONE_SIDED:
        evened = np.sqrt(shares[:, one_sided]) + np.finfo(float).tiny
        limits = _MOST_ONE_SIDED * evened / evened.sum(axis=1, keepdims=True)
        chances[:, one_sided] = np.minimum(chances[:, one_sided], limits)
    return _draw(scored.weights, chances, rng)


def _along_the_boundary(scored: Scored, peaks: Ints, on_boundary: np.ndarray) -> Floats:
    """Chances for the cells on the boundary, by weight alone, as far as the function is singular all along it.

    Their roughness was read further in, and scatters so much that selecting by it would lose them within a few levels.
    """
    moved = (scored.read_at.indices != scored.cells.indices).any(axis=1)
    away = moved & ~scored.around(peaks, _MEASURED_AROUND[scored.cells.d])
    excess = scored.shares(scored.activity)[:, away & (scored.activity > _STANDS_OUT)].sum(axis=1).max()
    return scored.crowd * _BY_EXCESS * min(_STANDS_OUT * excess, 1) * scored.shares(on_boundary)


def to_carry(
    scored: Scored, peaks: Ints, on_boundary: np.ndarray, rng: np.random.Generator
) -> tuple[Cells, Floats, Ints]:
    """The cells of the next level, with their weights and the places of their parents."""
    d = scored.cells.d
    excess = scored.shares(scored.roughness) * (1 - _STANDS_OUT / np.maximum(scored.roughness, _STANDS_OUT))
    busy = scored.shares(np.where(scored.activity * _STANDS_OUT > 1, 1, _IDLE_SHARE))
    by_excess, by_weight = scored.crowd * _BY_EXCESS * excess, scored.diffuse_crowd(peaks) * _BY_WEIGHT * busy
    chances = scored.around(peaks, _CARRIED[d]) + by_excess + by_weight / 2**d
    chances += _along_the_boundary(scored, peaks, on_boundary)
    weights = _draw(scored.weights.repeat(2**d, axis=1), chances.repeat(2**d, axis=1), rng)
    kept = np.flatnonzero(weights.any(axis=0))
    parent, corner = np.divmod(kept, 2**d)
    corners = np.column_stack(np.unravel_index(corner, (2,) * d))
    return scored.cells.children(parent, corners), weights[:, kept], parent
