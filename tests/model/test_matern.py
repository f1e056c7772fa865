import math
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from definitions import exactly, matern
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy import Gaussian, Matern
from gpstudy.model import matern_table
from gpstudy.model.kernels import squared_distances
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, LADDER, rounded

GPBOOST_CASE = Path(__file__).parents[3] / "shared/data/gpboost_case_inputs.csv"


@pytest.mark.parametrize("nu", [0.05, 0.5, 1, 2 - 1e-9, 2 + 1e-9, 2.5 + 1e-9, 3, 4.4, 30.3])
def test_every_arithmetic_matches_mpmath_to_its_own_precision(nu):
    squares = np.array([0, 1e-40, 3e-13, 1e-6, 0.0123, 0.25, 1.7, 60])
    with mp.workprec(260):
        expected = np.array([matern(nu, 0.3, mp.sqrt(s)) for s in squares])
        for arithmetic in LADDER[:3]:
            with arithmetic.working():
                values = Matern(nu, 0.3).correlation(arithmetic.array(squares), arithmetic)
            assert abs(exactly(values) - expected).max() < 3 * arithmetic.eps


@pytest.mark.parametrize("nu", [0.15, 1, 2, 2.7, 40])
def test_arb_keeps_its_precision_at_the_distances_of_deep_levels(nu):
    squares, arithmetic = 2.0 ** -np.array([0, 7, 36, 37, 70, 140, 300, 600]), LADDER[4]
    with mp.workprec(arithmetic.bits + 60), arithmetic.working():
        expected = np.array([matern(nu, 0.3, mp.sqrt(s)) for s in squares])
        values = Matern(nu, 0.3).correlation(arithmetic.array(squares), arithmetic)
        assert abs(exactly(values) - expected).max() < 3 * arithmetic.eps


@pytest.mark.parametrize(
    ("nu", "t", "bessel"),
    [
        (2.25, 2.0**-30, "5.62397392719283271332307799146649700e20"),
        (5.5, 3217 / 1024, "1.30623288775012596319554857587765180"),
        (10, 10, "0.00161425530039067002345725193091329085"),
        (100, 5, "7.03986019306167654653386616796116726e115"),
    ],
)
def test_published_bessel_values(nu, t, bessel):
    """From the tests of Boost.Math."""
    with mp.workprec(200):
        expected = 2 ** (1 - mp.mpf(nu)) / mp.gamma(nu) * mp.mpf(t) ** nu * mp.mpf(bessel)
        value = Matern(nu, 1.0).correlation(DOUBLE_DOUBLE.array([t]) ** 2 / (2.0 * nu), DOUBLE_DOUBLE)
        assert abs(exactly(value)[0] - expected) < 1e-30


@pytest.mark.skipif(not GPBOOST_CASE.exists(), reason="the public data sets are absent")
@pytest.mark.parametrize(("nu", "expected"), [(0.5, 124.2549533), (1.5, 141.3502172), (2.5, 158.1111626)])
def test_published_likelihoods(nu, expected):
    """From the tests of GPBoost, whose model has noise."""
    table = np.loadtxt(GPBOOST_CASE, delimiter=",", skiprows=1)
    k, y = 1.6 * Matern(nu, 0.2).matrix(table[:, :2], table[:, :2]) + 0.1 * np.eye(100), table[:, 2]
    found = (y @ np.linalg.solve(k, y) + np.linalg.slogdet(k)[1] + 100 * math.log(2 * math.pi)) / 2
    assert found == pytest.approx(expected, abs=1e-6)


def test_closed_forms():
    assert Matern(0.5, 1.0)(1.0) == pytest.approx(math.exp(-1), abs=3e-16)
    r = np.linspace(0, 9, 20_001)
    t = math.sqrt(3) * r / 0.7
    np.testing.assert_allclose(Matern(1.5, 0.7)(r), (1 + t) * np.exp(-t), atol=1e-15, rtol=0)


@pytest.mark.parametrize(
    ("nu", "r"), [(100, 0.001), (200, 1.0), (1024, 2.0), (1025, 2.0), (1e7, 1.0), (math.inf, 1)]
)
def test_large_orders_approach_the_gaussian_kernel(nu, r):
    assert abs(Matern(nu, 1.0)(r) - math.exp(-(r**2) / 2)) <= 0.3 / nu + 1e-16


@pytest.mark.parametrize("nu", [2, 2.5, 1024])
def test_continuous_in_the_order_and_across_pieces(nu):
    r = np.sqrt(np.arange(1, 64) / 16)  # the ends of the table's pieces
    for other in (Matern(nu - 1e-9, 1.0)(r), Matern(nu + 1e-9, 1.0)(r)):
        np.testing.assert_allclose(other, Matern(nu, 1.0)(r), atol=1e-10, rtol=0)
    np.testing.assert_allclose(
        Matern(nu, 1.0)(r * (1 - 3e-16)), Matern(nu, 1.0)(r * (1 + 3e-16)), atol=1e-15, rtol=0
    )


def test_close_points_far_from_the_origin_keep_their_distance():
    x = np.array([[1000.0, 1000.0], [1000 + 1e-8, 1000.0]])
    assert math.sqrt(squared_distances(x, x)[1, 0]) == x[1, 0] - 1000
    assert 1 - Matern(0.5, 1.0).gram(x)[1, 0] == pytest.approx(1e-8, rel=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    nu=st.floats(0.1, 50), lengthscale=st.floats(0.01, 100), n=st.sampled_from([5, 80]), d=st.integers(1, 4)
)
def test_all_routes_to_a_kernel_matrix_agree_and_are_positive(nu, lengthscale, n, d):
    x, kernel = np.random.default_rng(n).random((n, d)), Matern(nu, lengthscale)
    x[1] = x[0] + 1e-14
    full = kernel.matrix(x, x)
    for arithmetic in LADDER[:2]:
        np.testing.assert_allclose(
            np.tril(rounded(kernel.gram(x, arithmetic))), np.tril(full), atol=2e-15, rtol=0
        )
    assert np.linalg.eigvalsh(full).min() > -1e-13


def test_the_gaussian_kernel_is_the_limit_in_every_arithmetic():
    x = np.array([[0.0], [0.5]])
    for arithmetic in LADDER[:3]:
        assert rounded(Gaussian(0.5).gram(x, arithmetic))[1, 0] == pytest.approx(math.exp(-0.5), abs=2e-16)


def test_numpy_and_numba_give_the_same_bits(monkeypatch):
    x, kernel, found = np.random.default_rng(0).random((150, 3)) ** 9 * 30, Matern(1.37, 0.2), []
    for numpy in (True, False):
        monkeypatch.setattr(matern_table, "_suits_numpy", lambda *_, numpy=numpy: numpy)
        found += [np.tril(kernel.gram(x)), np.tril(kernel.matrix(x, x))]
    assert all(np.array_equal(matrix, found[0]) for matrix in found)
