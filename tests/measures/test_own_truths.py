"""A truth's own settings, as experiments see them."""

import json

import numpy as np
import pytest
from in_process import outcomes, simulate, verdicts

from gpstudy.measures.base import Task
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, rounded
from gpstudy.study.config import parse_study, stored_experiment
from gpstudy.study.errors import StudyError


def observed(truth, nu0=1.0, d=1, max_n=255, replicates=1, arithmetic=FLOAT64, **more):
    settings = {"truth": truth, "nu0": nu0, "d": d, "max_n": max_n, "replicates": replicates, **more}
    sample = stored_experiment(settings).observe(Task(1, d, (nu0,), range(replicates)))
    return sample.x, rounded(sample.data.values(len(sample.x), arithmetic))


def test_a_path_has_its_own_parameters_whatever_the_models():
    own = observed({"name": "sample_path", "lengthscale": 0.5, "scale": 3}, kernel={"lengthscale": 0.1})[1]
    assert own == pytest.approx(3 * observed("sample_path", kernel={"lengthscale": 0.5})[1])
    truth = {"name": "sample_path", "scale": 3}
    wrong = simulate(measure="prediction", truth=truth, nu0=1, nu=1, d=1, max_n=31, replicates=5)
    assert outcomes(wrong, "path_coverage") == {"not_applicable"}


def test_a_singularity_can_lie_anywhere_with_any_lengthscale():
    x, y = observed({"name": "singular", "centre": [0, 0.25], "lengthscale": 0.7}, d=2)
    assert y[:, 0] == pytest.approx(np.exp(-np.hypot(x[:, 0], x[:, 1] - 0.25) / 0.7))


@pytest.mark.parametrize("arithmetic", LADDER[:3])
def test_a_jump_is_a_power_of_the_room_in_a_ball(arithmetic):
    for nu0, power in ((-0.5, 0), (1.0, 1.5)):
        x, y = observed("jump", nu0, d=2, arithmetic=arithmetic)
        room = 1 - ((x - 0.5) ** 2).sum(axis=1) / 0.04
        assert y[:, 0] == pytest.approx((room > 0) * abs(room) ** power)


def test_on_a_jump_the_estimate_tends_to_a_half_but_no_theorem_applies():
    data = simulate(truth="jump", nu0=0, d=1, max_n=15, max_level=60, estimators="ml", amplitudes=1)
    [row] = verdicts(data, "ml_limit")
    assert row["verdict"] == "not_applicable" and row["estimate"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", ["sample_path", "translates"])
def test_noise_is_independent_and_extends_with_n(name):
    noisy = observed({"name": name, "noise": 0.1}, replicates=20, arithmetic=LADDER[1])[1]
    errors = noisy - observed(name, replicates=20)[1]
    assert errors.std() == pytest.approx(0.1, rel=0.03)
    assert abs(np.corrcoef(errors.T) - np.eye(20)).max() < 0.25
    assert observed({"name": name, "noise": 0.1}, max_n=31)[1][:, 0] == pytest.approx(noisy[:31, 0])


def test_predictions_from_noisy_data_are_judged_against_the_function():
    truth = {"name": "constant", "noise": 1}
    data = simulate(measure="prediction", truth=truth, nu=0.5, kernel={"lengthscale": 1e-6}, d=1, max_n=7)
    assert data["largest_error"].values == pytest.approx(1)


def test_a_truth_of_no_declared_kind_is_read_but_not_judged():
    source = "def f(x, nu0, rng):\n    return abs(x[:, 0] - 0.3)\n"
    data = simulate(truth={"python": "f.py:f", "source": source}, d=1, max_n=63, amplitudes=1)
    assert json.loads(data.attrs["facts"])["kind"] is None
    assert [row["reason"] for row in verdicts(data, "ml_limit")] == ["the truth declares no kind"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"truth": "singular", "nu0": 0}, "nu0 must be positive for this truth"),
        ({"nu0": -0.1}, "at least 0 in d = 1"),
        ({"truth": {"name": "jump", "lengthscale": 0.5}}, "at most 0.49"),
        ({"truth": {"name": "singular", "centre": [[0.1, 0.2]]}}, "needs one for each axis"),
        ({"truth": {"name": "singular", "centre": 1.5}}, "truth.centre: should be less than or equal to 1"),
        ({"truth": {"name": "jump", "noise": 0.1}, "max_level": 30}, "noise"),
    ],
)
def test_an_impossible_truth_is_refused(changes, message):
    settings = {"truth": "jump", "nu0": 1, "d": 1, "max_n": 7} | changes
    with pytest.raises(StudyError, match=message):
        parse_study({"seed": 1, "experiments": {"it": settings}})
