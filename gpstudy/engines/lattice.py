"""The sparse engine on a grid: exact on the coarsest levels, then one pass of shared stencils per level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gpstudy.engines.base import ByPoint, Engine, Whitening, sum_of_squares
from gpstudy.engines.folded import Folded
from gpstudy.engines.stencils import Level, Rows
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Floats, Numbers, parts


class Buffer:
    """One level's stencils, and the slot that each point of the sequence has in the flat array that they read."""

    def __init__(self, grid: Grid, m: int) -> None:
        # On a line, a rough kernel leaves a little weight on distant points, and it adds up for smooth data.
        # Kernels that need more than float64 are smooth enough to screen them off.
        self.choices = [Level(grid, m, far) for far in ([True, False] if len(grid.shape) == 1 else [False])]
        self.grid, self.length = grid, self.choices[0].length
        self.slots = np.concatenate(
            [self.choices[0].slots(np.ix_(*axes)).ravel() for axes in grid.products()]
        )

    def rows(self, kernel: Kernel, cheapest: int = 0) -> Rows | None:
        """Solve the stencils of the first of `choices` for which the precision suffices, or return None."""
        return next(filter(None, (level.rows(kernel, cheapest) for level in self.choices)), None)

    def spread(self, values: Numbers, arithmetic: Arithmetic) -> Numbers:
        """A flat buffer that holds the first rows of the sequence, and zero elsewhere."""
        buffer = arithmetic.zeros(self.length, values.shape[1])
        buffer[self.slots[: len(values)]] = values
        return buffer.reshape(-1)

    def gather(self, buffer: Numbers) -> Numbers:
        """Undo `spread`: return a buffer's values in sequence order."""
        return buffer.reshape(self.length, -1).take(self.slots, axis=0)

    def add_transposed(self, total: Floats, rows: Rows, power: int, z: Floats) -> Floats:
        from gpstudy.engines import stencil_loops

        buffer = self.spread(total, FLOAT64)
        stencil_loops.add_transposed(rows.layout, total.shape[1], rows.weights.hi**power, z, buffer)
        return self.gather(buffer)


class Lattice:
    def __init__(self, grid: Grid, data: Data, m: int) -> None:
        self.data, self.m, self.levels = data, m, grid.levels()
        exact = max(4, 2 ** len(grid.shape)) * m  # its folded blocks are then about as large as one stencil
        while len(self.levels) > 1 and self.levels[1].size <= exact:
            del self.levels[0]
        self.base: Engine = Folded(self.levels[0], data)
        self._buffers: dict[Grid, Buffer] = {}
        self._values: dict[tuple[Grid, Arithmetic], Numbers] = {}

    def _buffer(self, grid: Grid) -> Buffer:
        if grid not in self._buffers:
            self._buffers[grid] = Buffer(grid, self.m)
        return self._buffers[grid]

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        base, last = self.levels[0].size, None
        for last in self.base.whiten(kernel, sorted({min(n, base) for n in sizes}), leave_one_out):
            if last.n in sizes:
                yield last
        if last is None or last.n < base:
            return
        cheapest = 0
        for grid in self.levels[1:]:
            if grid.size > max(sizes):
                return
            rows = self._buffer(grid).rows(kernel, cheapest)
            if rows is None:
                return
            last, cheapest = self._extend(last, grid, rows), rows.bits
            if last.n in sizes:
                yield last

    def _extend(self, before: Whitening, grid: Grid, rows: Rows) -> Whitening:
        from gpstudy.engines import stencil_loops

        buffer, series = self._buffers[grid], self.data.series
        if (grid, rows.arithmetic) not in self._values:
            y = self.data.values(grid.size, rows.arithmetic)
            self._values[grid, rows.arithmetic] = buffer.spread(y, rows.arithmetic)
        z = np.zeros(buffer.length * series)
        stencil_loops.apply(
            rows.layout, series, *parts(rows.weights), *parts(self._values[grid, rows.arithmetic]), z
        )
        weights = precisions = None
        if before.weights is not None and before.precisions is not None:
            weights = buffer.add_transposed(before.weights, rows, 1, z)
            precisions = buffer.add_transposed(before.precisions[:, None], rows, 2, np.ones(buffer.length))[
                :, 0
            ]
        innovations = deviations = None
        if isinstance(self.data, ByPoint) and before.innovations is not None:
            # The runs list the level's new points in sequence order.
            _, lengths, stencils = rows.layout[0].T
            new = z.reshape(-1, series).take(buffer.slots[before.n :], axis=0)
            innovations = np.concatenate([before.innovations, new])
            deviations = np.append(before.deviations, np.repeat(rows.deviations[stencils], lengths))  # type: ignore[arg-type]
        return Whitening(
            grid.size,
            before.data_fit + sum_of_squares(z.reshape(-1, series)),
            before.log_det + rows.log_det,
            before.noise_gain + rows.noise_gain,
            max(before.bits, rows.bits),
            weights,
            precisions,
            innovations,
            deviations,
        )
