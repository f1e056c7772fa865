"""Fill distance and separation radius of points in the unit cube (Karvonen 2023, section 3.2)."""

from __future__ import annotations

import itertools
import math

import numpy as np
import scipy

from gpstudy.model.grid import Grid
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
    best = tree.query(corners(d))[0].max()
    for halving in range(12 * d):
        gaps = tree.query(centres)[0]
        best = max(best, gaps.max())
        kept = centres[np.argpartition(-gaps, min(_BEAM, len(gaps) - 1))[:_BEAM]]
        step = np.eye(d)[halving % d] * 2.0 ** -(halving // d + 2) / side
        centres = np.concatenate([kept - step, kept + step])
    return float(best)


def grid_geometry(grid: Grid) -> tuple[float, float]:
    """Fill distance and separation radius of a complete level of the dyadic grid, whose corners are emptiest."""
    return math.hypot(*grid.spacing), min(grid.spacing) / 2
