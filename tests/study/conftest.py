import fcntl
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from study.harness import gpstudy, write_study
from typer.testing import CliRunner

from gpstudy.cli import app


@dataclass(frozen=True)
class Project:
    config: Path
    outdir: Path
    control: Path

    @property
    def arguments(self) -> tuple:
        return "run", self.config, "--outdir", self.outdir, "--cores", 2

    def run(self, *more: object, **options) -> str:
        return gpstudy(*self.arguments, *more, **options)


@pytest.fixture(scope="session")
def reference(tmp_path_factory, worker_id) -> Path:
    """The output of an undisturbed run on one worker, made once for all of pytest's processes. Read only."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "reference"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "results" / "report.html").exists():
            gpstudy("run", write_study(folder), "--cores", 1, cwd=folder)
    return folder / "results"


@pytest.fixture
def project(tmp_path) -> Project:
    """Its paths hold what a shell or Snakemake could misread."""
    folder = tmp_path / "it's {a} $study"
    (tmp_path / "control").mkdir()
    return Project(write_study(folder), folder / 'out; "{put}"', tmp_path / "control")


@pytest.fixture
def finished(project, reference) -> Project:
    shutil.copytree(reference, project.outdir)
    return project


@pytest.fixture
def cli():
    """Runs a command in this process, and returns its output once the exit status is as expected."""

    def invoke(*arguments: object, fails: bool = False) -> str:
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return invoke
