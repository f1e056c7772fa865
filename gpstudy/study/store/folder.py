"""The output folder: what lies where, and who may write there."""

import fcntl
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from gpstudy.study.errors import StudyError
from gpstudy.study.store.integrity import read_record, write_json

DEFAULT_CONFIG = Path("config/config.yaml")
CUBE, VERDICTS, REPORT, RUN = "cube.zarr", "verdicts.json", "report.html", "run.json"
CONFIG, PLAN, SHARDS, LOGS, STATE = "config.resolved.json", "plan.json", "shards", "logs", ".gpstudy"
CLUSTER_LOG = f"{LOGS}/cluster.log"
WRITTEN = (CUBE, VERDICTS, REPORT, RUN, CONFIG, PLAN, SHARDS, LOGS, "figures", "tables")


@dataclass(frozen=True)
class Folder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def manifest(self, experiment: str) -> Path:
        return self / STATE / "manifests" / f"{experiment}.json"

    @property
    def scratch(self) -> Path:
        """Files that matter only to the current run."""
        return self / STATE / "scratch"

    @property
    def connection(self) -> Path:
        """Appears once the run's cluster takes tasks. It holds the keys, so its folder is private."""
        return self.scratch / "cluster" / "connection.json"

    def workspace(self, stage: str, mode: int = 0o777) -> Path:
        path = self.scratch / stage
        if path.exists():
            shutil.rmtree(path)
        path.mkdir(mode, parents=True)
        return path

    def record(self, **fields: Any) -> None:
        write_json(self / RUN, read_record(self / RUN) | fields)

    def refuse_if_foreign(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise StudyError(f"{self.path} is a file; choose a folder for the output")
        taken = [name for name in WRITTEN if os.path.lexists(self / name)]
        if taken and not (self / STATE).is_dir() and not _made_here(self):
            raise StudyError(
                f"{self.path} holds {', '.join(taken)}, which gpstudy did not write and a run could replace; "
                "choose another output folder"
            )

    def require_run(self) -> None:
        if not (self / CONFIG).is_file():
            raise StudyError(f"{self.path} holds no run of gpstudy; give the --outdir of `gpstudy run`")

    def claim(self) -> int:
        """Be the only writer until this process ends. Returns a descriptor for a child that also writes."""
        self.refuse_if_foreign()
        return _lock((self / STATE).resolve())


def _made_here(folder: Folder) -> bool:
    """A copy of a results folder may have lost its hidden files."""
    return (folder / RUN).is_file() and {"shards_computed", "shards_reused"} <= read_record(
        folder / RUN
    ).keys()


@cache
def _lock(state: Path) -> int:
    # The kernel drops these locks when their holders die, so none is ever stale.
    state.mkdir(parents=True, exist_ok=True)
    owner, writers = (os.open(state / name, os.O_RDWR | os.O_CREAT, 0o666) for name in ("owner", "writers"))
    try:
        fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StudyError(
            f"another gpstudy run is using {state.parent}; wait for it to end, or choose another folder"
        ) from None
    except OSError as error:
        raise StudyError(
            f"the disk of {state.parent} cannot lock files ({error.strerror}), which keeps two runs apart. "
            "Choose an output folder on another disk, or have this one mounted with flock enabled"
        ) from None
    fcntl.flock(writers, fcntl.LOCK_EX)  # the cluster of a killed run takes a moment to stop
    return writers
