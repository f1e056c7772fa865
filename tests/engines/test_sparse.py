import numpy as np
import pytest
from definitions import markov_terms
from scipy.special import gamma, kv

from gpstudy import Matern, Status, estimate_smoothness
from gpstudy.engines.choice import Method, Sample, choose
from gpstudy.estimators.objectives import evaluate
from gpstudy.model.data import Stored
from gpstudy.model.designs import DESIGNS
from gpstudy.model.grid import Grid
from gpstudy.model.truths import SelfSimilar
from gpstudy.numerics.arithmetic import FLOAT64


def independent_path(x, nu, rng):
    t = np.sqrt(2 * nu) * np.linalg.norm(x[:, None] - x, axis=2) / 0.2 + np.eye(len(x))
    k = 2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t)
    np.fill_diagonal(k, 1)
    return np.linalg.cholesky(k) @ rng.standard_normal(len(x))


@pytest.mark.parametrize("estimator", ["ml", "cv"])
@pytest.mark.parametrize(
    ("design", "d", "n", "amplitudes", "tolerance"),
    [
        ("dyadic", 1, 1023, [1, 30, 4096], 0.002),
        ("dyadic", 2, 3969, [1, 30, 4096], 0.01),
        ("dyadic", 3, 3375, [64], 0.02),
        ("random", 1, 700, [1, 30], 0.002),
        ("random", 2, 1200, [1, 30], 0.01),
    ],
)
def test_default_sparse_estimates_are_close_to_exact(design, d, n, amplitudes, tolerance, estimator):
    rng = np.random.default_rng(11)
    x = DESIGNS[design].points(n, d, rng)
    y = SelfSimilar(centre=0.5).function(d, 0.75, rng)(x, FLOAT64)[:, None] * amplitudes
    if n < 2000:
        y = np.column_stack([y, independent_path(x, 0.9, rng)])
    exact, sparse = (
        estimate_smoothness(x, y, estimator, 0.2, 1.0, (0.3, 4), engine=e) for e in ("exact", "sparse")
    )
    assert (sparse["status"] == exact["status"]).all() and (exact["status"] == Status.ok).any()
    assert abs(sparse["nu"] - exact["nu"]).max() < tolerance
    assert (abs(sparse["nu"] - exact["nu"]) < sparse["error"] + tolerance / 4).all()


@pytest.mark.parametrize(("design", "n"), [("dyadic", 2**20 - 1), ("kronecker", 30_000)])
def test_the_markov_closed_form_at_large_n(design, n):
    x, grid = DESIGNS[design].points(n, 1, None), DESIGNS[design].grid(n, 1)
    y = np.abs(x[:, 0] - 0.3) ** 0.6 + 1e-3 * np.random.default_rng(0).standard_normal(n)
    sizes = [4095, 8191, n]
    found = evaluate(
        Sample(x, Stored(y[:, None]), grid), choose(n, 1, grid), Matern(0.5, 0.2), sizes, cv=True
    )
    for size in sizes:
        ours = np.column_stack([found[size].data_fit[:, 0], found[size].log_det])
        np.testing.assert_allclose(ours, markov_terms(x[:size, 0], y[:size], 0.2), rtol=1e-6)


@pytest.mark.parametrize("on_grid", [True, False])
@pytest.mark.parametrize(("shape", "nu"), [((13, 22), 1.2), ((9, 6, 8), 0.7), ((171,), 6.5)])
def test_many_neighbours_approach_exact_on_any_grid_and_rung(shape, nu, on_grid):
    grid = Grid(shape, (0.01, 0.015, 0.01)[: len(shape)])
    sample = Sample(grid.points(), Stored(np.random.default_rng(4).standard_normal((grid.size, 2))), grid)
    m = 42 if len(shape) == 1 else 60
    exact, sparse = (
        evaluate(sample, method, Matern(nu, 3.0 if nu > 6 else 0.03), [grid.size], cv=True)[grid.size]
        for method in (Method(False, 0), Method(on_grid, m))
    )
    np.testing.assert_allclose(sparse.data_fit, exact.data_fit, rtol=0.003)
    np.testing.assert_allclose(sparse.log_det, exact.log_det, rtol=0.003)


def test_terms_on_scattered_points_do_not_depend_on_later_points():
    rng = np.random.default_rng(6)
    x, y, kernel = rng.random((900, 2)), rng.standard_normal((900, 1)), Matern(2.2, 0.3)
    short, long = (
        evaluate(Sample(x[:n], Stored(y[:n])), Method(False, 12), kernel, sorted({700, n}), cv=True)[700]
        for n in (700, 900)
    )
    np.testing.assert_allclose(short.data_fit, long.data_fit, rtol=1e-6)
    np.testing.assert_allclose(short.log_det, long.log_det, rtol=1e-9)
