"""The deep levels against the real lattice, closed forms, and an independent computation in Arb."""

from fractions import Fraction

import numpy as np
import pytest
from in_process import simulate

from gpstudy import Status
from gpstudy.engines.deep import selection
from gpstudy.engines.deep.cells import Cells
from gpstudy.engines.deep.outlines import OUTLINES
from gpstudy.engines.deep.patch import patch
from gpstudy.measures.base import Task
from gpstudy.measures.smoothness import Smoothness
from gpstudy.model.regions import REGIONS, Ball, Cube, LShape
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, LADDER
from gpstudy.numerics.fixed_point import digits, in_last_units

FUNCTIONS = """
import numpy as np
def cut_off(x):
    return np.exp(1 - 1 / np.maximum(1 - (np.linalg.norm(x - 0.5, axis=1) / 0.49) ** 2, 1e-9))
def root_two(x):
    return np.sqrt(2 + 0 * x[:1, 0])
def cusp(x, p, rng):
    return cut_off(x) * abs(x[:, 0] + 1 - root_two(x)) ** p
def logarithm(x, p, rng):
    return cusp(x, p, rng) * p * np.log(abs(x[:, 0] + 1 - root_two(x)))
def two_cusps(x, p, rng):
    return cut_off(x) * (abs(x[:, 0] - 0.75) ** p + abs(x[:, 0] - 0.25) ** 0.5 / 100)
def faint(x, p, rng):
    return cut_off(x) * abs(3 * x[:, 0] - 1) ** (p + 1) + 1e-9 * cusp(x, p, rng)
def kink(x, p, rng):
    return cut_off(x) * abs(x[:, 0] + (root_two(x) - 1) * x[:, 1] - 0.7) ** p
def three_cusps(x, p, rng):
    return sum(abs(7 * x[:, 0] - k) ** p for k in (2, 3, 5))
def edge(x, p, rng):
    return x[:, 0] ** p * (1 + x[:, 1])
def wedge(x, p, rng):
    assert (x > 0).all() and (x < 1).all() and (x.min(axis=1) < 0.5).all(), "called outside the L-shape"
    return np.hypot(*(x - 0.5).T) ** p
def single(x, p, rng):
    return cusp(x, p, rng).astype("float32")
def not_numpy(x, p, rng):
    return np.hypot(x[:, 0], 1) + np.float_power(x[:, 0], p)
"""


def own(name, any_precision=True):
    return {
        "python": f"mine.py:{name}",
        "source": FUNCTIONS,
        "kind": "sobolev",
        "any_precision": any_precision,
    }


def deep(truth, max_level, nu0=0.75, d=1, **settings):
    defaults = {"max_n": 9, "amplitudes": 1, "estimators": "ml", "bounds": [0.4, 4]}
    return simulate(truth=truth, nu0=nu0, d=d, max_level=max_level, **defaults | settings).squeeze()


@pytest.mark.parametrize(
    ("truth", "d", "level", "tolerance"),
    [
        ({"name": "self_similar", "centre": "random"}, 1, 16, 0.003),
        ("weierstrass", 1, 16, 0.003),
        ("translates", 1, 15, 0.003),
        ({"name": "singular", "centre": 0.41}, 2, 9, 0.01),
    ],
)
def test_deep_levels_agree_with_the_real_lattice(truth, d, level, tolerance):
    estimators = ["ml", "cv", "ml_profiled"]
    found = deep(truth, level, 0.6, d, max_n=(2**level - 1) ** d, estimators=estimators, amplitudes=[1, 30])
    assert (found["deep_status"].isel(level=-1) == Status.ok).all()
    last = {"deep_nu": {"level": slice(-4, None)}, "nu": {"n": slice(-4, None)}}
    np.testing.assert_allclose(*(found[name].isel(part) for name, part in last.items()), atol=tolerance)


@pytest.mark.parametrize(
    ("truth", "domain", "d", "level", "tolerance"),
    [
        ({"name": "singular", "centre": 1}, "cube", 1, 16, 0.004),
        ({"name": "singular", "centre": (0, 0.3)}, "cube", 2, 9, 0.005),
        ({"name": "self_similar", "centre": 0.41}, "ball", 2, 7, 0.01),
        (own("wedge", any_precision=False), "l_shape", 2, 7, 0.025),  # whose smooth part reaches the boundary
    ],
)
def test_on_the_boundary_and_off_the_cube_they_agree_too(truth, domain, d, level, tolerance):
    n = REGIONS[domain](d).lattice_size(level)
    settings = dict(truth=truth, domain=domain, nu0=0.6, d=d, min_n=n, max_n=n, max_level=level)
    real, deep_part = Smoothness(**settings, amplitudes=1, estimators=["ml", "cv"], bounds=[1, 4.5]).parts()
    visited = real.dataset(Task(1, d, (0.6,), range(1))).squeeze()
    found = deep_part.narrowed({"level": [level]}).dataset(Task(1, d, (0.6,), range(1))).squeeze()
    assert (found["deep_status"] == Status.ok).all()
    np.testing.assert_allclose(found["deep_nu"], visited["nu"], atol=tolerance)


