"""The torus's engine against dense algebra in mpmath, and its paths against the kernel."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.engines.choice import Method, Sample, choose
from gpstudy.engines.spectrum import _by_transform, spectrum
from gpstudy.engines.torus import Circulant, sample_spectral
from gpstudy.estimators.objectives import evaluate
from gpstudy.model.data import Evaluated, Stored
from gpstudy.model.kernels import Cauchy
from gpstudy.model.matern import Matern
from gpstudy.model.regions import Torus
from gpstudy.model.smooth_truths import Bump
from gpstudy.model.wendland import Wendland
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, LADDER, rounded
from gpstudy.numerics.hartley import hartley


def lattice(side, d):
    return Torus(d).lattice().grid(side**d, d)


def terms(grid, data, kernel, method=None):
    d, n = len(grid.shape), grid.size
    sample = Sample(Torus(d).embed(grid.points()), data, grid)
    return evaluate(sample, method or choose(n, d, grid), kernel, [n], cv=True)[n]


@pytest.mark.parametrize("arithmetic", LADDER[:3])
@pytest.mark.parametrize(("side", "d"), [(2, 2), (16, 1), (4, 3)])
def test_the_transform_is_its_definition(arithmetic, side, d):
    y = np.random.default_rng(0).standard_normal((side,) * d + (3,))
    angles = 2 * np.pi * np.outer(range(side), range(side)) / side
    expected = y
    for axis in range(d):
        expected = np.moveaxis(np.tensordot(np.cos(angles) + np.sin(angles), expected, (1, axis)), 0, axis)
    once = hartley(arithmetic.array(y), d, arithmetic)
    assert rounded(once) == pytest.approx(expected, abs=1e-12)
    with arithmetic.working():
        assert abs(rounded(hartley(once, d, arithmetic) / side**d - y)).max() < 30 * arithmetic.eps


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(0.1, 12), st.floats(0.02, 3), st.sampled_from([(1, 1), (2, 2), (64, 1), (16, 2), (4, 3)]))
def test_the_matern_spectrum_is_the_transform_of_the_kernel(nu, lengthscale, shape):
    kernel = Matern(nu, lengthscale)
    assert spectrum(kernel, *shape).whole() == pytest.approx(
        _by_transform(kernel, *shape, LADDER[3]), rel=1e-10, abs=0
    )


def test_the_interpolated_spectrum_of_a_long_line():
    kernel = Matern(1.3, 0.2)
    expected = _by_transform(kernel, 2**15, 1, DOUBLE_DOUBLE)
    assert abs(spectrum(kernel, 2**15, 1).whole() / expected - 1).max() < 1e-10


@pytest.mark.parametrize("kernel", [Matern(1.2, 0.3), Wendland(1.7, 0.4, 4), Cauchy(0.2)])
@pytest.mark.parametrize(("side", "d"), [(16, 1), (8, 2)])
def test_ml_and_cv_agree_with_the_dense_engine(kernel, side, d):
    grid = lattice(side, d)
    data = Stored(np.random.default_rng(1).standard_normal((grid.size, 2)))
    fast, dense = terms(grid, data, kernel), terms(grid, data, kernel, Method(False, 0))
    assert fast.data_fit == pytest.approx(dense.data_fit, rel=1e-8)
    assert fast.log_det == pytest.approx(dense.log_det, rel=1e-8)
    coarser = terms(grid.levels()[-2], data, kernel, Method(False, 0))
    added = Circulant(grid, data).added_fit(kernel, grid.size)
    assert added == pytest.approx(dense.data_fit[0] - coarser.data_fit[0], rel=1e-8)


def test_smooth_data_are_transformed_in_more_than_float64():
    """A single wave, whose data fit is n/2 over one eigenvalue. In float64 its rounding would outweigh it."""
    grid, kernel = lattice(256, 1), Matern(10.5, 0.2)
    with mpmath.workdps(40):
        two_pi = float(2 * mpmath.pi), float(2 * mpmath.pi - float(2 * mpmath.pi))
    wave = Evaluated([lambda x, a: np.cos((a.array(two_pi[:1]) + two_pi[1]) * x[:, 0])], grid.points())
    expected = 128 / _by_transform(kernel, 256, 1, LADDER[2])[1]
    found = terms(grid, wave, kernel)
    assert found.bits > 53 and found.data_fit[0] == pytest.approx(expected, rel=1e-6)
    assert terms(grid, Stored(wave.values(256, FLOAT64)), kernel).data_fit[0] > 2 * expected


def test_the_sparse_engine_approaches_it():
    grid, kernel = lattice(32, 2), Matern(1.0, 0.2)
    data = Evaluated([Bump().function(2, 1.0, None)], grid.points())
    exact, sparse = terms(grid, data, kernel), terms(grid, data, kernel, Method(False, 100))
    assert sparse.log_det == pytest.approx(exact.log_det, rel=1e-4)


@pytest.mark.parametrize(("side", "d"), [(16, 1), (8, 2), (4, 3)])
def test_paths_have_the_kernel_as_their_covariance(side, d):
    grid, kernel = lattice(side, d), Matern(1.5, 0.4)
    root = sample_spectral(kernel, grid, np.eye(grid.size)).values(grid.size, FLOAT64)
    x = Torus(d).embed(grid.points())
    assert root @ root.T == pytest.approx(kernel.matrix(x, x), abs=1e-12)


def test_a_longer_path_extends_a_shorter_one_and_its_values_keep_its_smoothness():
    z, kernel = np.random.default_rng(2).standard_normal((4096, 2)), Matern(6, 0.2)
    short, long = (sample_spectral(kernel, lattice(n, 1), z[:n]) for n in (64, 4096))
    assert long.values(64, FLOAT64) == pytest.approx(short.values(64, FLOAT64), abs=1e-13)
    for data in (long, Stored(long.values(4096, DOUBLE_DOUBLE))):
        assert terms(lattice(4096, 1), data, kernel).data_fit[0] == pytest.approx(
            (z**2).sum(axis=0), rel=1e-6
        )
