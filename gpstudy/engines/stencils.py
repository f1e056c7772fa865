"""Conditioning sets on one level of a grid, and the rows of W that they give.

Within a level, points of a parity class see the same pattern of predecessors, except where the boundary clips
it. So a level has a few hundred distinct rows of W, whatever its size. Values lie in a buffer with one
block per class, in which a neighbour is a constant shift away.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from gpstudy.engines.chains import Chain, chains
from gpstudy.engines.factor import factorise, only
from gpstudy.engines.offsets import Distances, Layout, Offsets, layout_for
from gpstudy.model.grid import Grid, parity_classes
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, Arb, Arithmetic, Floats, Ints, Numbers
from gpstudy.numerics.double_double import DoubleDouble

# A row of W with squared norm g magnifies the rounding of the values by √g. These limits keep the result
# below 1e-6 of an innovation in float64, and below 1e-4 in double-double.
_FLOAT64_GAIN = 1e19
_LARGEST_GAIN = 1e54
_ARB_WORK = 2e8  # Σ m³ over a level's stencils, beyond which Arb would take minutes for one kernel


@dataclass(frozen=True)
class Rows:
    """The distinct rows of W on a level."""

    layout: tuple[Ints, Ints, Ints]  # the level's runs, starts and shifts
    weights: DoubleDouble  # laid out like the shifts
    arithmetic: Arithmetic  # in which to apply them
    log_det: float
    noise_gain: float
    bits: int
    deviations: Floats  # the conditional standard deviation, by stencil
    # For each stencil: the arithmetic, the kernel matrix of its class's unclipped stencil, and the rows that it keeps.
    grams: list[tuple[Arithmetic, Numbers, Ints]]

    def precision(self, stencil: int) -> Floats:
        """The inverse of one stencil's kernel matrix."""
        arithmetic, gram, part = self.grams[stencil]
        lower = gram.take(part, 0).take(part, 1)
        arithmetic.cholesky(lower)
        w = arithmetic.inverse(lower)
        return w.T @ w


