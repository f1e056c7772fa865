"""Identities of Karvonen 2023, section 2, each between two parts of the package and against mpmath."""

import dense_posterior as oracle
import numpy as np
import pytest

from gpstudy import Matern, estimate_scale, predict
from gpstudy.engines.dense import Dense
from gpstudy.model.data import Stored

X = np.random.default_rng(3).random((12, 2))
Y = np.cos(4 * X[:, 0]) + X[:, 1]
KERNEL, EXACT = Matern(2.5, 0.7), oracle.matern(2.5, 0.7)


@pytest.fixture(scope="module")
def innovations():
    """The error and the variance at each point, given those before it."""
    steps = [predict(X[:i], Y[:i], X[i : i + 1], KERNEL) for i in range(1, len(X))]
    means = np.array([0.0, *(step["mean"].item() for step in steps)])
    return Y - means, np.array([1.0, *(step["variance"].item() for step in steps)])


def test_lemma_2_1_the_determinant_is_the_product_of_the_conditional_variances(innovations):
    (whitening,) = Dense(X, Stored(Y[:, None])).whiten(KERNEL, [len(X)], False)
    expected = pytest.approx(oracle.terms(EXACT, X, Y, "ml")[1], rel=1e-9)
    assert np.log(innovations[1]).sum() == expected
    assert whitening.log_det == expected


def test_eq_2_10_the_data_fit_is_the_sum_of_the_squared_innovations(innovations):
    errors, variances = innovations
    assert (errors**2 / variances).sum() == pytest.approx(oracle.terms(EXACT, X, Y, "ml")[0], rel=1e-8)


def test_lemma_2_2_the_data_fit_is_the_squared_norm_of_the_mean_and_rises_to_that_of_f():
    centres, weights = X[[5, 8]], np.array([2.0, -1.0])
    norm = weights @ np.array(oracle.gram(EXACT, centres).tolist(), float) @ weights
    fit = estimate_scale(X, KERNEL.matrix(X, centres) @ weights, KERNEL, sizes=range(1, 13))[
        "data_fit"
    ].values
    assert (np.diff(fit[:9]) > 0).all()
    assert fit[8:] == pytest.approx(norm, rel=1e-8)  # once both centres are data points, the mean is f
