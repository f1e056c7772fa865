import dense_posterior as oracle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gpstudy import Cauchy, Gaussian, Hardy, IntegratedBrownian, Matern, Status, predict

X = np.linspace(0.05, 0.95, 14)
Y = np.sin(5 * X)
AT = np.array([0.01, 0.5, 0.83, X[4] + 1e-9])
mpf = oracle.mp.mpf


@pytest.mark.parametrize(
    ("kernel", "exact"),
    [
        (Matern(0.5, 0.2), oracle.matern(0.5, 0.2)),
        (Matern(2.5, 0.2), oracle.matern(2.5, 0.2)),
        (Matern(9.5, 3.0), oracle.matern(9.5, 3.0)),
        (Gaussian(1.0), oracle.gaussian(1.0)),
        (Cauchy(2.0), oracle.cauchy(2.0)),
        (Hardy(), lambda a, b: 1 / (1 - mpf(a) * b)),
        (IntegratedBrownian(), lambda a, b: mpf(min(a, b)) ** 2 * (3 * mpf(max(a, b)) - min(a, b)) / 6),
    ],
)
def test_mean_variance_and_score_match_the_definitions(kernel, exact):
    truth = np.sin(5 * AT)
    found = predict(X, Y, AT, kernel, scale=3.0, truth=truth)
    means, variances = oracle.posterior(exact, X, Y, AT)
    scores = [abs(f - m) / (3 * v**0.5) for f, m, v in zip(truth, means, variances, strict=True)]
    assert (found["status"] == Status.ok).all()
    assert_allclose(found["mean"], oracle.floats(means), rtol=1e-7)
    assert_allclose(found["variance"], 9 * oracle.floats(variances), rtol=1e-4)
    assert_allclose(found["standard_score"], oracle.floats(scores), rtol=1e-4, atol=1e-6)


def test_a_variance_below_1e_minus_30_is_accurate():
    (variance,) = oracle.floats(oracle.posterior(oracle.gaussian(1.0), X, Y, [0.5])[1])
    assert variance < 1e-30
    assert predict(X, Y, [0.5], Gaussian(1.0))["variance"].item() == pytest.approx(variance, rel=1e-5, abs=0)


def test_at_a_data_point_the_interval_is_the_datum_and_zero_over_zero_is_zero():
    found = predict(X, Y, X[[3, 4]], Matern(2.5, 1.0), truth=Y[[3, 4]] + [0, 1])
    assert found["variance"].values.tolist() == [0, 0]
    assert found["lower"].values.tolist() == found["upper"].values.tolist() == Y[[3, 4]].tolist()
    assert found["standard_score"].values.tolist() == [0, np.inf]


def test_a_score_that_only_echoes_the_rounding_of_the_data_says_so():
    at = np.array([0.5, X[4] + 1e-9])
    found = predict(X, np.sin(X), at, Gaussian(0.5), truth=np.sin(at))
    assert found["score_status"].values.tolist() == [Status.ok, Status.data_limited]


def test_the_interval_is_the_normal_quantile_times_the_deviation():
    found = predict(X, Y, AT[:3], Matern(1.5, 0.2), level=0.9)
    assert_allclose((found["upper"] - found["mean"]) / found["variance"] ** 0.5, 1.6448536269514722)


def test_neighbours_give_the_ornstein_uhlenbeck_bridge_beyond_the_exact_range():
    rng = np.random.default_rng(0)
    x, y, at = np.linspace(0, 1, 20_001), rng.standard_normal(20_001), rng.random(3000)
    i = np.searchsorted(x, at)
    left, right = (at - x[i - 1]) / 0.2, (x[i] - at) / 0.2
    found = predict(x, y, at, Matern(0.5, 0.2))
    assert (found["neighbours"] > 0).all()
    bridge = (y[i - 1] * np.sinh(right) + y[i] * np.sinh(left)) / np.sinh(left + right)
    assert_allclose(found["mean"], bridge, atol=1e-8)
    assert_allclose(found["variance"], 2 * np.sinh(left) * np.sinh(right) / np.sinh(left + right), rtol=1e-4)


def test_neighbours_in_the_plane_are_close_to_exact_and_never_more_confident():
    rng = np.random.default_rng(1)
    x, at, kernel = rng.random((900, 2)), rng.random((400, 2)), Matern(1.25, 0.2)
    y = np.linalg.cholesky(kernel.matrix(x, x)) @ rng.standard_normal((900, 2))
    exact, sparse = (predict(x, y, at, kernel, engine=engine) for engine in ("exact", "sparse"))
    ratio = sparse["variance"] / exact["variance"]
    assert ratio.min() > 1 - 1e-5 and ratio.max() < 1.01
    assert (abs(sparse["mean"] - exact["mean"]) < 0.2 * exact["variance"] ** 0.5).all()


def test_a_point_beyond_the_ladder_has_a_status_or_is_served_by_its_neighbours():
    x = np.arange(1100.0)
    exact, auto = (predict(x, np.cos(x), [1e-18, 0.5], Matern(1.5, 2.0), engine=e) for e in ("exact", "auto"))
    assert exact["status"].values.tolist() == [Status.precision_limited, Status.ok]
    assert np.isnan(exact["variance"][0])
    assert (auto["status"] == Status.ok).all() and (auto["neighbours"] > 0).values.tolist() == [True, False]
    near = oracle.floats(oracle.posterior(oracle.matern(1.5, 2.0), x[:12], x[:12], [1e-18])[1])
    assert_allclose(auto["variance"][:1], near, rtol=1e-4)


def test_a_repeated_point_counts_once():
    twice = predict(np.r_[X, X[:2]], np.r_[Y, Y[:2]], AT, Matern(1.5, 0.2))
    assert twice.equals(predict(X, Y, AT, Matern(1.5, 0.2)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kernel": 1.5}, "kernel must be"),
        ({"at": np.zeros((3, 2))}, "at must have shape"),
        ({"at": [np.nan]}, "at has a NaN"),
        ({"level": 95}, "level"),
        ({"scale": 0}, "scale"),
        ({"y": 1e200 * Y}, "change units"),
        ({"truth": [1.0]}, "truth must have a row"),
        ({"x": np.r_[X[:-1], X[2]]}, "row 2 and row 13"),
    ],
)
def test_bad_arguments_name_their_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        predict(**{"x": X, "y": Y, "at": AT, "kernel": Matern(1.5, 0.2)} | change)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.floats(0.3, 6), st.integers(1, 3))
def test_more_data_never_raise_the_variance_and_a_translate_obeys_the_error_bound(seed, nu, d):
    rng, kernel = np.random.default_rng(seed), Matern(nu, 0.3)
    x, at, centre = rng.random((8, d)), rng.random((6, d)), rng.random((1, d))
    y, truth = kernel.matrix(x, centre), kernel.matrix(at, centre)  # a function of norm 1
    few, many = (predict(x[:n], y[:n], at, kernel, truth=truth) for n in (4, 8))
    assert ((many["variance"] > 0) & (many["variance"] <= few["variance"] * (1 + 1e-4))).all()
    assert (many["standard_score"] <= 1 + 1e-4).all()
