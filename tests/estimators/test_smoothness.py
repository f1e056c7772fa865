import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gamma, kv
from scipy.stats import qmc

from gpstudy import Matern, Status, estimate_smoothness

# Computed from the definitions in 320-bit arithmetic.
REFERENCES = json.loads(Path(__file__).with_name("reference_estimates.json").read_text())
FIXED = {"lengthscale": 0.2, "scale": 1.0}


def cusp(n=40, seed=0):
    x = np.random.default_rng(seed).random(n)
    return x, abs(x - 0.4) ** 0.8


@pytest.mark.parametrize(
    ("case", "estimator"), [pytest.param(c, e, id=f"{c['name']}-{e}") for c in REFERENCES for e in c["nu"]]
)
def test_reference_estimates(case, estimator):
    result = estimate_smoothness(
        case["x"], case["y"], estimator, case["lengthscale"], case["scale"], case["bounds"]
    )
    assert result["status"].item() == Status.ok
    assert result["nu"].item() == pytest.approx(case["nu"][estimator], abs=1e-4)


def test_a_function_that_float64_gets_wrong():
    x = qmc.Halton(1, scramble=False).fast_forward(1).random(2048)[:, 0]
    room = np.maximum(1 - ((x - 0.5) / 0.45) ** 2, 1e-300)
    result = estimate_smoothness(
        x, abs(x - 1 / 3) ** 2.5 * np.exp(1 - 1 / room), sizes=[256, 512, 2048], **FIXED
    )
    assert (result["status"] == Status.ok).all()
    np.testing.assert_allclose(result["nu"], [5.006, 4.856, 4.388], atol=6e-4)


def brute_force(x, y, estimator, lengthscale, grid):
    """The objective (ν, series) from SciPy's Bessel function and a dense inverse."""
    values = []
    for nu in grid:
        t = np.sqrt(2 * nu) * np.linalg.norm(x[:, None] - x, axis=2) / lengthscale + np.eye(len(x))
        k = 2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t)
        np.fill_diagonal(k, 1)
        inverse = np.linalg.inv(k)
        if estimator.startswith("ml"):
            fit, log_det = (y * (inverse @ y)).sum(axis=0), np.linalg.slogdet(k)[1]
        else:
            fit, log_det = ((inverse @ y) ** 2).T @ (1 / np.diag(inverse)), -np.log(np.diag(inverse)).sum()
        values.append((len(x) * np.log(fit) if estimator.endswith("profiled") else fit) + log_det)
    return np.array(values)


@pytest.mark.parametrize("estimator", ["ml", "cv", "ml_profiled", "cv_profiled"])
def test_the_minimum_is_global(estimator):
    rng, grid = np.random.default_rng(8), np.geomspace(0.2, 6, 1200)
    x = rng.random((12, 2))
    y = np.sin(x @ rng.normal(0, 4, (2, 300))) + rng.standard_normal((12, 300)) * rng.uniform(0, 0.4, 300)
    y *= 10 ** rng.uniform(-1, 1, 300)
    values = brute_force(x, y, estimator, 0.3, grid)
    padded = np.pad(values, ((1, 1), (0, 0)), constant_values=np.inf)
    several = ((values < padded[:-2]) & (values < padded[2:])).sum(axis=0) > 1
    assert several.any() or estimator.startswith("ml")
    nu = estimate_smoothness(x, y, estimator, 0.3, 1.0)["nu"].values[0]
    at_ours = np.array([np.interp(nu[s], grid, values[:, s]) for s in range(300)])
    assert (at_ours - values.min(axis=0)).max() < 0.01


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), x_unit=st.floats(-150, 150), y_unit=st.floats(-200, 200), cv=st.booleans())
def test_order_units_and_company_change_nothing(seed, x_unit, y_unit, cv):
    (x, y), estimator = cusp(seed=seed), "cv" if cv else "ml"
    alone = estimate_smoothness(x[:25], y[:25], estimator, **FIXED)["nu"].item()
    order = np.r_[np.random.default_rng(seed).permutation(25), 25:40]
    a, b = 10**x_unit, 10**y_unit
    series = np.column_stack([np.cos(9 * x), y])[order]
    together = estimate_smoothness(a * x[order], b * series, estimator, 0.2 * a, b, sizes=[40, 25])
    assert together["nu"].sel(n=25, series=1).item() == pytest.approx(alone, abs=2e-5)
    in_company = estimate_smoothness(x[order], series, estimator, sizes=[40, 25], **FIXED)
    assert in_company["nu"].sel(n=25, series=1).item() == pytest.approx(alone, abs=1e-8)


def test_a_grid_in_any_order_is_recognised():
    x = np.argwhere(np.ones((70, 81))) / 64
    y = np.linalg.norm(x - 0.53, axis=1) ** 0.7 * 30
    order = np.random.default_rng(0).permutation(len(x))
    plain, shuffled = (
        estimate_smoothness(x[k], y[k], bounds=(0.5, 3), **FIXED) for k in (slice(None), order)
    )
    assert plain["nu"].item() == shuffled["nu"].item()
    exact = estimate_smoothness(x, y, bounds=(0.5, 3), engine="exact", **FIXED)
    assert plain["nu"].item() == pytest.approx(exact["nu"].item(), abs=0.01)


