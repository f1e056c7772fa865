"""Domains and kernels as settings of an experiment."""

import numpy as np
import pytest
import scipy
from in_process import outcomes, simulate

from gpstudy.measures.base import Task
from gpstudy.model.designs import DESIGNS
from gpstudy.model.geometry import grid_geometry, separation_radius
from gpstudy.model.regions import REGIONS
from gpstudy.status import Status
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError

SOURCE = """
import numpy as np
def ring(x):
    return abs(np.hypot(*(x - 0.5).T) - 0.35) < 0.15
def speck(x):
    return x[:, 0] < 1e-4
def numbers(x):
    return x[:, 0]
def exponential(r, nu, lengthscale):
    return np.exp(-r / lengthscale)
"""


def own(name):
    return {"python": f"mine.py:{name}", "source": SOURCE}


def experiment(**settings):
    return parse_study({"seed": 1, "experiments": {"it": settings}}).experiments["it"]


def on_mesh(domain):
    """A fine mesh of each domain in d = 2, and the distance, written without the package."""
    u = np.indices((201, 201)).reshape(2, -1).T / 200
    if domain == "sphere":
        a, b = 2 * np.pi * u[:, 0], np.pi * u[:, 1]
        return 0.5 + np.column_stack([np.cos(a) * np.sin(b), np.sin(a) * np.sin(b), np.cos(b)]) / 2
    inside = {"ball": np.hypot(*(u - 0.5).T) <= 0.5, "l_shape": (u <= 0.5).any(axis=1), "torus": u[:, 0] < 2}
    return u[inside[domain]]


@pytest.mark.parametrize("design", ["dyadic", "greedy", "random"])
@pytest.mark.parametrize("domain", ["ball", "l_shape", "sphere", "torus"])
def test_designs_are_nested_and_have_the_fill_distance_of_a_fine_mesh(domain, design):
    region = REGIONS[domain](2)
    sequence = region.design(DESIGNS[design])
    n = sequence.sizes(200, 2)[-1]
    x = sequence.points(n, 2, np.random.default_rng(0))
    assert np.array_equal(x[:20], sequence.points(20, 2, np.random.default_rng(0)))
    assert scipy.spatial.KDTree(on_mesh(domain)).query(x)[0].max() < 0.01
    largest = scipy.spatial.KDTree(region.embed(x)).query(region.embed(on_mesh(domain)))[0].max()
    fill, separation = region.fill_distance(x), separation_radius(region.embed(x))
    assert largest * 0.995 <= fill <= largest + 0.01
    assert (fill / separation < 4) == sequence.quasi_uniform(2)
    if grid := sequence.grid(n, 2):
        assert grid_geometry(grid) == pytest.approx((fill, separation), rel=1e-3)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("domain", ["ball", "l_shape", "sphere"])
def test_the_sizes_of_a_lattice_are_its_complete_levels(domain, d):
    region = REGIONS[domain](d)
    sizes = region.lattice().sizes(3000, d)
    x = region.lattice().points(sizes[-1] + 1, d, np.random.default_rng(0))
    for n in sizes[-2:]:
        assert separation_radius(x[: n + 1]) < 0.9 * separation_radius(x[:n])
        assert separation_radius(x[:n]) > 0.1 * region.fill_distance(x[:n])


@pytest.mark.parametrize("domain", ["ball", "l_shape", "sphere", "torus", own("ring")])
def test_paths_give_back_their_smoothness_on_every_domain(domain):
    data = simulate(
        truth="sample_path", domain=domain, nu0=0.8, d=2, max_n=400, replicates=40, estimators="ml"
    )
    assert float(data["nu"].isel(n=-1).mean()) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("domain", ["ball", "l_shape", "sphere", "torus", own("ring")])
def test_prediction_is_calibrated_on_every_domain(domain):
    settings = {"measure": "prediction", "domain": domain, "nu0": 1, "nu": 1, "d": 2, "max_n": 100}
    paths = simulate(truth="sample_path", replicates=60, **settings).isel(n=-1)
    assert paths["coverage"].mean("replicate").values.ravel() == pytest.approx([0.5, 0.8, 0.95], abs=0.03)
    function = simulate(truth={"name": "self_similar", "centre": "1/3"}, **settings).isel(n=-1)
    assert (function["status"] == Status.ok).all() and (function["probe_score"] > 0).all()


def test_the_exponential_kernel_on_a_line_is_the_same_as_a_users_in_every_measure():
    common = {"d": 1, "max_n": 15, "nu": 0.5}
    on_truth = common | {"truth": "runge"}
    for settings, variable in [
        (common | {"measure": "variance"}, "largest"),
        (common | {"measure": "trace", "nu0": 1}, "trace"),
        (on_truth | {"measure": "scale"}, "scale"),
        (on_truth | {"measure": "prediction"}, "largest_score"),
        (on_truth | {"measure": "lengthscale", "estimators": "ml"}, "lengthscale"),
        (on_truth | {"measure": "posterior", "max_n": 3}, "mean"),
    ]:
        users = simulate(**settings | {"family": own("exponential"), "nu": 2})[variable]
        assert users.values == pytest.approx(simulate(**settings)[variable].values, rel=1e-4)


def test_the_brownian_kernel_is_not_taken_for_a_stationary_one_on_a_large_grid():
    data = simulate(measure="scale", family="brownian", truth="bump", d=1, max_n=511)
    # Its squared norm is the integral of f″², which the data fit approaches from below.
    x = np.linspace(0.0101, 0.9899, 200_001)
    curvature = np.diff(np.exp(1 - 1 / (1 - (x - 0.5) ** 2 / 0.49**2)), 2) / (x[1] - x[0]) ** 2
    assert data["data_fit"].values.ravel()[-1] == pytest.approx(
        (curvature**2).sum() * (x[1] - x[0]), rel=1e-3
    )


def test_wendland_variances_fall_at_the_sobolev_rate():
    data = simulate(measure="variance", family="wendland", nu=[0.8, 1.5], d=1, max_n=2047)
    assert outcomes(data, "variance_rate") == {"consistent"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"domain": "tors"}, "did you mean 'torus'"),
        ({"domain": "l_shape", "d": 1}, "needs d ≥ 2"),
        ({"domain": "torus", "truth": "singular"}, "not periodic"),
        ({"domain": "l_shape", "truth": {"name": "singular", "centre": 0.7}}, "outside the domain"),
        ({"domain": "torus", "max_level": 20}, "need the cube"),
        ({"family": "gaussian"}, "no nu to vary"),
        ({"family": "wendland", "bounds": [0.2, 20]}, "up to 8"),
        ({"family": "hardy", "measure": "scale"}, "on an interval"),
        ({"family": "wendland", "measure": "scale"}, "nu is required"),
        ({"min_n": 99}, "raise it to 225"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(settings, message):
    with pytest.raises(StudyError, match=message):
        experiment(**{"truth": "self_similar", "nu0": 1, "d": 2, "max_n": 100} | settings)


@pytest.mark.parametrize(
    ("name", "message"), [("speck", "fill at least 1%"), ("numbers", "True or False"), ("ring", "outside")]
)
def test_a_users_domain_is_checked(name, message):
    with pytest.raises(ValueError, match=message):
        experiment(truth="singular", nu0=1, d=2, max_n=100, domain=own(name)).compute(
            Task(1, 2, (1,), range(1))
        )