@pytest.mark.parametrize("region", [Cube(2), Ball(2), Ball(3), LShape(2), LShape(3)])
@pytest.mark.parametrize("level", [6, 70])
def test_an_outline_is_the_domains_own_in_exact_arithmetic(region, level):
    outline, offsets, rng = OUTLINES[type(region)], patch(region.d).offsets[::7], np.random.default_rng(level)
    on_boundary = region.nearby(rng.uniform(-0.2, 1.2, (30, region.d)))
    on_boundary[0] = [0.5, 0.5, 0][: region.d] if isinstance(region, LShape) else [0, 0.5, 0.5][: region.d]
    cells = Cells(level, np.frompyfunc(int, 1, 1)(on_boundary * 2 ** (level - 1)))
    cells = cells[outline.share_inside(cells) > 0]

    def inside(some):
        x = (some.origins[:, None] + offsets).reshape(-1, region.d) * Fraction(1, 2**level)
        if isinstance(region, Ball):
            return ((x - Fraction(1, 2)) ** 2).sum(axis=1) < Fraction(1, 4)
        return ((x > 0) & (x < 1)).all(axis=1) & region.contains(x)

    assert 0 < inside(cells).mean() < 1
    np.testing.assert_array_equal(outline.holds(cells, offsets).ravel(), inside(cells))
    assert inside(cells.moved(outline.inwards(cells, offsets))).all()


@pytest.mark.parametrize(
    ("name", "expected"), [("cusp", 1.3271), ("logarithm", 1.2388), ("two_cusps", 1.1692)]
)
def test_level_sixty_matches_an_independent_computation(name, expected):
    assert deep(own(name), 60)["deep_nu"].sel(level=60) == pytest.approx(expected, abs=0.001)


def slope(found, first, last):
    ends = found["deep_nu"].sel(level=[first, last]).values
    return (last * ends[1] - first * ends[0]) / (last - first)


def test_a_faint_but_rougher_cusp_is_followed_until_it_takes_over():
    assert slope(deep(own("faint"), 140, 0.5), 70, 140) == pytest.approx(1, abs=0.03)


def test_a_kink_along_a_line_has_the_smoothness_of_one_dimension():
    assert slope(deep(own("kink"), 45, d=2, bounds=[1, 2.5]), 20, 45) == pytest.approx(1.25, abs=0.07)


def test_a_singularity_all_along_the_boundary_is_not_lost():
    """x^p has the Sobolev order p + ½. At that ν, every level adds the same to the data fit for each point."""
    found = simulate(measure="scale", truth=own("edge"), nu0=0.75, nu=1.25, d=2, max_n=9, max_level=50)
    found = found.squeeze()
    by_point = found["deep_log_added_fit"] - np.log(4) * found["level"]
    assert (found["deep_status"].sel(level=slice(9, None)) == Status.ok).all()
    first, last = (float(by_point.sel(level=slice(*ends)).mean()) for ends in ((9, 14), (41, 50)))
    assert last == pytest.approx(first, abs=0.5)


def test_more_cusps_than_can_be_followed_show_in_the_status(monkeypatch):
    assert deep(own("three_cusps"), 40)["deep_status"].sel(level=40) == Status.ok
    monkeypatch.setattr(selection, "_MOST_CUSPS", 2)
    assert deep(own("three_cusps"), 40)["deep_status"].sel(level=40) == Status.sampling_limited


@pytest.mark.parametrize(("name", "least", "most"), [("cusp", 30, 45), ("single", 12, 22)])
def test_a_truth_in_floating_point_goes_as_deep_as_its_rounding_allows(name, least, most):
    rounded, exact = deep(own(name, any_precision=False), 60), deep(own("cusp"), 60)
    ok = rounded["deep_status"] == Status.ok
    last = int(rounded["level"][ok].max())
    assert least <= last <= most
    assert (rounded["deep_status"].sel(level=slice(last + 1, None)) == Status.data_limited).all()
    assert abs(rounded["deep_nu"] - exact["deep_nu"]).where(ok).max() < 0.005


def test_a_truth_that_cannot_run_in_arb_is_named():
    with pytest.raises(ValueError, match="not_numpy declares any_precision"):
        deep(own("not_numpy"), 14)


def test_a_level_does_not_depend_on_what_else_is_computed():
    settings = dict(truth={"name": "self_similar", "centre": "random"}, nu0=0.8, d=1, max_n=7, replicates=2)
    whole = Smoothness(**settings, max_level=70, amplitudes=[1, 9]).parts()[1]
    labels = {"level": [5, 13, 64], "estimator": ["cv"], "amplitude": [9.0]}
    some = whole.narrowed(labels).dataset(Task(3, 1, (0.8,), range(1, 2)))
    every = whole.dataset(Task(3, 1, (0.8,), range(2))).sel(labels | {"replicate": [1]})
    np.testing.assert_allclose(some["deep_nu"], every["deep_nu"], rtol=1e-9)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"truth": "sample_path"}, "need a function"),
        ({"design": "halton"}, "dyadic design"),
        ({"d": 5}, "d ≤ 4"),
        ({"domain": "sphere"}, "the cube, the ball or the L-shape"),
        ({"max_level": 1000}, "at most 665"),
    ],
)
def test_levels_that_cannot_be_reached_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Smoothness(**{"truth": "self_similar", "nu0": 1, "d": 1, "max_n": 1000, "max_level": 20} | settings)


@pytest.mark.parametrize("arithmetic", [DOUBLE_DOUBLE, LADDER[3]])
def test_fixed_point_differences_keep_what_cancels_in_float64(arithmetic):
    tiny = 2.0 ** (20 - arithmetic.bits)
    with arithmetic.working():
        values = arithmetic.array(np.array([-1.0, 2.0, 5.0])) / 3.0 + np.array([0, 0, 7 * tiny])
    count = 2 + arithmetic.bits // 16
    second_difference = in_last_units(np.array([1.0, -2.0, 1.0]) @ digits(values, 0, count))
    assert second_difference * 2.0 ** (-16 * (count - 1)) == pytest.approx(7 * tiny, rel=1e-4)
