"""Recomputing tells honest cubes from changed ones."""

import numpy as np
import pytest
from study.harness import gpstudy, write_study

from gpstudy.study.replay import Cell, replay

pytestmark = pytest.mark.xdist_group("one cluster")
# Its factorisations in float64 come close to the end of that rung.
SMOOTH = {"truth": "sample_path", "nu0": 2.5, "d": 1, "max_n": 511, "estimators": ["ml", "cv", "cv_profiled"]}
# Without noise in the data, its estimates of the noise and of λ lie in flat valleys.
JOINT = {"measure": "joint", "truth": "sample_path", "nu0": 1.5, "d": 1, "min_n": 127, "max_n": 255}
JOINT |= {"free": ["nu", "scale", "lengthscale", "noise"]}
OTHER_PROCESSOR = {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": 2}


def test_an_honest_archive_agrees_under_other_rounding(tmp_path):
    experiments = {"it": SMOOTH | {"replicates": 6}, "joint": JOINT | {"replicates": 6}}
    config = write_study(tmp_path, {"seed": 11, "experiments": experiments})
    gpstudy("run", config, "--cores", 1, cwd=tmp_path)
    gpstudy("archive", "results", "it.zip", cwd=tmp_path)
    output = gpstudy("verify", "it.zip", "--recompute", 12, cwd=tmp_path, env=OTHER_PROCESSOR)
    assert output.count("agrees with the cube") == 12


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("nu", lambda nu: nu + 5e-4),
        ("nu", lambda nu: nu.where(nu.n != 7)),
        ("nu", lambda nu: nu + 1e-3 * (nu.estimator == "cv_profiled")),
        ("data_fit", lambda fit: fit * 1.001),
        ("data_fit", lambda fit: fit.where(fit.nu_node > 0.21)),
        ("log_det", lambda log_det: log_det + 0.01),
        ("status", lambda status: status * 0 + 1),
        ("fill_distance", lambda h: h + 1e-5),
    ],
)
def test_a_real_change_is_caught(simulate, name, change):
    cube, cell = simulate({"it": SMOOTH | {"max_n": 31, "replicates": 2}}).cube, Cell("it", 1, 2.5, 1)
    assert replay(cube, cell, run_code=False).agrees
    cube["it"][name] = change(cube["it"][name]).transpose(*cube["it"][name].dims)
    assert not replay(cube, cell, run_code=False).agrees


@pytest.mark.parametrize(
    ("name", "factor"), [("nu", 1.01), ("scale", 1.1), ("lengthscale", 1.1), ("noise", np.nan), ("status", 4)]
)
def test_a_real_change_to_a_joint_estimate_is_caught(simulate, name, factor):
    cube, cell = simulate({"it": JOINT | {"estimators": "ml"}}).cube, Cell("it", 1, 1.5, 0)
    assert replay(cube, cell, run_code=False).agrees
    cube["it"][name] = cube["it"][name] * factor
    assert not replay(cube, cell, run_code=False).agrees


def test_the_last_bits_of_a_users_truth_may_change_and_no_more(simulate):
    source = "import numpy as np\ndef f(x, nu0, rng): return np.exp(np.sin(3 * x[:, 0])).astype(np.float32)"
    own = {
        "truth": {"python": "truths.py:f", "kind": "smooth"},
        "d": 1,
        "max_n": 31,
        "amplitudes": 1,
        "max_level": 12,
    }
    honest = simulate({"it": own}, truth=source).cube["it"]
    for ending, agrees in (
        (" * 0.7 / 0.7", True),
        (" + 1e-4 * np.cos(999 * x[:, 0], dtype=np.float32)", False),
    ):
        settings = honest.attrs["settings"].replace("np.float32)", "np.float32)" + ending)
        result = replay({"it": honest.assign_attrs(settings=settings)}, Cell("it", 1, 1.0, 0), run_code=True)
        assert result.agrees == agrees
