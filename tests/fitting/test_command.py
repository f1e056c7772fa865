import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fitting.dense_fit import minimum
from typer.testing import CliRunner

import gpstudy
from gpstudy.cli import app


@pytest.fixture
def file(tmp_path, survey):
    path = tmp_path / "survey.csv"
    np.savetxt(path, np.column_stack(survey), "%.3f", ",", header="$\\east$,north,$\\h\x1b[2J$", comments="")
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


def test_json_without_the_heavy_libraries(file, survey):
    command = [sys.executable, "-X", "importtime", "-m", "gpstudy", "fit", file, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    best, deviance = minimum(*survey, {"nu": 1, "lengthscale": 3})
    assert (result["nu"], result["log_likelihood"]) == pytest.approx((best["nu"], -deviance / 2), abs=1e-3)
    assert {"scale", "lengthscale", "mean", "noise_interval", "error"} <= set(result)
    assert (result["status"], result["noise"]) == ("ok", 0)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "xarray", "matplotlib", "scipy.optimize"}


def test_the_plot_keeps_names_as_text_and_replaces_no_file_unasked(file, tmp_path):
    plot = tmp_path / "fit.png"
    plot.write_text("mine")
    refused = run(file, "--plot", plot)
    assert refused.exit_code == 1 and "--overwrite" in refused.stderr
    assert plot.read_text() == "mine"
    done = run(file, "--plot", plot, "--overwrite")
    assert done.exit_code == 0 and "\x1b" not in done.stdout
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_an_error_is_one_line(file):
    refused = run(file, "--response", "depth")
    assert refused.exit_code == 1
    assert refused.stderr.startswith(f"error: {file}: there is no column 'depth'")


def test_predictions_are_written_and_names_stay_text(tmp_path, survey):
    file, points, out = (tmp_path / name for name in ("data.csv", "points.csv", "out.csv"))
    pd.DataFrame(np.column_stack(survey), columns=["=1+1", "mean", "h"]).to_csv(file, index=False)
    points.write_text("mean;label;=1+1\n2,5;a;7\n3;b;1,25\n")
    assert run(file, "--predict", points, "--out", out).exit_code == 0
    written, expected = pd.read_csv(out), gpstudy.fit(*survey).predict([[7, 2.5], [1.25, 3]])
    assert list(written)[:2] == ["'=1+1", "mean (input)"] and set(written["status"]) == {"ok"}
    for name in ("mean", "variance", "lower", "upper"):
        assert written[name].to_numpy() == pytest.approx(expected[name].values)
    assert "--overwrite" in run(file, "--predict", points, "--out", out).stderr
    assert "which is read" in run(file, "--predict", points, "--out", file, "--overwrite").stderr
    assert "go together" in run(file, "--predict", points).stderr


def test_a_long_fit_shows_progress_apart_from_its_result(file, monkeypatch):
    assert not run(file).stderr
    monkeypatch.setattr("gpstudy.fitting.progress.QUIET", 0)
    done = run(file, "--json")
    assert "testing for noise" in done.stderr and json.loads(done.stdout)["n"] == 40
    assert not run(file, "--no-progress").stderr
