"""The sparse engine on a grid with holes: the shared stencils of the whole grid, less the holes in each."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gpstudy.engines.arrange import grid_steps, suits_stencils
from gpstudy.engines.base import ByPoint, Engine, Whitening, sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.dense import Dense
from gpstudy.engines.groups import Groups
from gpstudy.engines.lattice import Lattice
from gpstudy.engines.stencils import Rows
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import FLOAT64, Floats, Ints

_FEWEST = 10_000  # with fewer points than this, stencils cost more than groups
_LEAST_FILL = 0.4  # the least share of the grid with data; below it, stencils keep too few neighbours
_UNPOOLED = 2  # a stencil pools no neighbours, so it gets this many times the count that `Groups` gets


@dataclass(frozen=True)
class Perforation:
    """The layout of points that fill only part of a regular grid."""

    shape: tuple[int, ...]
    order: Ints  # the caller's rows, in the order in which the whole grid's sequence meets them
    places: Ints  # the position of each of those in that sequence, ascending


def perforation(x: Floats) -> Perforation | None:
    """Return the layout if many distinct points lie exactly on a regular grid and leave holes in it, or else None."""
    steps = grid_steps(x) if len(x) >= _FEWEST and x.shape[1] in (2, 3) else None
    if steps is None:
        return None
    indices = np.column_stack(steps)
    spacing = np.ptp(x, axis=0) / indices.max(axis=0)
    grid = Grid(tuple((indices.max(axis=0) + 1).tolist()), tuple(spacing.tolist()))
    if not _LEAST_FILL * grid.size <= len(x) < grid.size or not suits_stencils(grid):
        return None
    if (x - x.min(axis=0) != indices * spacing).any():
        return None
    rows = np.full(grid.shape, -1)
    rows[tuple(steps)] = np.arange(len(x))
    rows = rows[tuple(grid.indices().T - 1)]
    places = np.flatnonzero(rows >= 0)
    return Perforation(grid.shape, rows[places], places) if len(places) == len(x) else None


@dataclass
class Perforated(Sample):
    """A sample on a grid with holes. Its points must be in the order `holes.order`, and its data be `ByPoint`."""

    holes: Perforation = field(kw_only=True)

    def level_sizes(self) -> list[int]:
        """Count the points that are present on each level of the grid, those of coarser levels included."""
        levels = Grid(self.holes.shape, (1.0,) * len(self.holes.shape)).levels()
        return np.searchsorted(self.holes.places, [level.size for level in levels]).tolist()

    def _build(self, method: Method) -> Engine:
        return (
            Holes(self.x, self.data, self.holes, method.neighbours)
            if method.neighbours
            else super()._build(method)
        )


@dataclass(frozen=True)
class _Present:
    """The exact engine on the coarsest level. A hole has an innovation of 0."""

    x: Floats
    data: Data
    places: Ints

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        (size,) = sizes
        z, deviations = np.zeros((size, self.data.series)), np.ones(size)
        found = Whitening(size, np.zeros(self.data.series), 0.0, 0.0, FLOAT64.bits)
        if count := int(np.searchsorted(self.places, size)):
            if not (own := next(Dense(self.x, self.data).whiten(kernel, [count], False), None)):
                return
            z[self.places[:count]], deviations[self.places[:count]], found = (
                own.innovations,
                own.deviations,
                own,
            )
        yield replace(found, n=size, innovations=z, deviations=deviations)


class _Mended(Lattice):
    """The lattice engine on the whole grid with 0 in the holes, corrected for the stencils that touch a hole.

    An innovation is NaN where float64 is not precise enough for that correction.
    """

    def __init__(self, x: Floats, data: Data, holes: Perforation, m: int) -> None:
        grid = Grid(holes.shape, tuple((np.ptp(x, axis=0) / np.subtract(holes.shape, 1)).tolist()))
        filled, self.missing = np.zeros((grid.size, data.series)), np.ones(grid.size, bool)
        filled[holes.places], self.missing[holes.places] = data.values(len(x), FLOAT64), False
        super().__init__(grid, ByPoint(filled), m)
        self.base = _Present(x, data, holes.places)
        self._touched = {
            grid: self._touching(coarser, grid) for coarser, grid in itertools.pairwise(self.levels)
        }

    def _touching(self, coarser: Grid, grid: Grid) -> tuple[Floats, dict[int, Ints]]:
        """The level's buffer with 1 in the holes, and by stencil the new points that have a hole in it."""
        from gpstudy.engines import stencil_loops

        buffer, nothing = self._buffer(grid), np.empty(0)
        level, counts = buffer.choices[0], np.zeros(buffer.length)
        marks = buffer.spread(self.missing[: grid.size, None], FLOAT64)
        layout = level.runs, level.starts, level.shifts
        stencil_loops.apply(layout, 1, np.ones(len(level.shifts)), nothing, marks, nothing, counts)
        new = np.flatnonzero(
            (counts[buffer.slots] > 0)[coarser.size :] & ~self.missing[coarser.size : grid.size]
        )
        stencils = np.repeat(level.runs[:, 2], level.runs[:, 1])[new]
        order = np.argsort(stencils, kind="stable")
        kinds, starts = np.unique(stencils[order], return_index=True)
        return marks, dict(zip(kinds.tolist(), np.split(coarser.size + new[order], starts)[1:], strict=True))

    def _extend(self, before: Whitening, grid: Grid, rows: Rows) -> Whitening:
        from gpstudy.engines import hole_loops

        found, (marks, touched) = super()._extend(before, grid, rows), self._touched[grid]
        assert found.innovations is not None
        if rows.arithmetic != FLOAT64:
            found.innovations[:] = np.nan
            return found
        y, (_, starts, shifts) = self._values[grid, FLOAT64].reshape(len(marks), -1), rows.layout
        for stencil, points in touched.items():
            hole_loops.mend(
                rows.precision(stencil),
                shifts[starts[stencil] : starts[stencil + 1]],
                points,
                self._buffer(grid).slots,
                marks,
                y,
                found.innovations,
                found.deviations,
            )
        return found


class Holes:
    """The engine for a grid with holes, which uses the corrected stencils where it can.

    It falls back on `Groups` for leave-one-out, for sizes that are not whole levels, and for kernels so smooth that
    the holes cannot be taken out in float64.
    """

    def __init__(self, x: Floats, data: Data, holes: Perforation, m: int) -> None:
        self.places, self.groups = holes.places, Groups(x, data, m)
        self.lattice = _Mended(x, data, holes, _UNPOOLED * m)

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        levels = {int(np.searchsorted(self.places, grid.size)): grid.size for grid in self.lattice.levels}
        coarse = [n for n in sizes if n < min(levels)]
        yield from Dense(self.groups.x, self.groups.data).whiten(kernel, coarse, leave_one_out)
        left = list(sizes[len(coarse) :])
        if left and not leave_one_out and set(left) <= set(levels):
            for found in self.lattice.whiten(kernel, [levels[n] for n in left], False):
                assert found.innovations is not None and found.deviations is not None
                places = self.places[: left[0]]
                z, deviations = found.innovations.take(places, axis=0), found.deviations[places]
                if not np.isfinite(data_fit := sum_of_squares(z)).all():
                    break
                log_det, gain = 2 * float(np.log(deviations).sum()), found.noise_gain * len(z) / found.n
                yield Whitening(left.pop(0), data_fit, log_det, gain, found.bits, None, None, z, deviations)
        if left:
            yield from self.groups.whiten(kernel, left, leave_one_out)
