import numpy as np
import pytest
from fitting.dense_fit import kernel_matrix, minimum, path
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.engines.choice import Method
from gpstudy.engines.holes import Perforated
from gpstudy.estimators.chart import Chart
from gpstudy.estimators.joint import estimate_jointly
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.surface import Surface
from gpstudy.model.domain import Box, Sphere
from gpstudy.model.process import Model


def observed(x, y):
    return Observed(Box.around(x), x, y)


@pytest.mark.parametrize("family", ["ml", "cv"])
@pytest.mark.parametrize("free", [["nu"], ["lengthscale", "scale"], ["nu", "lengthscale", "noise"]])
def test_any_parameters_may_be_free(family, free):
    rng = np.random.default_rng(5)
    x = rng.random((40, 1))
    y = path(x, 1.2, 0.3, rng) + 0.05 * rng.standard_normal(40) * ("noise" in free)
    found = estimate_jointly(observed(x, y), Model(1.2, 0.3), free, family)
    values = {"nu": 1.2, "lengthscale": 0.3, "scale": 1.0, "nugget": 0.0025 * ("noise" in free)}
    start = {name: values.pop(name) for name in (name.replace("noise", "nugget") for name in free)}
    best, least = minimum(x, y, start, **values, mean=0.0, estimator=family)
    assert {name: getattr(found.model, name) for name in best} == pytest.approx(best, rel=5e-3)
    assert (found.optimum.objective, found.status) == (pytest.approx(least, abs=1e-4), "ok")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(-1.5, 1.5))
def test_a_chart_keeps_the_metric(first, second, rotation):
    data = observed(np.eye(2), np.zeros(2))
    model = Model(1.0, 0.5, input_scales=(np.exp(first), np.exp(second)), rotation=rotation)
    chart = Chart.of(data, model, frozenset({"lengthscale", "input_scales", "rotation"}), (0.2, 6))
    a, b = (m.metric(data.domain) / m.lengthscale for m in (model, chart.model(chart.vector(model))))
    assert b @ b.T == pytest.approx(a @ a.T, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("rotation", [0.0, 0.4])
@pytest.mark.parametrize("method", [Method(True, 0), Method(True, 60), Method(False, 60)])
def test_every_engine_takes_noise_a_metric_and_a_trend(method, rotation):
    x, rng = np.indices((24, 21)).reshape(2, -1).T / 32, np.random.default_rng(0)
    model = Model(1.3, 0.1, 2.0, 0.1, (1.3, 1.0), rotation, "linear")
    c, s = np.cos(rotation), np.sin(rotation)
    lower = np.linalg.cholesky(
        4 * kernel_matrix(x @ [[c, -s], [s, c]] / [1.3, 1], 1.3, 0.1) + 0.01 * np.eye(len(x))
    )
    z = rng.standard_normal(len(x))
    basis = np.linalg.solve(lower, np.column_stack([np.ones(len(x)), x]))
    deviance = np.linalg.lstsq(basis, z)[1][0] + 2 * np.log(lower.diagonal() * np.sqrt(2 * np.pi)).sum()
    surface = Surface.arranged(observed(x, lower @ z), "ml", Model(1, 1), "linear", sparse=True).using(method)
    value = surface.at(model, False)
    assert value.objective == pytest.approx(deviance, abs=0.3 if method.neighbours else 1e-6)
    by_point = (value.scores**2 + 2 * value.log_deviations + np.log(2 * np.pi)).sum()
    assert by_point == pytest.approx(value.objective, abs=1e-6)


def test_stencils_around_holes_agree_with_the_exact_engine(monkeypatch):
    monkeypatch.setattr("gpstudy.engines.holes._FEWEST", 0)
    x = np.indices((40, 40)).reshape(2, -1).T / 32
    x = x[(np.hypot(*(x - 0.3).T) > 0.15) & (np.random.default_rng(0).random(len(x)) > 0.1)]
    model, y = Model(0.8, 0.1, noise=0.1), np.sin(9 * x[:, 0]) * x[:, 1]
    surface = Surface.arranged(observed(x, y), "ml", model, "zero", sparse=True).using(Method(False, 40))
    exact = surface.using(Method(False, 0)).at(model, False).objective
    assert surface.at(model, False).objective == pytest.approx(exact, abs=0.3)
    assert isinstance(surface.sample, Perforated)
    assert len(surface.sample._engines[surface.method].groups.groups) == 1  # which were never needed


def test_a_pilot_leads_to_the_estimate_on_all_the_points():
    rng, n, rho = np.random.default_rng(3), 8000, np.exp(-1 / 50)
    y = rng.standard_normal(n)
    for i in range(1, n):
        y[i] = rho * y[i - 1] + np.sqrt(1 - rho**2) * y[i]
    data = observed(np.arange(n, dtype=float)[:, None], y + 0.2 * rng.standard_normal(n))
    found = estimate_jointly(data, Model(1, 1), ["nu", "lengthscale", "scale", "noise"])
    assert (found.surface.n, found.status) == (n, "ok") and 0 < found.error < 0.01
    assert (found.model.nu, found.model.noise) == pytest.approx((0.5, 0.2), rel=0.15)


def test_the_sphere_has_chords_in_degrees():
    x = np.array([[0.0, 0], [180, 0], [-170, 90], [350, 89.9]])
    for sphere in (Sphere(), Sphere.around(x[1:])):
        assert sphere.distance(x[:1], x)[0, :3] == pytest.approx(np.degrees([0, 2, 2**0.5]))
        distances, rows = sphere.nearest(x, x[2:3], 2)
        assert rows.tolist() == [[2, 3]] and distances[0, 1] == pytest.approx(0.1)
    assert abs(Sphere().embed(Sphere().probes(2000)).mean(axis=0)).max() < 0.3
