import dense_posterior as oracle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy import Gaussian, IntegratedBrownian, Matern, Status, estimate_scale

X = 30 * np.random.default_rng(2).random(9)
Y = 100 * np.cos(X / 7)


@pytest.mark.parametrize("estimator", ["ml", "cv"])
@pytest.mark.parametrize(
    ("kernel", "exact"),
    [(Matern(1.5, 6.0), oracle.matern(1.5, 6.0)), (Gaussian(40.0), oracle.gaussian(40.0))],
)
def test_the_scale_is_the_root_of_the_mean_data_fit(kernel, exact, estimator):
    found = estimate_scale(X, Y, kernel, estimator, sizes=[9, 4])
    expected = [np.sqrt(oracle.terms(exact, X[:n], Y[:n], estimator)[0] / n) for n in (9, 4)]
    assert found["scale"].values == pytest.approx(expected, rel=1e-5)
    assert (found["status"] == Status.ok).all()


def test_a_kernel_that_is_not_radial_sees_the_points_as_given():
    # K(3, 3) = 27/3.
    assert estimate_scale([3.0], [6.0], IntegratedBrownian())["scale"].item() == pytest.approx(2.0)


def test_the_sparse_engine_gives_the_markov_closed_form():
    x, y = np.linspace(0, 1, 8193), np.random.default_rng(0).standard_normal(8193)
    rho = np.exp(-x[1] / 0.2)
    fit = y[0] ** 2 + ((y[1:] - rho * y[:-1]) ** 2).sum() / (1 - rho**2)
    assert estimate_scale(x, y, Matern(0.5, 0.2))["data_fit"].item() == pytest.approx(fit, rel=1e-7)


def test_zeros_are_degenerate_and_rounding_is_noticed():
    x = np.linspace(0, 1, 30)
    found = estimate_scale(x, np.c_[0 * x, np.sin(x)], Gaussian(1.0))
    assert found["status"].values.tolist() == [[Status.degenerate, Status.data_limited]]
    assert np.isnan(found["scale"][0, 0])


def test_an_unknown_estimator_is_refused():
    with pytest.raises(ValueError, match="estimator must be one of ml, cv"):
        estimate_scale(X, Y, Matern(1.5, 6.0), "ml_profiled")


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.floats(1e-6, 1e6), st.floats(1e-100, 1e100), st.permutations(range(9)))
def test_the_scale_follows_the_units_and_ignores_the_order(length, size, order):
    found = estimate_scale(length * X[order], size * Y[order], Matern(1.5, 6 * length))["scale"].item()
    assert found / size == pytest.approx(estimate_scale(X, Y, Matern(1.5, 6.0))["scale"].item(), rel=1e-6)
