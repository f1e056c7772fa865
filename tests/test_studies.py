"""Studies from Python, and the example notebook."""

import json
from pathlib import Path

import nbformat
import pytest
import xarray as xr
from nbclient import NotebookClient
from study.harness import gpstudy as command

import gpstudy

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.xdist_group("notebook")


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """The notebook with its outputs, and the folder that it has written."""
    folder = tmp_path_factory.mktemp("notebook")
    notebook = nbformat.read(ROOT / "examples" / "conjecture.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return notebook, folder / "results"


def test_the_notebook_shows_its_figure_and_a_new_claim_simulates_nothing(executed):
    notebook, results = executed
    assert any(
        "image/png" in shown.get("data", {}) for cell in notebook.cells for shown in cell.get("outputs", [])
    )
    assert json.loads((results / "run.json").read_text())["shards_computed"] == 0
    verdicts = gpstudy.load(results).verdicts.set_index("claim")
    assert list(verdicts.loc["any_lengthscale", "verdict"]) == ["consistent"] * 2
    assert verdicts.loc["fall_of_scale", "estimate"] == pytest.approx(-0.25, abs=0.01)
    assert (results / "figures" / "fall_of_scale.pdf").exists()
    assert "any_lengthscale" in (results / "tables" / "claims.csv").read_text()


def test_claims_and_sweeps_survive_an_archive(executed, tmp_path):
    results = executed[1]
    command("archive", results, tmp_path / "study.zip")
    command("rebuild", tmp_path / "study.zip", "--outdir", tmp_path / "again")
    first = gpstudy.load(results)
    for other in map(gpstudy.load, (tmp_path / "study.zip", tmp_path / "again")):
        xr.testing.assert_equal(first.cube, other.cube)
        assert first.verdicts.equals(other.verdicts)
    (config := tmp_path / "config.json").write_text(json.dumps(first.config))
    assert "Tasks:        0" in command("run", config, "--outdir", tmp_path / "again", "--dry-run")


def test_an_archive_of_the_first_release_opens():
    study = gpstudy.load(ROOT / "tests" / "study" / "archive-format-1.zip")
    for claim in study.verdicts["claim"].unique():
        assert study.figure(claim).axes
    with pytest.raises(ValueError, match="no verdict on 'nothing'"):
        study.figure("nothing")


def test_a_failure_is_an_error_that_names_its_cause(tmp_path):
    with pytest.raises(ValueError, match="seed: this key is required"):
        gpstudy.run({"experiments": {}}, tmp_path / "out")
    with pytest.raises(ValueError, match="there is no config"):
        gpstudy.run(tmp_path / "absent.yaml", tmp_path / "out")
    with pytest.raises(ValueError, match="holds no run"):
        gpstudy.load(tmp_path)
