"""Data with something that the plain model lacks. Each is made from SciPy's kernel matrix."""

import numpy as np
import pandas as pd
import pytest
from fitting.dense_fit import kernel_matrix, kriged, minimum, objective, path
from scipy.optimize import minimize
from scipy.stats import chi2

import gpstudy


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def holds(fit, nu):
    return fit.status == "ok" and fit.nu_interval[0] < nu < fit.nu_interval[1]


def grid(side):
    return np.indices((side, side)).reshape(2, -1).T / (side - 1)


def test_slight_noise_is_found(rng):
    x = np.linspace(0, 1, 150)[:, None]
    y = path(x, 2.5, 0.3, rng) + 0.001 * rng.standard_normal(150)
    fit = gpstudy.fit(x, y)
    best, deviance = minimum(x, y, {"nu": 2, "lengthscale": 0.3, "nugget": 1e-6})
    assert (fit.nu, fit.log_likelihood) == pytest.approx((best["nu"], -deviance / 2), abs=2e-3)
    rises = [
        minimum(x, y, {"lengthscale": 0.3, "nugget": 1e-6}, nu=nu)[1] - deviance for nu in fit.nu_interval
    ]
    assert rises == pytest.approx([chi2.ppf(0.95, 1)] * 2, abs=0.05)
    assert fit.noise == pytest.approx(0.001, rel=0.2)
    assert fit.status == gpstudy.Status.ok and "chose noise" in fit.notes[0]
    # The interval's ends are where stated noise is just rejected.
    rises = [
        2 * (fit.log_likelihood - gpstudy.fit(x, y, noise=end).log_likelihood) for end in fit.noise_interval
    ]
    assert rises == pytest.approx([chi2.ppf(0.95, 1)] * 2, abs=0.1)
    assert gpstudy.fit(x, y, noise=0).nu < 2


@pytest.mark.parametrize(("side", "degrees"), [(17, 0), (17, 40), (24, -30)])
def test_anisotropy_on_a_grid(rng, side, degrees):
    x, (c, s) = grid(side), (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))
    y = path(x @ [[c, -s], [s, c]] / [6, 1], 1.5, 0.2, rng)
    fit = gpstudy.fit(x, y)
    assert holds(fit, 1.5) and fit.noise == 0
    assert (fit.input_scales, fit.rotation) == (pytest.approx((6, 1), rel=0.2), pytest.approx(degrees, abs=2))
    c, s = np.cos(np.radians(fit.rotation)), np.sin(np.radians(fit.rotation))
    deviance = objective(x @ [[c, -s], [s, c]] / fit.input_scales, y, fit.nu, fit.lengthscale)
    assert fit.log_likelihood == pytest.approx(-deviance / 2, abs=1e-4)


def test_inactive_inputs_in_any_units(rng):
    def simulator(x):
        return np.sin(4 * x[:, 0]) + (x[:, 3] / 1e4) ** 2

    x, at = rng.random((2, 70, 12)) * np.geomspace(1, 1e4 ** (11 / 3), 12)
    fit = gpstudy.fit(x, simulator(x))
    own = fit.lengthscale * np.array(fit.input_scales) / np.ptp(x, axis=0)
    assert np.delete(own, [0, 3]).min() > 100 * own[0]
    assert fit.predict(at)["mean"].values == pytest.approx(simulator(at), abs=0.01)


def test_a_trend(rng):
    x = rng.random((200, 2)) * 50
    fit = gpstudy.fit(x, path(x, 0.5, 5, rng) + x @ [0.6, -0.2])
    assert holds(fit, 0.5) and fit.trend == pytest.approx((0.6, -0.2), abs=0.05)
    assert 2 < fit.lengthscale < 10


