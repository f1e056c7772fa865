"""The sparse engine on a grid with holes: shared stencils where they are whole, and groups around the holes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpstudy.engines.arrange import grid_steps, suits_stencils
from gpstudy.engines.base import ByPoint, Engine, Whitening, sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.groups import Groups
from gpstudy.engines.lattice import Lattice
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import FLOAT64, Floats, Ints

_FEWEST = 10_000  # points, below which stencils cost more than groups
_LEAST_WHOLE = 0.3  # of the points, for the stencils to be worth their pass
_UNPOOLED = 2  # neighbours in a stencil, for each of a point that pools them with others


@dataclass(frozen=True)
class Perforation:
    shape: tuple[int, ...]
    order: Ints  # of the points, as in the whole grid's sequence
    places: Ints  # in that sequence, ascending


def perforation(x: Floats) -> Perforation | None:
    """Where many distinct points lie exactly on a regular grid, and leave holes in it."""
    steps = grid_steps(x) if len(x) >= _FEWEST and x.shape[1] in (2, 3) else None
    if steps is None:
        return None
    indices = np.column_stack(steps)
    spacing = np.ptp(x, axis=0) / indices.max(axis=0)
    grid = Grid(tuple((indices.max(axis=0) + 1).tolist()), tuple(spacing.tolist()))
    if grid.size == len(x) or not suits_stencils(grid) or (x - x.min(axis=0) != indices * spacing).any():
        return None
    rows = np.full(grid.shape, -1)
    rows[tuple(steps)] = np.arange(len(x))
    rows = rows[tuple(grid.indices().T - 1)]
    places = np.flatnonzero(rows >= 0)
    return Perforation(grid.shape, rows[places], places) if len(places) == len(x) else None


@dataclass
class Perforated(Sample):
    """Points in the order of their `holes`. Its data are wanted by point."""

    holes: Perforation = field(kw_only=True)

    def _build(self, method: Method) -> Engine:
        return (
            Holes(self.x, self.data, self.holes, method.neighbours)
            if method.neighbours
            else super()._build(method)
        )


class Holes:
    def __init__(self, x: Floats, data: Data, holes: Perforation, m: int) -> None:
        self.x, self.data, self.m = x, data, m
        grid = Grid(holes.shape, tuple((np.ptp(x, axis=0) / np.subtract(holes.shape, 1)).tolist()))
        filled, missing = np.zeros((grid.size, data.series)), np.ones(grid.size, bool)
        filled[holes.places], missing[holes.places] = data.values(len(x), FLOAT64), False
        self.lattice, self.size = Lattice(grid, ByPoint(filled), _UNPOOLED * m), grid.size
        touched = self.lattice.touching(missing)[holes.places]
        self.around = Groups(x, data, m, touched)
        touched[: self.around.grouped] = True
        self.whole = np.flatnonzero(~touched)
        self.places = holes.places[self.whole]

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.x, self.data, self.m)

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        n = len(self.x)
        if leave_one_out or list(sizes) != [n] or len(self.whole) < _LEAST_WHOLE * n:
            yield from self.groups.whiten(kernel, sizes, leave_one_out)
            return
        shared = next(self.lattice.whiten(kernel, [self.size], False), None)
        own = shared and next(self.around.whiten(kernel, sizes, False), None)
        if not (shared and own):
            return
        z, deviations = own.innovations, own.deviations
        assert not (
            z is None or deviations is None or shared.innovations is None or shared.deviations is None
        )
        z[self.whole] = shared.innovations.take(self.places, axis=0)
        deviations[self.whole] = shared.deviations[self.places]
        yield Whitening(
            n,
            sum_of_squares(z),
            2 * float(np.log(deviations).sum()),
            own.noise_gain + shared.noise_gain * len(self.whole) / self.size,
            max(own.bits, shared.bits),
            innovations=z,
            deviations=deviations,
        )
