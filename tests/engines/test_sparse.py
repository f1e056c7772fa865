import numpy as np
import pytest
from definitions import markov_terms
from scipy.special import gamma, kv

from gpstudy import Matern, Status, estimate_smoothness
from gpstudy.engines.choice import Method, Sample, choose
from gpstudy.engines.groups import Groups
from gpstudy.estimators.objectives import evaluate
from gpstudy.measures.base import Task
from gpstudy.measures.smoothness import Smoothness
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
        ("dyadic", 3, 3375, [16, 64], 0.02),
        ("random", 1, 700, [1, 30], 0.002),
        ("random", 2, 1200, [1, 30], 0.01),
        ("halton", 3, 1500, [64, 256], 0.02),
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


def test_a_small_size_does_not_pay_for_the_neighbours_of_later_points():
    rng = np.random.default_rng(4)
    engine = Groups(rng.random((5000, 2)), Stored(rng.standard_normal((5000, 1))), 10)
    for n, grouped in [(200, 256), (3000, 4096), (100, 4096), (5000, 5000)]:
        assert [w.n for w in engine.whiten(Matern(0.7, 0.2), [n], False)] == [n]
        members = np.concatenate([group.points[group.members] for group in engine.groups])
        assert sorted(members) == list(range(grouped))


def test_the_default_on_scattered_points_also_serves_estimates_well_above_the_limit():
    """The sparse engine's error grows with ν, and at amplitude 1 most estimates are above 3."""
    rng = np.random.default_rng(5)
    x = DESIGNS["halton"].points(2048, 2, rng)
    truths = [
        SelfSimilar(centre="random").function(2, nu0, rng) for nu0 in (0.4, 0.75, 1.5) for _ in range(3)
    ]
    y = np.column_stack([truth(x, FLOAT64) for truth in truths])
    exact, sparse = (estimate_smoothness(x, y, "ml", 0.2, 1.0, (2, 5), engine=e) for e in ("exact", "sparse"))
    assert exact["nu"].median() > 3 and (exact["status"] == Status.ok).all()
    assert abs(sparse["nu"] - exact["nu"]).max() < 0.01


def test_the_default_in_three_dimensions_serves_centres_for_which_the_first_count_is_too_few():
    truth, task = SelfSimilar(centre="random"), Task(1, 3, (0.75, 1.5), range(4))
    settings = dict(truth=truth, d=3, nu0=task.nu0, max_n=3375, amplitudes=[16, 64], bounds=(1, 5))
    exact, first, default = (
        Smoothness(**settings, **engine).dataset(task)["nu"].isel(n=-1)
        for engine in ({"engine": "exact"}, {"engine": "sparse", "neighbours": 240}, {"engine": "sparse"})
    )
    assert abs(default - exact).max() < 0.02 < abs(first - exact).max()


def test_an_estimate_gets_neighbours_until_it_settles_or_the_budget_ends(monkeypatch):
    """CV with a rough kernel on large, smooth data depends on distant points."""
    truth, task = SelfSimilar(centre="random"), Task(21, 2, (1.5,), range(2))
    settings = dict(truth=truth, d=2, nu0=1.5, max_n=16_129, amplitudes=[4096, 16_384], bounds=(0.4, 1.2))

    def estimates(**engine):
        return Smoothness(**settings, estimators="cv", **engine).dataset(task).isel(n=-1)

    default, exact = estimates(), estimates(neighbours=500)
    assert (default["status"] == Status.ok).any()
    assert abs(default["nu"] - exact["nu"]).where(default["status"] == Status.ok).max() < 0.01
    monkeypatch.setattr("gpstudy.engines.choice._MOST_NEIGHBOURS", 160)
    short = estimates()
    assert (short["status"] == Status.neighbour_limited).any()
    assert ((short["status"] == Status.neighbour_limited) == (short["error"] > 0.008)).all()


def test_only_estimates_that_need_them_get_more_neighbours(monkeypatch):
    rng, counts, whiten = np.random.default_rng(2), [], Sample.whiten
    monkeypatch.setattr(
        Sample, "whiten", lambda s, m, *rest: counts.append(m.neighbours) or whiten(s, m, *rest)
    )
    x = DESIGNS["halton"].points(1024, 2, rng)
    rough, smooth = (
        independent_path(x, 0.6, rng),
        SelfSimilar(centre=0.41).function(2, 0.4, rng)(x, FLOAT64) / 8,
    )

    def estimate(y, **options):
        counts.clear()
        return estimate_smoothness(x, y, "ml", 0.2, 1.0, engine="sparse", **options)["nu"].values.ravel()

    alone = estimate(rough)
    assert set(counts) == {25, 50}
    estimate(smooth, neighbours=50)
    assert set(counts) == {25, 50}
    both = estimate(np.column_stack([rough, smooth]))
    assert {25, 50, 100} <= set(counts) <= {25, 50, 100, 200, 400}
    np.testing.assert_allclose(both, [*alone, *estimate(smooth)], rtol=0, atol=1e-7)
