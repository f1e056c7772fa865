import json
import subprocess
import sys

import numpy as np
import pytest
from fitting.dense_fit import minimum
from typer.testing import CliRunner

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
    assert {"scale", "lengthscale", "mean", "status"} <= set(result)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "xarray", "pandas", "matplotlib", "scipy.optimize"}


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
