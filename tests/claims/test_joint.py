import io
import json

import numpy as np
import pytest
from fitting.dense_fit import kernel_matrix, minimum
from in_process import restated, simulate, verdicts

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Results
from gpstudy.claims.joint import rate_of_rmse
from gpstudy.measures.base import Task
from gpstudy.report import figures
from gpstudy.status import Status
from gpstudy.study.config import stored_experiment

PATHS = {"measure": "joint", "truth": "sample_path", "nu0": 0.75, "d": 1, "estimators": "ml"}
NOISY = PATHS | {"truth": {"name": "sample_path", "noise": 0.1}}


def outcome(data, claim, case):
    rows = json.loads(json.dumps(verdicts(data, claim)))
    plot = next(each.plot for each in CLAIMS if each.id == claim)
    figures.draw(plot, {"it": Results.of("it", data)}, rows).savefig(io.BytesIO(), format="png", dpi=20)
    [row] = [row for row in rows if case in row["case"]]
    return row["verdict"]


@pytest.mark.parametrize("family", ["ml", "cv"])
def test_the_measure_agrees_with_a_dense_fit(family):
    data = simulate(**PATHS | {"estimators": family, "max_n": 63, "free": ["nu", "scale"]})
    seen = stored_experiment(json.loads(data.attrs["settings"])).replay(Task(1, 1, (0.75,), range(1)))["data"]
    x, y, start = seen["x1"].values[:, None], seen["y"].values, {"nu": 0.75, "scale": 1.0}
    best, _ = minimum(x, y, start, lengthscale=0.2, nugget=0.0, mean=0.0, estimator=family)
    last = data.sel(n=63).squeeze()
    assert {name: last[name].item() for name in best} == pytest.approx(best, rel=5e-3)
    assert (last["status"], last["lengthscale"], last["noise"]) == (Status.ok, 0.2, 0)


def wendland(x, nu, lengthscale):
    r = np.minimum(abs(x - x.T) / lengthscale, 1)
    return (1 - r) ** 4 * (4 * r + 1)


def brownian(x, nu, lengthscale):
    least = np.minimum(x, x.T)
    return least**3 / 3 + abs(x - x.T) * least**2 / 2


def on_the_circle(x, nu, lengthscale):
    return kernel_matrix(
        np.column_stack([np.cos(2 * np.pi * x), np.sin(2 * np.pi * x)]) / (2 * np.pi), nu, 0.2
    )


OWN = {"python": "k.py:k", "source": "def k(r, nu, length):\n    return (1 + (r / length) ** 2) ** -nu"}


@pytest.mark.parametrize("family", ["ml", "cv"])
@pytest.mark.parametrize(
    ("settings", "kernel"),
    [
        ({"family": "wendland", "nu": 1.5, "free": ["lengthscale", "scale", "noise"]}, wendland),
        ({"family": "brownian", "free": ["scale", "noise"]}, brownian),
        (
            {"family": OWN, "free": ["nu", "scale", "noise"]},
            lambda x, nu, _: (1 + ((x - x.T) / 0.2) ** 2) ** -nu,
        ),
        ({"domain": "torus", "free": ["nu", "scale", "noise"]}, on_the_circle),
    ],
)
def test_with_any_kernel_the_estimate_minimises_the_dense_objective(settings, kernel, family):
    data = simulate(**NOISY | {"nu0": 2, "estimators": family, "min_n": 127, "max_n": 128} | settings)
    seen = stored_experiment(json.loads(data.attrs["settings"])).replay(Task(1, 1, (2.0,), range(1)))["data"]
    x, y, last = seen["x1"].values[:, None], seen["y"].values, data.isel(n=-1).squeeze()
    found = {name: last[name].item() for name in ("nu", "scale", "lengthscale", "noise")}

    def objective(nu, scale, lengthscale, noise):
        inverse = np.linalg.inv(scale**2 * kernel(x, nu, lengthscale) + noise**2 * np.eye(len(y)))
        if family == "ml":
            return y @ inverse @ y - np.linalg.slogdet(inverse)[1]
        return ((inverse @ y) ** 2 / inverse.diagonal() - np.log(inverse.diagonal())).sum()

    assert last["status"] <= Status.at_upper_bound
    for name in settings["free"]:
        for step in (0.97, 1.03):
            if name != "nu" or 0.2 < found["nu"] * step < 6:
                assert objective(**found | {name: step * found[name]}) > objective(**found) - 1e-4


