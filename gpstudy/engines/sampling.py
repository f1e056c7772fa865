"""Sample paths y = W⁻¹ z, with z in sequence order, so that a longer path extends a shorter one.

The first points are sampled exactly, and later ones given more neighbours than an estimate uses. The method and
the precision at a point depend on its index alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from gpstudy.engines.choice import EXACT_RANGE, GRID_NEIGHBOURS, SCATTERED_NEIGHBOURS
from gpstudy.engines.factor import Factor, factorise_points, only
from gpstudy.engines.groups import Group, factorise_groups, generations
from gpstudy.engines.lattice import Buffer
from gpstudy.engines.torus import Spectral, sample_spectral
from gpstudy.model.data import Data, Stored
from gpstudy.model.grid import Grid, PeriodicGrid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats, parts
from gpstudy.numerics.double_double import DoubleDouble

_GENEROSITY = 1.5  # a path is drawn with this many times the neighbours that an estimate uses
_EXACT_STEPS = (64, 256, 1024, EXACT_RANGE)


class TooSmoothError(ArithmeticError):
    def __init__(self, kernel: Kernel, n: int) -> None:
        super().__init__(f"{kernel} is too smooth to sample at {n:,} points; lower nu0, lengthscale or max_n")


def points_needed(n: int, grid: Grid | None) -> int:
    """Return how many design points, and rows of z, are needed to draw a path of n points.

    That can be more than n, because a whole grid, or a whole step of `_EXACT_STEPS`, is drawn at once.
    """
    return grid.size if grid else next((step for step in _EXACT_STEPS if step >= n), n)


def paths_on(kernels: Sequence[Kernel], x: Floats, grid: Grid | None, z: Iterable[Floats], d: int) -> Data:
    """The paths of each kernel from its own z, side by side. The points may be embedded in more than d dimensions."""
    if not isinstance(grid, PeriodicGrid):
        paths = [sample_paths(kernel, x, grid, own, d) for kernel, own in zip(kernels, z, strict=True)]
        return Stored(np.concatenate(paths, axis=1))
    parts = []
    for kernel, own in zip(kernels, z, strict=True):
        if not (part := sample_spectral(kernel, grid, own)):
            raise TooSmoothError(kernel, grid.size)
        parts.append(part)
    return Spectral.side_by_side(parts)


def sample_paths(
    kernel: Kernel, x: Floats, grid: Grid | None, z: Floats, d: int | None = None
) -> DoubleDouble:
    """One path for each column of standard normal z, at `points_needed` points."""
    y, d = DoubleDouble(z.copy()), d or min(x.shape[1], max(SCATTERED_NEIGHBOURS))
    levels = grid.levels() if grid else []
    done = 0
    for n in [level.size for level in levels] or _EXACT_STEPS:
        if n > min(len(x), EXACT_RANGE):
            break
        factor = only(factorise_points(kernel, x, [n]))
        if factor is None:
            break
        _extend_exactly(y, factor, done)
        done = n
    if done < len(x) and done < _EXACT_STEPS[0]:
        raise TooSmoothError(kernel, len(x))
    if levels and d in GRID_NEIGHBOURS:
        for level in levels:
            if level.size > done:
                _extend_on_grid(y, kernel, Buffer(level, int(_GENEROSITY * GRID_NEIGHBOURS[d])))
    elif done < len(x):
        for groups in generations(x, done, int(_GENEROSITY * SCATTERED_NEIGHBOURS[d])):
            _extend_by_groups(y, kernel, x, groups)
    return y


def exact_paths(kernel: Kernel, x: Floats, z: Floats) -> DoubleDouble:
    """Draw paths from a single factorisation, at any number of points that the exact engine can take."""
    factor, y = only(factorise_points(kernel, x, [len(x)])), DoubleDouble(z.copy())
    if factor is None:
        raise TooSmoothError(kernel, len(x))
    _extend_exactly(y, factor, 0)
    return y


def _extend_exactly(y: DoubleDouble, factor: Factor, done: int) -> None:
    """Condition on the values as they were stored, so that their rounding leaves the path as smooth as before."""
    arithmetic, n = factor.arithmetic, len(factor)
    with arithmetic.working():
        z = arithmetic.array(y[:n])
        z = np.concatenate([arithmetic.solve(factor.lower, z)[:done], z[done:]])
        for i in range(done, n, 256):
            j = min(i + 256, n)
            rows = np.where(np.tri(j - i, j, i, dtype=bool), factor.lower[i:j, :j], 0.0)
            y[i:j] = DOUBLE_DOUBLE.array(arithmetic.product(arithmetic.array(rows), z[:j]))


def _extend_on_grid(y: DoubleDouble, kernel: Kernel, buffer: Buffer) -> None:
    from gpstudy.engines import stencil_loops

    grid, rows = buffer.grid, buffer.rows(kernel)
    if rows is None:
        raise TooSmoothError(kernel, grid.size)
    values = buffer.spread(rows.arithmetic.array(y[: grid.size]), rows.arithmetic)
    stencil_loops.solve(rows.layout, y.shape[1], *parts(rows.weights), *parts(values))
    done = grid.levels()[-2].size
    y[done : grid.size] = buffer.gather(values)[done:]


def _extend_by_groups(y: DoubleDouble, kernel: Kernel, x: Floats, groups: list[Group]) -> None:
    from gpstudy.engines import group_loops

    weights = DOUBLE_DOUBLE.zeros(sum(int(group.members.sum()) + len(group.members) for group in groups))
    entries, rows, listed, used = [], [], 0, 0
    for group, factor in factorise_groups(kernel, x, groups, [len(x)]):
        if factor is None:
            raise TooSmoothError(kernel, len(x))
        with factor.arithmetic.working():
            w = factor.rows(group.members).T[np.arange(len(factor)) <= group.members[:, None]]
            w = DOUBLE_DOUBLE.array(w)
        weights.hi[used : used + len(w)] = w.hi
        if w.lo.any():  # pages that are never written take no memory
            weights.lo[used : used + len(w)] = w.lo
        starts = used + np.cumsum(group.members + 1) - group.members - 1
        rows.append(np.column_stack([np.full_like(starts, listed), listed + group.members, starts]))
        entries.append(group.points)
        listed, used = listed + len(factor), used + len(w)
    points, table = np.concatenate(entries), np.concatenate(rows)
    group_loops.solve(points, table[np.argsort(points[table[:, 1]])], *parts(weights), *parts(y))