@pytest.mark.parametrize(
    ("bounds", "status"), [((0.2, 0.6), "at_upper_bound"), ((5.0, 6.0), "at_lower_bound")]
)
def test_an_estimate_at_a_bound_is_the_bound(bounds, status):
    result = estimate_smoothness(*cusp(), bounds=bounds, **FIXED)
    meanings = dict(zip(result["status"].flag_values, result["status"].flag_meanings.split(), strict=True))
    assert meanings[result["status"].item()] == status
    assert result["nu"].item() == bounds[status == "at_upper_bound"]


@pytest.mark.parametrize("estimator", ["ml", "cv_profiled"])
def test_data_without_information_are_degenerate(estimator):
    x, y = cusp()
    result = estimate_smoothness(x, np.column_stack([0 * y, y]), estimator, sizes=[1, 40], **FIXED)
    assert (result["status"] == Status.degenerate).values.tolist() == [[True, True], [True, False]]
    assert np.isnan(result["nu"]).values.tolist() == [[True, True], [True, False]]
    assert (
        estimate_smoothness(1e6 * np.arange(9), y[:9], estimator, **FIXED)["status"].item()
        == Status.degenerate
    )


def test_rounded_values_limit_the_estimate():
    x = np.arange(1, 256) / 256
    for y, options in [
        (np.sin(3 * x).astype(np.float32), {}),
        (np.sin(3 * x).round(5), {"resolution": 1e-5}),
    ]:
        result = estimate_smoothness(x, y, **FIXED, **options)
        assert result["status"].item() == Status.data_limited
        assert 0.5 < result["nu"].item() < 4


def test_the_end_of_the_precision_ladder_is_reported():
    x = np.arange(1, 30.0)
    result = estimate_smoothness(x, np.cos(x), lengthscale=1e40, scale=1e160, bounds=(1, 6))
    assert result["status"].item() == Status.precision_limited
    assert 1 < result["nu"].item() == result["searched_to"].item() < 6


def test_repeated_and_nearly_repeated_points():
    x, y = cusp()
    plain = estimate_smoothness(x, y, **FIXED)["nu"].item()
    assert estimate_smoothness(np.r_[x, x[3]], np.r_[y, y[3]], **FIXED)["nu"].item() == plain
    with pytest.raises(ValueError, match="row 3 and row 40"):
        estimate_smoothness(np.r_[x, x[3]], np.r_[y, 9.0], **FIXED)
    # In the limit, a close pair observes a derivative, whatever the gap.
    close = [np.r_[x, x[3] + gap] for gap in (1e-7, 1e-12)]
    wide, narrow = (estimate_smoothness(z, abs(z - 0.4) ** 0.8, **FIXED) for z in close)
    assert narrow["status"].item() == Status.ok
    assert narrow["nu"].item() == pytest.approx(wide["nu"].item(), abs=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lengthscale": None}, "lengthscale is required"),
        ({"scale": None}, "scale is required"),
        ({"scale": -1}, "scale must be a positive"),
        ({"lengthscale": np.nan}, "lengthscale must be a positive"),
        ({"estimator": "mle"}, "estimator must be one of"),
        ({"engine": "fast"}, "engine must be one of"),
        ({"bounds": (3, 1)}, "lower < upper"),
        ({"bounds": (0, 1)}, "lower end of bounds"),
        ({"sizes": [41]}, "sizes must be integers from 1 to"),
        ({"sizes": [2.5]}, "sizes must be integers"),
        ({"y": np.ones(39)}, "x has 40 rows but y has 39"),
        ({"y": np.r_[np.ones(39), np.nan]}, "row 39"),
        ({"y": np.ma.masked_less(np.arange(40), 2)}, "masked"),
        ({"y": np.ones(40) * 1j}, "real numbers"),
        ({"x": np.ones((40, 1, 1))}, "one or two dimensions"),
        ({"x": np.arange(50_000.0) ** 2, "y": np.ones(50_000), "engine": "exact"}, "at most 10,000"),
    ],
)
def test_bad_arguments_name_their_cause(change, message):
    x, y = cusp()
    with pytest.raises(ValueError, match=message):
        estimate_smoothness(**{"x": x, "y": y, **FIXED} | change)


@pytest.mark.parametrize(("order", "lengthscale", "amplitude"), [(2.38, 2.89, 9000), (2.8, 1.0, 60_000)])
def test_cv_finds_a_deeper_minimum_beyond_a_rise(order, lengthscale, amplitude):
    """At ν = 3/2 the residuals beside the boundary vanish, which gives CV a second, narrow minimum."""
    x = np.arange(1, 256) / 256
    y = amplitude * abs(x - 0.63) ** order * np.exp(1 - 1 / np.maximum(1 - ((x - 0.5) / 0.45) ** 2, 1e-9))

    def objective(nu):
        inverse = np.linalg.inv(Matern(nu, lengthscale)(abs(x[:, None] - x)))
        return ((inverse @ y) ** 2 / np.diag(inverse) - np.log(np.diag(inverse))).sum()

    grid = np.arange(0.2, 1.7, 0.01)
    found = estimate_smoothness(x, y, "cv", lengthscale, 1.0, bounds=(0.2, 4.1))["nu"].item()
    assert objective(found) <= min(map(objective, grid)) + 1
