import json
import subprocess
import sys
from pathlib import Path

import pytest
from in_process import simulate

from gpstudy import Status

EXAMPLE = Path(__file__).parents[2] / "examples/extension/study.yaml"
SMALL = {"truth": "self_similar", "nu0": 1.5, "d": 1, "max_n": 127, "amplitudes": 1e-3, "estimators": "ml"}


def plugin(source, **declared):
    return {"python": "mine.py:f", "source": "import numpy as np\n" + source, **declared}


def test_the_worked_example_runs_and_gets_its_verdicts(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "gpstudy", "run", EXAMPLE, "--outdir", tmp_path / "out"], check=True
    )
    found = {
        (v["claim"], v["estimator"]): v["verdict"]
        for v in json.loads((tmp_path / "out/verdicts.json").read_text())
        if v["experiment"] != "own_kernel"
    }
    for key in [("ml_limit", "ml"), ("ml_limit", "posterior_mode"), ("path_ml_lower_bound", "ml")]:
        assert found[key] == "consistent"


def test_a_users_estimator_is_minimised_like_a_built_in_one():
    own = plugin("def f(data_fit, log_det, n, nu): return n * np.log(data_fit) + log_det", terms="cv")
    nu = simulate(**SMALL | {"estimators": ["cv_profiled", own]})["nu"].sel(n=127)
    assert nu.sel(estimator="f").item() == pytest.approx(nu.sel(estimator="cv_profiled").item(), abs=1e-6)


def test_a_users_kernel_climbs_the_ladder_only_if_it_can():
    source = "def f(r, nu, lengthscale): return (1 + (r / lengthscale) ** 2 / (2 * nu)) ** -nu"
    plain, precise = (
        simulate(**SMALL, family=plugin(source, any_precision=flag)).sel(n=63).squeeze()
        for flag in (False, True)
    )
    assert plain["status"] == Status.precision_limited
    assert precise["bits"] > 53 and precise["status"] <= Status.at_upper_bound


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"design": plugin("def f(n, d, rng): return np.linspace(0, 1, n)[:, None]")}, "not nested"),
        ({"design": plugin("def f(n, d, rng): return np.full((n, d), 0.5)")}, "repeats a point"),
        ({"design": plugin("def f(n, d, rng): return rng.normal(size=(n, d))")}, r"values in \[0, 1\]"),
        (
            {"truth": plugin("def f(x, nu0, rng): return x[1:, 0]", kind="sobolev")},
            "must return 127 real numbers",
        ),
        ({"truth": plugin("def f(x, nu0, rng): return x[:, 0] * np.nan", kind="sobolev")}, "not finite at x"),
        ({"family": plugin("def f(r, nu, l): return np.where(r > 0, np.exp(-r), np.nan)")}, "zero included"),
    ],
)
def test_a_faulty_extension_is_named(change, message):
    with pytest.raises(ValueError, match=f"mine.py:f.*{message}"):
        simulate(**SMALL | change)
