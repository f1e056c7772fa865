"""Put points that came in any order into the sequence order that the engines need.

Points move only between two successive sizes, so for each requested size n the first n points stay the same set.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.choice import EngineName, choose
from gpstudy.model.designs import farthest_first
from gpstudy.model.grid import Grid
from gpstudy.numerics.arithmetic import Floats, Ints

_LARGEST_BASE = 1024  # the coarsest level of a grid is factorised whole
_LEAST_FILL = 0.25  # of a grid with holes
_LARGEST_ASPECT = 4.0  # of a grid's cells; beyond it, coarse to fine is no longer farthest first


@dataclass(frozen=True)
class Arrangement:
    """The order in which to take the caller's rows, and the complete grid that they form, if they form one."""

    order: Ints
    grid: Grid | None = None
    displacement: float = 0.0  # how far, at most, rounded coordinates lie from the grid's

    def displacement_noise(self, y: Floats) -> Floats | float:
        """The variance, per series, of the errors that moving the points onto the grid puts into values y."""
        if not (self.grid and self.displacement):
            return 0.0
        natural = np.empty((*self.grid.shape, y.shape[1]))
        natural[tuple(self.grid.indices().T - 1)] = y
        slopes = (
            np.diff(natural, axis=k).reshape(-1, y.shape[1]) / h for k, h in enumerate(self.grid.spacing)
        )
        return self.displacement**2 / 12 * sum((slope**2).mean(axis=0) for slope in slopes)


def grid_steps(x: Floats) -> list[Ints] | None:
    """Return the points' integer indices along each axis of a regular grid that is near them.

    The result is None if the points would fill too little of that grid, or if one coordinate is constant.
    """
    steps, cells = [], 1.0
    for column in x.T:
        axis, inverse = np.unique(column, return_inverse=True)
        if len(axis) < 2:
            return None
        gaps = np.diff(axis)
        multiples = np.round(gaps / gaps[gaps < 1.5 * gaps.min()].mean())
        if (cells := cells * (multiples.sum() + 1)) * _LEAST_FILL > len(x):
            return None
        steps.append(np.append(0, multiples.cumsum()).astype(np.int64)[inverse])
    return steps


def suits_stencils(grid: Grid) -> bool:
    return grid.levels()[0].size <= _LARGEST_BASE and max(grid.spacing) <= _LARGEST_ASPECT * min(grid.spacing)


def _as_grid(x: Floats, sizes: Sequence[int]) -> Arrangement | None:
    axes = [np.unique(column) for column in x.T]
    shape = tuple(map(len, axes))
    if math.prod(shape) != len(x) or min(shape) < 2:
        return None
    displacement = 0.0
    for axis in axes:
        if np.ptp(np.diff(axis)) > 0:
            slack = 4 * np.spacing(abs(axis).max())
            if abs(axis - np.linspace(axis[0], axis[-1], len(axis))).max() > min(
                slack, 1e-6 * np.diff(axis).min()
            ):
                return None
            displacement = max(displacement, slack / 4)
    grid = Grid(shape, tuple(float(np.ptp(axis) / (len(axis) - 1)) for axis in axes))
    levels = [level.size for level in grid.levels()]
    if not suits_stencils(grid):
        return None
    row = np.full(shape, -1)
    row[tuple(map(np.searchsorted, axes, x.T))] = np.arange(len(x))
    order = row[tuple(grid.indices().T - 1)]
    if order.min() >= 0 and all(n in levels and order[:n].max() < n for n in sizes):
        return Arrangement(order, grid, displacement)
    return None


def arrange(
    x: Floats, sizes: Sequence[int], engine: EngineName = "auto", isotropic: bool = True
) -> Arrangement:
    """Order the distinct points x for the engine that will serve them.

    A complete grid goes from coarse to fine. Other points go farthest first if the sparse engine will run, and are
    otherwise sorted by their coordinates.
    """
    n, d = x.shape
    found = _as_grid(x, sizes) if isotropic else None
    if found:
        method = choose(n, d, found.grid, engine)
        # The exact engine keeps to the coordinates as given, down to their last bit.
        if method.on_grid and (method.neighbours or not found.displacement):
            return found
    order, sparse = np.arange(n), choose(n, d, None, engine).neighbours > 0
    for start, stop in zip([0, *sizes], sizes, strict=False):
        rows = start + np.lexsort(x[start:stop].T)
        order[start:stop] = rows[farthest_first(x[rows], x[:start], len(rows))] if sparse else rows
    return Arrangement(order)
