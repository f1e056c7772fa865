import mpmath as mp
import numpy as np
import pytest
from definitions import kernel_matrix, leave_one_out_terms, likelihood_terms, markov_terms

from gpstudy import Matern
from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.factor import TOLERANCE, factorise, factorise_points, only
from gpstudy.estimators.objectives import evaluate
from gpstudy.model.data import Stored
from gpstudy.model.grid import Grid
from gpstudy.numerics.arithmetic import LADDER

DENSE = Method(on_grid=False, neighbours=0)


def terms(x, y, kernel, sizes, method=DENSE, grid=None):
    found = evaluate(Sample(x, Stored(y[:, None]), grid), method, kernel, sizes, cv=True)
    return {n: (np.column_stack([t.data_fit[:, 0], t.log_det]), t.bits) for n, t in found.items()}


@pytest.mark.parametrize(
    ("nu", "lengthscale", "d", "bits"),
    [(1.3, 0.3, 2, 53), (4.2, 2.0, 1, 102), (4.5, 1000.0, 1, 184), (7.3, 1e5, 1, 312)],
)
def test_prefixes_match_the_definitions_on_every_rung(nu, lengthscale, d, bits):
    rng = np.random.default_rng(5)
    x, y = rng.random((13, d)), rng.standard_normal(13)
    found = terms(x, y, Matern(nu, lengthscale), [6, 13])
    assert found[13][1] == bits
    with mp.workprec(700):
        k = kernel_matrix(nu, lengthscale, x)
        for n in (6, 13):
            expected = [likelihood_terms(k[:n, :n], y[:n]), leave_one_out_terms(k[:n, :n], y[:n])]
            np.testing.assert_allclose(found[n][0], expected, rtol=1e-5)


def test_a_matrix_that_float64_calls_indefinite():
    x = np.linspace(0, 1, 32)[:, None]
    y = np.sin(5 * x[:, 0])
    with mp.workprec(300):
        expected = likelihood_terms(kernel_matrix(5.5, 1.0, x), y)
    np.testing.assert_allclose(terms(x, y, Matern(5.5, 1.0), [32])[32][0][0], expected, rtol=1e-9)


def test_the_markov_closed_form():
    rng = np.random.default_rng(1)
    x, y = rng.random(700), rng.standard_normal(700)
    for n, (found, _) in terms(x[:, None], y, Matern(0.5, 0.3), [100, 700]).items():
        np.testing.assert_allclose(found, markov_terms(x[:n], y[:n], 0.3), rtol=1e-8)


@pytest.mark.parametrize("shape", [(31,), (8, 5), (7, 7), (3, 4, 5)])
@pytest.mark.parametrize(("nu", "lengthscale"), [(0.8, 0.3), (5.5, 30.0)])
def test_folding_a_grid_changes_nothing(shape, nu, lengthscale):
    grid = Grid(shape, (0.125, 0.25, 0.125)[: len(shape)])
    x, y, sizes = (
        grid.points(),
        np.random.default_rng(2).standard_normal(grid.size),
        [g.size for g in grid.levels()[-2:]],
    )
    folded, dense = (
        terms(x, y, Matern(nu, lengthscale), sizes, Method(flag, 0), grid) for flag in (True, False)
    )
    for n in sizes:
        np.testing.assert_allclose(folded[n][0], dense[n][0], rtol=1e-5)


@pytest.mark.parametrize("order", ["random", "sorted"])
@pytest.mark.parametrize(("d", "nu"), [(1, 1.4), (1, 2.1), (1, 4.6), (1, 5.5), (2, 4.5), (2, 7.0)])
def test_every_trusted_variance_agrees_with_arb(d, nu, order):
    """Each prefix is served on some rung, and many lie just within what that rung is trusted with."""
    x, kernel = np.random.default_rng(3).random((90, d)), Matern(nu, 1.0)
    x = x[np.lexsort(x.T)] if order == "sorted" else x
    truth = only(factorise(lambda n, a: kernel.gram(x, a), [90], LADDER[3:]))
    factors = list(factorise_points(kernel, x, range(1, 91)))
    assert [n for _, served in factors for n in served] == list(range(1, 91))
    for factor, _ in factors:
        assert abs((factor.deviations / truth.deviations[: len(factor)]) ** 2 - 1).max() < 2 * TOLERANCE


def test_a_cholesky_that_succeeds_is_not_thereby_trusted():
    x, kernel = np.linspace(0, 1, 60)[:, None], Matern(3.3, 1.0)
    assert LADDER[0].cholesky(kernel.gram(x)) == 60
    assert only(factorise_points(kernel, x, [60])).arithmetic == LADDER[1]
