import math

import numpy as np
import pytest
from fitting.dense_fit import kernel_matrix, left_out, minimum, objective
from scipy.stats import chi2

import gpstudy

PLAIN = {"noise": 0, "isotropic": True, "trend": "none"}


def test_topo_matches_the_reference(shared_data):
    fit = gpstudy.fit(shared_data / "topo.csv")
    found = fit.nu, fit.lengthscale, fit.scale**2, fit.mean
    assert found == pytest.approx((0.96522, 2.71605, 3900.08, 852.324), rel=1e-4)
    assert (fit.log_likelihood, fit.status) == (pytest.approx(-242.38625, abs=1e-5), "ok")


def test_the_wing_is_rescaled(shared_data):
    table = np.loadtxt(shared_data / "crm_wing.csv", delimiter=",", skiprows=1)
    fit = gpstudy.fit(shared_data / "crm_wing.csv", inputs=["alpha_deg", "mach"], response="cd", **PLAIN)
    best, _ = minimum(table[:, :2] / [8, 0.41], table[:, 2], {"nu": 2, "lengthscale": 1})
    assert fit.nu == pytest.approx(best["nu"], abs=1e-3)
    assert "'cd' is taken for an input" in str(gpstudy.fit(shared_data / "crm_wing.csv"))


@pytest.mark.parametrize(
    "given", [{}, {"nu": 1.5}, {"lengthscale": 2.0}, {"scale": 500.0}, {"mean": 0.0}, {"estimator": "cv"}]
)
def test_estimates_minimise_the_objective(survey, given):
    fit = gpstudy.fit(*survey, **given)
    best, _ = minimum(*survey, {k: v for k, v in (("nu", 1), ("lengthscale", 3)) if k not in given}, **given)
    assert {name: fit[name] for name in best} == pytest.approx(best, rel=1e-3)
    assert {name: fit[name] for name in given} == given
    deviance = objective(*survey, fit.nu, fit.lengthscale, fit.scale, fit.mean)
    assert fit.log_likelihood == pytest.approx(-deviance / 2, abs=1e-6)


def test_the_interval_ends_where_the_likelihood_ratio_test_rejects(survey):
    fit = gpstudy.fit(*survey)
    rises = [
        minimum(*survey, {"lengthscale": 3}, nu=nu)[1] + 2 * fit.log_likelihood for nu in fit.nu_interval
    ]
    assert rises == pytest.approx([chi2.ppf(0.95, 1)] * 2, abs=0.01)


def test_the_interval_ends_are_right_when_the_estimate_is_at_a_bound(survey):
    fit = gpstudy.fit(*survey, bounds=(0.2, 0.9))
    rise = minimum(*survey, {"lengthscale": 3}, nu=fit.nu_interval[0])[1] + 2 * fit.log_likelihood
    assert (fit.status, fit.nu, fit.nu_interval[1]) == ("at_upper_bound", 0.9, 0.9)
    assert rise == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


def test_scores_are_those_of_refitting(survey):
    fit = gpstudy.fit(*survey)
    x, scores = fit.leave_one_out()
    errors, variances = left_out(kernel_matrix(x, fit.nu, fit.lengthscale), survey[1], None)
    assert scores == pytest.approx(errors / np.sqrt(variances) / fit.scale, abs=1e-7)


def test_the_lower_of_two_minima_is_found():
    rng = np.random.default_rng(23)
    x = rng.random((12, 3))
    y = np.linalg.cholesky(kernel_matrix(x, 1.5, 0.6)) @ rng.standard_normal(12)
    fit = gpstudy.fit(x, y, estimator="cv")
    scanned = [
        objective(x, y, nu, lengthscale, estimator="cv")
        for nu in np.geomspace(0.2, 2.5, 8)
        for lengthscale in np.geomspace(0.02, 50, 12)
    ]
    assert objective(x, y, fit.nu, fit.lengthscale, estimator="cv") < min(scanned) + 0.01


