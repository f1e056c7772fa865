"""The data that the benchmarks share."""

import numpy as np

from gpstudy.engines.sampling import points_needed, sample_paths
from gpstudy.model.designs import DESIGNS
from gpstudy.model.grid import Grid
from gpstudy.model.matern import Matern

NU0, LENGTHSCALE, BOUNDS = 1.3, 0.2, (0.5, 3.0)
Data = tuple[np.ndarray, np.ndarray]


def _paths(x: np.ndarray, grid: Grid | None, series: int) -> np.ndarray:
    z = np.random.default_rng(1).standard_normal((len(x), series))
    return sample_paths(Matern(NU0, LENGTHSCALE), x, grid, z).hi


def scattered(n: int, d: int = 2, series: int = 1, design: str = "random") -> Data:
    """Points and sample paths, of shape (n, series)."""
    x = DESIGNS[design].points(points_needed(n, None), d, np.random.default_rng(0))
    return x[:n], _paths(x, None, series)[:n]


def square(side: int, d: int) -> Grid:
    """The spacing has a short mantissa, so that the points lie exactly on the grid."""
    return Grid((side,) * d, (round(2**24 / (side + 1)) / 2**24,) * d)


def lattice(side: int, d: int = 2, series: int = 1) -> Data:
    grid = square(side, d)
    return grid.points(), _paths(grid.points(), grid, series)