def test_a_kernel_without_a_smoothness_has_its_own_parameters_estimated_in_full_precision():
    """Sums of translates of lengthscale 0.2 lie in the RKHS of every λ below 0.2√2."""
    truth = {"name": "smooth_translates", "family": "gaussian"}
    last = simulate(measure="joint", family="gaussian", truth=truth, d=1, min_n=31, max_n=31, estimators="ml")
    assert last["status"] == Status.ok and np.isnan(last["nu"])
    assert last["lengthscale"].item() == pytest.approx(0.2 * 2**0.5, rel=0.05)


def test_a_kernel_that_takes_no_notice_of_nu_gives_no_estimate():
    ignoring = OWN | {"source": "import numpy as np\ndef k(r, nu, length):\n    return np.exp(-r / length)"}
    data = simulate(**PATHS | {"family": ignoring, "max_n": 31})
    assert (data["status"] == Status.degenerate).all() and data["nu"].isnull().all()


def test_no_longer_lengthscale_is_better_where_cv_levels_off():
    settings = PATHS | {"domain": "torus", "estimators": "cv", "min_n": 8192, "max_n": 8192, "replicates": 6}
    free, held = simulate(**settings), simulate(**settings, free=["nu", "scale"], kernel={"lengthscale": 30})
    part = stored_experiment(json.loads(free.attrs["settings"]))
    for k in range(6):
        task = Task(1, 1, (0.75,), range(k, k + 1))
        ours, longer = (part.objectives_at(task, data.isel(replicate=k)).item() for data in (free, held))
        assert ours < longer + 1e-3
    assert (free["status"] == Status.at_upper_bound).any()


def test_the_joint_limit_on_paths_can_fail():
    data = simulate(**PATHS | {"min_n": 127, "max_n": 1023, "replicates": 8})
    assert outcome(data, "joint_limit", "limit of ν̂") != "contradicted"
    assert outcome(data.assign_coords(nu0=[1.25]), "joint_limit", "limit of ν̂") == "contradicted"
    assert outcome(data, "joint_limit", "λ̂") == "measured"


def test_ignored_noise_takes_the_estimate_to_the_end_of_the_search_once_it_shows():
    for noise, expected in ((0.3, "consistent"), (1e-4, "inconclusive")):
        truth = {"name": "self_similar", "noise": noise}
        data = simulate(truth=truth, nu0=1, d=1, max_n=1023, estimators="ml", amplitudes=1, bounds=[0.4, 3])
        assert outcome(data, "noise_rate", "ignored") == expected
        assert [row["reason"] for row in verdicts(data, "ml_limit")] == ["the data are noisy"]


def test_the_rate_with_noise_estimated_can_fail():
    small = simulate(**NOISY | {"max_n": 31, "free": ["nu", "noise"]}).isel(replicate=[0] * 400)
    small = restated(small.assign(status=small["status"] * 0 + 1), "settings", replicates=400)
    z = np.random.default_rng(0).standard_normal(small["nu"].shape)
    for exponent, expected in ((-0.2, "consistent"), (-0.5, "contradicted")):
        data = small.assign(nu=0.75 + 0.1 * small["nu"].copy(data=z) * small["n"] ** exponent)
        assert outcome(data, "noise_rate", "RMSE") == expected


def test_the_standard_error_of_that_rate_is_its_spread():
    rng, n = np.random.default_rng(1), 2.0 ** np.arange(5, 11)
    found = [rate_of_rmse(n, rng.standard_normal((6, 20)) * n[:, None] ** -0.25) for _ in range(400)]
    assert np.mean([m.estimate for m in found]) == pytest.approx(-0.25, abs=0.01)
    assert np.mean([m.standard_error for m in found]) == pytest.approx(
        np.std([m.estimate for m in found]), rel=0.15
    )
