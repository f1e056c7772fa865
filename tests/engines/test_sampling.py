"""Sample paths against the kernel itself, with no estimator in between."""

import mpmath as mp
import numpy as np
import pytest
from definitions import matern
from scipy.spatial import KDTree

from gpstudy import Matern
from gpstudy.engines.sampling import TooSmoothError, points_needed, sample_paths
from gpstudy.model.designs import DESIGNS


def paths(design, n, d, nu, series=1, lengthscale=0.2):
    grid = DESIGNS[design].grid(n, d)
    x = DESIGNS[design].points(points_needed(n, grid), d, np.random.default_rng(0))
    z = np.column_stack([np.random.default_rng(s).standard_normal(len(x)) for s in range(series)])
    return x[:n], sample_paths(Matern(nu, lengthscale), x, grid, z)[:n]


def test_the_exact_sampler_has_the_kernel_as_its_covariance():
    grid = DESIGNS["dyadic"].grid(49, 2)
    x = grid.points()
    root = sample_paths(Matern(1.5, 0.4), x, grid, np.eye(49)).hi
    t = np.sqrt(3) * np.linalg.norm(x[:, None] - x, axis=2) / 0.4
    np.testing.assert_allclose(root @ root.T, (1 + t) * np.exp(-t), atol=1e-13)


@pytest.mark.parametrize(
    ("d", "side", "nu"), [(1, 2**20 - 1, 0.6), (1, 2**16 - 1, 3.4), (2, 255, 1.3), (3, 31, 0.8)]
)
def test_fine_scale_differences_have_the_kernels_variance(d, side, nu):
    x, y = paths("dyadic", side**d, d, nu)
    natural = y[np.lexsort(x.T), 0].reshape((side,) * d)
    order, weights = int(nu) + 2, np.array([1])
    for _ in range(order):
        natural, weights = natural[1:] - natural[:-1], np.convolve(weights, [1, -1])
    with mp.workprec(300):
        lags = enumerate(np.correlate(weights, weights, "full").tolist(), -order)
        expected = float(sum(c * matern(nu, 0.2, mp.mpf(abs(k)) / (side + 1)) for k, c in lags))
    assert (natural.hi**2).mean() / expected == pytest.approx(1, abs=10 / side ** (d / 2))


def test_scattered_paths_beyond_the_exact_range_have_the_kernels_variogram():
    x, y = paths("kronecker", 9000, 2, 0.5, series=4)
    gaps, nearest = KDTree(x).query(x[4096:], k=[2])
    ratio = (y.hi[4096:] - y.hi[nearest[:, 0]]) ** 2 / (-2 * np.expm1(-gaps / 0.2))
    assert ratio.mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("design", "d", "short", "long"), [("dyadic", 2, 225, 16129), ("halton", 1, 4500, 6000)]
)
def test_a_longer_path_extends_a_shorter_one(design, d, short, long):
    first, second = paths(design, short, d, 0.9)[1], paths(design, long, d, 0.9, series=2)[1]
    np.testing.assert_allclose(second.hi[:short, 0], first.hi[:, 0], atol=1e-11, rtol=0)


def test_a_path_too_smooth_to_store_is_refused():
    with pytest.raises(TooSmoothError, match="lower nu0"):
        paths("dyadic", 255, 1, 300.0, lengthscale=1e3)