def test_order_origin_and_unit_do_not_matter(survey):
    x, y = survey
    order = np.random.default_rng(0).permutation(len(y))
    fit, moved = gpstudy.fit(x, y), gpstudy.fit(304.8 * x[order] + [5e5, 4e6], 3e-9 * y[order] - 1e-3)
    assert (moved.nu, moved.status) == (pytest.approx(fit.nu, abs=1e-5), "ok")
    assert (moved.lengthscale, moved.scale) == pytest.approx(
        (304.8 * fit.lengthscale, 3e-9 * fit.scale), rel=1e-4
    )


@pytest.mark.parametrize("factor", [50, 1e7])
def test_inputs_in_different_units_are_rescaled(survey, factor):
    x, y = survey
    fit = gpstudy.fit(x * [1, factor], y)
    assert fit.nu == pytest.approx(
        minimum(x / np.ptp(x, axis=0), y, {"nu": 1, "lengthscale": 1})[0]["nu"], abs=1e-3
    )
    assert "divided by its range" in fit.notes[-1]


def test_a_long_strip_keeps_its_shape():
    rng = np.random.default_rng(1)
    x = rng.random((60, 2)) * [12, 1]
    y = np.linalg.cholesky(kernel_matrix(x, 1.5, 1.0)) @ rng.standard_normal(60)
    assert gpstudy.fit(x, y).input_scales == (1, 1)


def test_rounding_that_drives_the_estimate_is_reported():
    x = np.linspace(0, 1, 60)
    y = np.round(40 * np.sin(4 * x))
    assert gpstudy.fit(x, y, noise=0).status == "data_limited"
    assert gpstudy.fit(x, 0.3048 * y + math.pi, noise=0).status == "data_limited"
    assert gpstudy.fit(x, y, noise=0, resolution=0).status == "ok"
    assert gpstudy.fit(x, y).noise == pytest.approx(12**-0.5, rel=0.25)


def test_smooth_data_go_beyond_float64():
    x = np.random.default_rng(0).random(25)
    fit = gpstudy.fit(x, np.sin(5 * x))
    assert (fit.nu, fit.status) == (6, "at_upper_bound")
    assert fit.bits > 53


def test_data_without_structure():
    x = np.arange(20)
    constant, alternating = gpstudy.fit(x, np.ones(20)), gpstudy.fit(x, (-1.0) ** x)
    assert (constant.status, constant.lengthscale, constant.mean) == ("degenerate", math.inf, 1)
    assert (alternating.status, alternating.lengthscale) == ("at_lower_bound", 0)


def test_an_ornstein_uhlenbeck_path_on_the_sparse_engine():
    rng, n, rho = np.random.default_rng(0), 5000, math.exp(-1 / 100)
    y = rng.standard_normal(n)
    for i in range(1, n):
        y[i] = rho * y[i - 1] + math.sqrt(1 - rho**2) * y[i]
    fit = gpstudy.fit(np.arange(n), y)
    assert fit.neighbours and fit.status == "ok"
    assert 0.46 < fit.nu_interval[0] < 0.5 < fit.nu_interval[1] < 0.54
    assert 0 < fit.sobolev_interval[0] < 0.5 < fit.sobolev_interval[1] < 1


@pytest.mark.parametrize(("d", "side", "power"), [(1, 1023, 0.7), (2, 47, 0.5)])
def test_the_sobolev_order_of_a_cusp(d, side, power):
    x = (np.indices((side,) * d).reshape(d, -1).T + 1) / (side + 1)
    fit = gpstudy.fit(x, np.linalg.norm(x - 1 / 3 * (d == 1) - 0.5 * (d == 2), axis=1) ** power)
    assert (fit.noise, fit.n) == (0, len(x))
    assert fit.sobolev == pytest.approx(power + d / 2, abs=0.06)
    assert fit.sobolev_interval[0] < power + d / 2 < fit.sobolev_interval[1]


def test_few_points_give_no_sobolev_order(survey):
    fit = gpstudy.fit(*survey)
    assert fit.sobolev is None and "too few points" in fit.sobolev_reason


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2, 3], [1, 2, 4]), "at least 5"),
        ((range(6), range(5)), "shape"),
        (([1] * 6, range(6)), "at least 5"),
        ((range(6), [0, 1, np.nan, 3, 4, 5]), "row 2"),
        ((range(6), np.arange(6) * 1j), "real numbers"),
        ((np.eye(20), range(20)), "20 inputs"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gpstudy.fit(*arguments)