def test_latitude_and_longitude_across_the_date_line(rng):
    lat, lon = (grid(14) * [8, 12] + [70, 174]).T
    a, b = np.radians(lat), np.radians(lon)
    chords = np.degrees(np.column_stack([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)]))
    frame = pd.DataFrame(
        {"Latitude": lat, "lon (deg)": (lon + 180) % 360 - 180, "t": path(chords, 1.5, 2, rng)}
    )
    fit = gpstudy.fit(frame)
    best, _ = minimum(chords, frame["t"].to_numpy(), {"nu": 1.5, "lengthscale": 2})
    assert fit.sphere and (fit.nu, fit.lengthscale) == pytest.approx(
        (best["nu"], best["lengthscale"]), rel=2e-3
    )
    assert fit.predict(np.column_stack([lat, lon]))["mean"].values == pytest.approx(frame["t"], abs=1e-9)
    assert not gpstudy.fit(frame, sphere=False).sphere


@pytest.fixture
def clean(rng):
    x = rng.random((120, 2))
    return x, path(x, 1.5, 0.3, rng)


@pytest.mark.parametrize("kind", ["outlier", "repeat", "near repeat"])
def test_a_row_that_decides_is_named(clean, kind):
    x, y = clean
    place, error = {"outlier": ([0.5, 0.5], 4), "repeat": (x[0], 0.02), "near repeat": (x[0] + 1e-5, 0.02)}[
        kind
    ]
    x, y = np.vstack([x, place]), np.append(y, y[0] + error)
    fit = gpstudy.fit(x, y)
    assert fit.status == "data_limited" and "row 120" in fit.reason
    assert fit.nu == pytest.approx(gpstudy.fit(*clean).nu, abs=0.05)
    assert gpstudy.fit(x, y, keep_outliers=True).n == 121


def test_repeats_are_evidence_of_noise(clean, rng):
    x, y = (np.concatenate([a, a[:30]]) for a in clean)
    y = y + 0.003 * rng.standard_normal(150)
    fit = gpstudy.fit(x, y)
    assert holds(fit, 1.5) and fit.noise_interval[0] < 0.003 < fit.noise_interval[1] < 0.005
    with pytest.raises(ValueError, match="have the same x"):
        gpstudy.fit(x, y, noise=0)


@pytest.mark.parametrize(("code", "rows"), [(-9999, [3]), (0, [3, 50]), (1e20, range(3, 60))])
def test_a_no_data_code_is_named(clean, code, rows):
    x, y = clean[0], clean[1] + 290
    y[rows] = code
    fit = gpstudy.fit(x, y)
    assert fit.status == "data_limited" and "no-data code" in fit.reason and "row 3" in fit.reason
    assert fit.nu == gpstudy.fit(np.delete(x, rows, axis=0), np.delete(y, rows)).nu
    assert gpstudy.fit(x, y, drop_missing=True).status == "ok"


def test_uncorrelated_noise_is_called_so(rng):
    fit = gpstudy.fit(rng.random((100, 2)), rng.standard_normal(100))
    assert fit.status == "at_lower_bound" and "uncorrelated noise" in fit.reason
    assert fit.predict([0.5, 0.5])["status"].item() == gpstudy.Status.at_lower_bound


def test_a_plane_is_predicted_as_one(clean):
    fit = gpstudy.fit(clean[0], clean[0] @ [2, 3] + 1)
    assert fit.status == "degenerate" and fit.predict([5, 5])["mean"].item() == pytest.approx(26)


def test_short_floats_are_rounded_values(rng):
    x = np.linspace(0, 1, 200)[:, None]
    y = path(x, 2.3, 0.25, rng)
    assert holds(gpstudy.fit(x, y.astype(np.float16)), gpstudy.fit(x, y).nu)


