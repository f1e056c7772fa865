"""Fill distance and separation radius of points in the unit cube (Karvonen 2023, section 3.2)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np
import scipy

from gpstudy.model.grid import Grid, PeriodicGrid
from gpstudy.numerics.arithmetic import Floats

_BEAM = 2048


def corners(d: int) -> Floats:
    return np.array(list(itertools.product((0.0, 1.0), repeat=d)))


def separation_radius(x: Floats) -> float:
    return float(scipy.spatial.KDTree(x).query(x, k=[2])[0].min() / 2)


def fill_distance(x: Floats) -> float:
    """Exact for d = 1. Otherwise the best of a search that keeps halving the emptiest of about 2n cells."""
    n, d = x.shape
    if d == 1:
        line = np.sort(x[:, 0])
        return float(max(line[0], 1 - line[-1], np.diff(line).max(initial=0) / 2))
    tree = scipy.spatial.KDTree(x)
    side = math.ceil(max(2 * n, _BEAM) ** (1 / d))
    centres = (np.indices((side,) * d).reshape(d, -1).T + 0.5) / side
    return max(
        float(tree.query(corners(d))[0].max()), largest_gap(lambda at: tree.query(at)[0], centres, 0.5 / side)
    )


def largest_gap(
    gaps_at: Callable[[Floats], Floats],
    centres: Floats,
    reach: float,
    into_domain: Callable[[Floats], Floats] = lambda x: x,
) -> float:
    """Move the emptiest of the centres both ways along each axis in turn, by ½, ¼, … of `reach`."""
    best, d = 0.0, centres.shape[1]
    for halving in range(12 * d):
        gaps = gaps_at(centres)
        best = max(best, gaps.max(initial=0))
        kept = centres[np.argpartition(-gaps, _BEAM)[:_BEAM]] if len(gaps) > _BEAM else centres
        step = np.eye(d)[halving % d] * 2.0 ** -(halving // d + 1) * reach
        centres = into_domain(np.concatenate([kept - step, kept + step]))
    return float(best)


def grid_geometry(grid: Grid) -> tuple[float, float]:
    """Fill distance and separation radius of a complete level of the dyadic grid.

    In the cube the corners are emptiest. On the torus the cells' centres are, and distances are chords.
    """
    if isinstance(grid, PeriodicGrid):
        half, whole = np.sin(np.pi * grid.spacing[0] * np.array([0.5, 1])) / np.pi
        return math.sqrt(len(grid.shape)) * half, whole / 2
    return math.hypot(*grid.spacing), min(grid.spacing) / 2
