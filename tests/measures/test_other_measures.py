import math

import dense_posterior as oracle
import numpy as np
import pytest
from flint import arb, arb_mat, ctx
from numpy.testing import assert_allclose
from small_experiments import SETTINGS, small, variant

from gpstudy import Status
from gpstudy.measures.base import Task
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError


def experiment(name, **changes):
    return parse_study({"seed": 1, "experiments": {"it": {"d": 1} | SETTINGS[name] | changes}}).experiments[
        "it"
    ]


def test_variances_of_the_exponential_kernel_have_their_closed_form():
    data = small("variances").sel(nu=0.5, d=1)
    step = 1 / (data["n"].values + 1) / 0.2
    assert_allclose(data["largest"], -np.expm1(-2 * step), rtol=1e-6)
    assert_allclose(data["least"], np.tanh(step), rtol=1e-6)


def test_errors_and_scores_match_the_definitions():
    x, at = np.arange(1, 8) / 8, np.r_[0, np.arange(1, 15, 2) / 16, 1, 1 / 3]
    means, variances = map(oracle.floats, oracle.posterior(oracle.matern(1.5, 0.2), x, 1 / (0.25 + x**2), at))
    errors = abs(1 / (0.25 + at**2) - means)
    scores = errors / (2 * variances**0.5)
    found = variant("edge", max_n=7, kernel={"scale": 2}).sel(n=7).squeeze()
    assert found["largest_error"] == pytest.approx(errors.max())
    assert found["inner_error"] == pytest.approx(errors[abs(at - 0.5) <= 0.25].max())
    assert found["largest_score"] == pytest.approx(scores.max())
    assert found["probe_score"] == pytest.approx(scores[-1])


def test_an_error_below_the_rounding_of_float64_is_still_resolved():
    data = variant("edge", truth={"name": "bell", "width": 5}, nu=2.5, max_n=1023).squeeze()
    errors = data["inner_error"].values
    assert (data["status"] == Status.ok).all() and errors[-1] < 1e-16
    assert math.log2(errors[-2] / errors[-1]) == pytest.approx(6, abs=0.05)  # a quintic spline's order


@pytest.mark.parametrize(
    ("truth", "nu", "f"),
    [
        ("runge", 1.5, lambda x: 1 / (0.25 + x * x)),
        (
            "bump",
            0.75,
            lambda x: (1 - 1 / (1 - ((x - 0.5) / 0.49) ** 2)).exp() if abs(x - 0.5) < 0.49 else arb(0),
        ),
    ],
)
def test_the_error_at_the_boundary_misses_superconvergence_in_256_bits_too(truth, nu, f):
    """From Arb's own Bessel function and dense solver. The error falls like n^−(ν + ½), not n^−2ν."""

    @ctx.workprec(256)
    def error(n):
        steps = [(2 * arb(nu)).sqrt() * k / (n + 1) / 0.2 for k in range(1, n + 1)]
        k = [arb(1), *(2 ** arb(1 - nu) / arb(nu).gamma() * t**nu * t.bessel_k(nu) for t in steps)]
        gram = arb_mat([[k[abs(i - j)] for j in range(n)] for i in range(n)])
        weights = gram.solve(arb_mat([[f(arb(i + 1) / (n + 1))] for i in range(n)]), algorithm="approx")
        return abs(float(f(arb(0)) - (arb_mat([k[1:]]) * weights)[0, 0]))

    errors = [error(127), error(255)]
    found = variant("edge", truth=truth, nu=nu, max_n=255)["largest_error"].values.ravel()[-2:]
    assert_allclose(found, errors, rtol=1e-6)
    assert math.log2(errors[0] / errors[1]) == pytest.approx(nu + 0.5, abs=0.1)


def test_the_gaussian_variance_matches_the_definition_on_a_fine_grid():
    nodes = np.cos(np.pi * (np.arange(8) + 0.5) / 8)
    variances = oracle.posterior(oracle.gaussian(2), nodes, nodes, np.linspace(0, 1, 101))[1]
    assert small("chebyshev")["largest"].sel(n=8, lengthscale=2) == pytest.approx(
        float(max(variances)), rel=0.01, abs=0
    )


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("scales", {"truth": {"name": "self_similar", "centre": "random"}, "estimators": ["ml", "cv"]}),
        ("translates", {"nu": [1, "ml"]}),
        ("lengths", {"truth": "translates"}),
        ("constant", {"truth": "translates", "max_n": 3}),
        ("sequences", {"random": True}),
    ],
)
def test_a_cell_does_not_depend_on_the_others_in_its_task(name, changes):
    changes = {"max_n": 15} | changes
    many, few = (
        variant(name, **changes | {"nu0": [0.75, 1], "replicates": 3}),
        variant(name, **changes | {"nu0": 1, "replicates": 2}),
    )
    for variable in few.data_vars:
        assert_allclose(many.sel(nu0=[1], replicate=[0, 1])[variable], few[variable], rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "name", ["variances", "traces", "chebyshev", "scales", "plug_in", "lengths", "sequences"]
)
def test_costs_rise_with_the_size(name):
    task = Task(1, 1, (1.0,), range(1))
    assert 0 < experiment(name, max_n=15).cost(task).seconds < experiment(name, max_n=255).cost(task).seconds


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("variances", {"replicates": 2}, "replicates"),
        ("variances", {"nu0": [1, 2]}, "nu0"),
        ("traces", {"max_n": 20_000}, "beyond the exact engine"),
        ("chebyshev", {"d": 2}, "d"),
        ("lengths", {"family": "matern"}, "nu is required"),
        ("edge", {"truth": "self_similar"}, "nu0 is missing"),
        ("edge", {"nu": ["ml", "ml"]}, "listed twice"),
        ("constant", {"max_n": 1000}, "max_n is too large"),
        ("sequences", {"replicates": 2}, "random: true"),
    ],
)
def test_impossible_settings_are_refused(name, changes, cause):
    with pytest.raises(StudyError, match=cause):
        experiment(name, **changes)
