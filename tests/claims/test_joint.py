import io
import json

import numpy as np
import pytest
from fitting.dense_fit import minimum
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
