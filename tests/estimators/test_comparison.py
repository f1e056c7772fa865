import dense_posterior as oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpstudy import Gaussian, Matern, Status, driscoll_trace, variance_ratios

X = np.random.default_rng(5).random(10)


def test_variance_ratios_match_the_definitions():
    def ratio(given, i):
        top, bottom = (
            oracle.posterior(k, given, given, [X[i]])[1][0]
            for k in (oracle.matern(7.5, 2), oracle.matern(1.5, 2))
        )
        return float(top / bottom)

    found = variance_ratios(X, Matern(7.5, 2), Matern(1.5, 2))
    assert_allclose(found["sequential"], [1, *(ratio(X[:i], i) for i in range(1, 10))], rtol=1e-4)
    assert_allclose(found["leave_one_out"], [ratio(np.delete(X, i), i) for i in range(10)], rtol=1e-4)


@pytest.mark.parametrize(("nu0", "nu"), [(2.5, 0.5), (0.5, 2.5), (8.5, 1.5), (1.5, 8.5)])
def test_the_trace_matches_the_definition_whichever_kernel_needs_more_precision(nu0, nu):
    @oracle.mp.workdps(oracle.DIGITS)
    def trace(n):
        product = oracle.gram(oracle.matern(nu0, 2), X[:n]) * oracle.gram(oracle.matern(nu, 2), X[:n]) ** -1
        return float(sum(product[i, i] for i in range(n)))

    found = driscoll_trace(X, Matern(nu0, 2), Matern(nu, 2), sizes=[10, 3])
    assert_allclose(found["trace"], [trace(10), trace(3)], rtol=1e-4)


def test_the_trace_of_many_points_matches_a_dense_solve():
    x, smooth, rough = np.linspace(0, 1, 700)[:, None], Matern(1.0, 0.1), Matern(0.5, 0.1)
    expected = np.trace(np.linalg.solve(rough.matrix(x, x), smooth.matrix(x, x)))
    assert driscoll_trace(x, smooth, rough)["trace"].item() == pytest.approx(expected, rel=1e-7)


def test_sizes_beyond_the_ladder_have_a_status():
    found = driscoll_trace(np.linspace(0, 1, 40), Gaussian(1e4), Gaussian(1e4), sizes=[3, 40])
    assert found["status"].values.tolist() == [Status.ok, Status.precision_limited]
    assert found["trace"][0] == pytest.approx(3) and np.isnan(found["trace"][1])


def test_a_repeated_point_is_refused():
    with pytest.raises(ValueError, match="rows 0 and 2"):
        variance_ratios([0.1, 0.2, 0.1], Matern(1, 1), Matern(2, 1))