def _nearest(grid: Grid, position: int, m: int) -> Ints:
    """Return the offsets from a point to its m nearest predecessors, and to any that tie with the farthest.

    The point is of the parity class with index `position`. The last offset is zero, for the point itself.
    """
    d, spacing = len(grid.shape), np.array(grid.spacing)
    classes = np.array(parity_classes(d))
    rank = np.argsort(classes @ 2 ** np.arange(d))
    radius = (m * spacing.prod()) ** (1 / d) / 2
    while True:
        reach = np.minimum(radius // spacing, np.array(grid.shape) - 1).astype(int)
        offsets = np.indices(tuple(2 * reach + 1)).reshape(d, -1).T - reach
        other = rank[(offsets + classes[position]) % 2 @ 2 ** np.arange(d)]
        offsets = offsets[
            (other < position) | ((other == position) & (np.arange(len(other)) < len(other) // 2))
        ]
        lengths = np.linalg.norm(offsets * spacing, axis=1)
        if (lengths <= radius).sum() >= m or (reach == np.array(grid.shape) - 1).all():
            limit = np.sort(lengths)[min(m, len(lengths)) - 1] * (1 + 1e-9)
            return np.concatenate([offsets[lengths <= limit], np.zeros((1, d), int)])
        radius *= 1.25


def _with_far_points(near: Ints, n: int) -> Ints:
    """On a line: add points of the coarser level at distances that grow geometrically, out to the whole grid."""
    reach, ratio = abs(near).max(), 1 + 10 / len(near)
    far = np.unique((reach * ratio ** np.arange(1, math.log(n / reach, ratio))).astype(int) | 1)
    far = far[far > reach]
    return np.concatenate([-far[:, None], far[:, None], near])


class Level:
    """The layout of one level's new points. It does not depend on the kernel."""

    def __init__(self, grid: Grid, m: int, far: bool = False) -> None:
        self.grid, self.far = grid, far
        classes = parity_classes(len(grid.shape))
        offsets = [_nearest(grid, position, m) for position in range(1, len(classes))]
        if far:
            offsets = [_with_far_points(offsets[0], grid.size)]
        self.block = [(n + 1) // 2 for n in grid.shape]
        self.length = len(classes) * math.prod(self.block)
        # Per class: the distances within its full stencil, and the parts of it that survive clipping.
        self.offsets = offsets
        self._pairs: dict[Layout, list[tuple[Distances | Offsets, Ints]]] = {}
        self.parts: list[list[Ints]] = []
        self._chains: list[list[Chain]] = []
        shifts: list[Ints] = []
        sizes: list[int] = []
        runs = []
        for odd, stencil in zip(classes[1:], offsets, strict=True):
            axes = [np.arange(2 - o, n + 1, 2) for o, n in zip(odd, grid.shape, strict=True)]
            masks, kinds = zip(*map(_clipped, axes, grid.shape, stencil.T), strict=True)
            runs.append(self._runs(axes, kinds, len(sizes)))
            inside = reduce(lambda a, b: (a[:, None] & b).reshape(-1, len(a[0])), masks)
            kept, lengths = np.nonzero(inside)[1], inside.sum(axis=1)
            self.parts.append([kept[a:b] for a, b in itertools.pairwise([0, *lengths.cumsum().tolist()])])
            self._chains.append(list(chains(inside)))
            origin = np.array([axis[0] for axis in axes])
            shifts.append((self.slots((origin + stencil).T) - self.slots(origin))[kept])
            sizes += lengths.tolist()
        self.runs = np.concatenate(runs)  # (first slot, length, stencil), in sequence order
        self.shifts = np.concatenate(shifts)
        self.starts = np.cumsum([0, *sizes])
        self.counts = np.bincount(self.runs[:, 2], self.runs[:, 1], len(sizes))

    def slots(self, indices: Iterable[Ints]) -> Ints:
        """Where points lie in the buffer, given their grid indices along each axis. These may broadcast."""
        slot, step, parity_step = np.zeros((), np.int64), math.prod(self.block), self.length
        for i, n in zip(indices, self.block, strict=True):
            step, parity_step = step // n, parity_step // 2
            slot = slot + ((i & 1) * parity_step + ((i - 1) >> 1) * step)
        return slot

    def _runs(self, axes: list[Ints], kinds: tuple[Ints, ...], first_stencil: int) -> Ints:
        """Stretches of the last axis along which the stencil stays the same."""
        edges = np.flatnonzero(np.diff(kinds[-1], prepend=-1, append=-1))
        at = np.indices([*map(len, axes[:-1]), len(edges) - 1]).reshape(len(axes), -1)
        lengths, at[-1] = np.diff(edges)[at[-1]], edges[at[-1]]
        stencil = np.ravel_multi_index(
            [k[a] for k, a in zip(kinds, at, strict=True)], [k.max() + 1 for k in kinds]
        )
        first = self.slots(axis[a] for axis, a in zip(axes, at, strict=True))
        return np.stack([first, lengths, stencil + first_stencil], axis=1)

    def pairs(self, layout: Layout) -> list[tuple[Distances | Offsets, Ints]]:
        if layout not in self._pairs:
            self._pairs[layout] = [layout.among((s[:, None] - s).T, self.grid.spacing) for s in self.offsets]
        return self._pairs[layout]

    def rows(self, kernel: Kernel, cheapest: int = 0) -> Rows | None:
        """Solve each stencil in as much precision as it needs, and in at least `cheapest` bits."""
        work = (np.diff(self.starts).astype(float) ** 3).sum()
        ladder = [
            a for a in kernel.ladder if a.bits >= cheapest and (work < _ARB_WORK or not isinstance(a, Arb))
        ]
        if self.far:
            ladder = [a for a in ladder if a == FLOAT64]
        solved, grams = [], []
        by_class = zip(self.pairs(layout_for(kernel)), self.parts, self._chains, strict=True)
        for (distances, pairs), parts, nested in by_class:
            table = cache(partial(distances.correlations, kernel))
            # The whole stencil is conditioned worse than any part of it, and so sets the precision for all.
            whole = only(factorise(lambda _, a: table(a).take(pairs), [len(pairs)], ladder))  # noqa: B023
            if whole is None or whole.gains[-1] > _LARGEST_GAIN:
                return None
            arithmetic, gram = whole.arithmetic, table(whole.arithmetic).take(pairs)
            ladder = ladder[ladder.index(arithmetic) :]
            grams += [(arithmetic, gram, part) for part in parts]
            rows: list[Numbers] = [chain.rows(gram, arithmetic) for chain in nested]
            if any(own is None for own in rows):
                return None
            with arithmetic.working():
                solved.append(DOUBLE_DOUBLE.array(np.concatenate(rows)))
        weights: Numbers = np.concatenate(solved)
        gains = np.add.reduceat(weights.hi**2, self.starts[:-1])
        log_det = -2 * self.counts @ np.log(weights.hi[self.starts[1:] - 1])
        arithmetic = FLOAT64 if gains.max() <= _FLOAT64_GAIN else DOUBLE_DOUBLE
        layout = self.runs, self.starts, self.shifts
        gain, deviations = float(self.counts @ gains), 1 / weights.hi[self.starts[1:] - 1]
        return Rows(layout, weights, arithmetic, float(log_det), gain, ladder[0].bits, deviations, grams)


def _clipped(positions: Ints, n: int, offsets: Ints) -> tuple[Numbers, Ints]:
    """The distinct masks of offsets that stay within one axis, and which of them each position has."""
    steps = np.unique(offsets)
    room = np.searchsorted(steps, 1 - positions) * (len(steps) + 1) + np.searchsorted(
        steps, n - positions, "right"
    )
    _, first, kinds = np.unique(room, return_index=True, return_inverse=True)
    reached = positions[first, None] + offsets
    return (reached >= 1) & (reached <= n), kinds
