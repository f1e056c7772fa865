import fcntl
import math
import shutil
import sys
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import pytest
from study.harness import TRUTH, gpstudy, write_study
from typer.testing import CliRunner

from gpstudy.cli import app
from gpstudy.study.cluster.base import new_token
from gpstudy.study.cluster.client import Remote
from gpstudy.study.cluster.local import local_cluster
from gpstudy.study.cluster.profile import Local
from gpstudy.study.config import read_study
from gpstudy.study.errors import StudyError
from gpstudy.study.planning import make_plan
from gpstudy.study.simulate import Simulation
from gpstudy.study.store.cube import open_cube, write_cube
from gpstudy.study.store.folder import Folder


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
    return Project(write_study(folder), folder / 'out::; "{put}"', tmp_path / "control")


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


@pytest.fixture(scope="session")
def remote(tmp_path_factory):
    """Two workers, for the tests in the xdist group "one cluster"."""
    with local_cluster(Local(), [2**31] * 2, 2**33, str(tmp_path_factory.mktemp("cluster"))) as cluster:
        opened = Remote(cluster.connection, "tests")
        with opened.client:
            yield opened


@dataclass(frozen=True)
class Simulated:
    jobs: tuple
    cube: dict

    @property
    def shards(self) -> int:
        return sum(len(job.shards) for job in self.jobs)

    @property
    def cells(self) -> int:
        """Of the tasks, which is what was computed, whether or not it was kept."""
        return sum(
            len(job.nu0) * len(job.replicates) * math.prod(map(len, job.labels.values())) for job in self.jobs
        )


@pytest.fixture
def simulate(remote, tmp_path):
    """Plans, simulates and assembles in this process, without Snakemake."""
    serial = count()

    def run(experiments, out="out", truth=TRUTH, seed=7, divide=False) -> Simulated:
        study = read_study(write_study(tmp_path, {"seed": seed, "experiments": experiments}, truth))
        folder = Folder(tmp_path / out)
        folder.scratch.mkdir(parents=True, exist_ok=True)
        jobs = make_plan(study, folder / "shards").jobs
        remote.connection = replace(remote.connection, run=new_token())
        divided = {job.name: job.memory for job in jobs if divide}
        if failures := Simulation(folder, study.model_dump(mode="json"), remote, divided, sys.stdout).run(
            jobs
        ):
            raise StudyError("\n".join(failures))
        write_cube(study, folder / "shards", path := tmp_path / f"{next(serial)}.zarr")
        return Simulated(jobs, {name: data.load() for name, data in open_cube(path).items()})

    return run