def test_predictions_are_those_of_universal_kriging(clean, rng):
    x, at = clean[0] * [100, 1], np.vstack([clean[0][:2], rng.random((5, 2)) * 1.5]) * [100, 1]
    y = clean[1] + 0.05 * rng.standard_normal(120)
    fit = gpstudy.fit(x, y, noise="estimate", isotropic=False, rotation=0, trend="linear")
    with np.errstate(invalid="ignore"):
        k = np.nan_to_num(
            kernel_matrix(np.vstack([x, at]) / fit.input_scales, fit.nu, fit.lengthscale), nan=1
        )
    basis = np.column_stack([np.ones(127), np.vstack([x, at])])
    gram = k[:120, :120] + (fit.noise / fit.scale) ** 2 * np.eye(120)
    mean, variance = kriged(gram, k[:120, 120:], y, basis[:120], basis[120:])
    found = fit.predict(at)
    assert found["mean"].values == pytest.approx(mean, abs=1e-7)
    assert found["variance"].values == pytest.approx(fit.scale**2 * variance, rel=1e-5)
    assert (found["upper"] - found["lower"]).values == pytest.approx(
        3.919928 * fit.scale * variance**0.5, rel=1e-5
    )


def test_stated_noise_leaves_the_scale_free(clean, rng):
    x, y = clean[0], clean[1] + 0.05 * rng.standard_normal(120)

    def deviance(logs):
        nu, lengthscale, scale = np.exp(logs)
        return objective(x, y, nu, lengthscale, scale, nugget=(0.05 / scale) ** 2)

    fit, best = gpstudy.fit(x, y, noise=0.05), minimize(deviance, np.log([1.5, 0.3, 1]))
    assert (fit.nu, fit.lengthscale, fit.scale) == pytest.approx(np.exp(best.x), rel=2e-3)


@pytest.mark.parametrize(
    ("n", "engine", "step", "estimator"),
    [(600, "sparse", 0, "ml"), (90, "auto", 0.05, "ml"), (90, "auto", 0, "cv")],
)
def test_the_study_gets_the_same_answer_on_the_same_model(rng, n, engine, step, estimator):
    x = rng.random((n, 1 if step else 2))
    y = np.sin(5 * x.sum(axis=1)) if step else path(x, 2.2, 0.3, rng)
    y = np.round(y / step) * step if step else y
    same = {"lengthscale": 0.3, "scale": 1.0, "engine": engine, "resolution": step, "estimator": estimator}
    fit, study = gpstudy.fit(x, y, mean=0, noise=0, **same), gpstudy.estimate_smoothness(x, y, **same)
    assert fit.nu == pytest.approx(study["nu"].item(), abs=1e-8)
    assert fit.status == gpstudy.Status(study["status"].item())
    assert fit.status == ("data_limited" if step else "ok")


@pytest.mark.parametrize(
    "options",
    [
        {"noise": -1},
        {"noise": "some"},
        {"trend": "cubic"},
        {"trend": "linear", "mean": 0},
        {"input_scales": [1]},
    ],
)
def test_bad_options_are_refused(clean, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gpstudy.fit(*clean, **options)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-200, 1e200), (1e150, 1e-200)])
def test_extreme_units(clean, x_unit, y_unit):
    fit = gpstudy.fit(clean[0] * x_unit, clean[1] * y_unit)
    assert (fit.nu, fit.status) == (pytest.approx(gpstudy.fit(*clean).nu, abs=1e-3), "ok")


def test_an_outlier_among_noisy_values(rng):
    x = rng.random((300, 2))
    y = path(x, 2.5, 0.3, rng) + 0.2 * rng.standard_normal(300)
    y[7] += 6
    fit = gpstudy.fit(x, y)
    assert fit.status != "ok" and "row 7:" in fit.reason
    assert fit.noise == pytest.approx(0.2, rel=0.3)


@pytest.mark.parametrize("on_grid", [False, True])
def test_two_hundred_points_give_a_sobolev_order(rng, on_grid):
    x = grid(15) if on_grid else rng.random((200, 2))
    low, high = gpstudy.fit(x, path(x, 1.5, 0.5, rng)).sobolev_interval
    assert low < 1.5 < high
