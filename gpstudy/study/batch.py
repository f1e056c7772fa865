"""Workers in the jobs of a batch queue, kept at full strength."""

import getpass
import logging
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dask_jobqueue import JobQueueCluster, LSFCluster, PBSCluster, SGECluster, SLURMCluster
from distributed import Client, Status

from gpstudy.study import openssl
from gpstudy.study.cluster import LOOPBACK, Cluster
from gpstudy.study.errors import StudyError
from gpstudy.study.folder import LOGS
from gpstudy.study.profile import Queue
from gpstudy.study.worker import ENVIRONMENT

# Each with the command that lists a user's unfinished jobs, one to a line, the id first.
QUEUES = {
    "slurm": (SLURMCluster, ["squeue", "--noheader", "--format=%i", "--user"]),
    "pbs": (PBSCluster, ["qselect", "-s", "HQRW", "-u"]),
    "sge": (SGECluster, ["qstat", "-u"]),
    "lsf": (LSFCluster, ["bjobs", "-u"]),
}
JOB_ENVIRONMENT = ENVIRONMENT | {
    "PYTHONSAFEPATH": "1",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
    # A worker that pauses for want of memory has no results to spill, and so would never resume.
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
}
WORKER_LOGS = f"{LOGS}/workers"
FALSE_STARTS = 3  # for each job, in a row

logger = logging.getLogger(__name__)


def cluster_arguments(profile: Queue, keys: str) -> dict[str, Any]:
    """Paths are relative to the output folder, since dask-jobqueue leaves them unquoted in its scripts."""
    scheduler = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}

    class Job(QUEUES[profile.cluster][0].job_cls):  # type: ignore[name-defined,misc]
        async def close(self) -> None:
            """dask-jobqueue leaves a closed job "running", which fails an assertion in SpecCluster."""
            await super().close()
            self.status = Status.closed

    ours = {
        "job_cls": Job,
        "cores": profile.cores,
        "processes": profile.cores,
        "memory": f"{int(profile.memory)}B",
        "walltime": profile.walltime,
        "interface": profile.interface,
        "security": True,
        "shared_temp_directory": keys,
        "scheduler_options": scheduler | ({"host": profile.host} if profile.host else {}),
        "worker_extra_args": [
            *("--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"),
            *("--preload", openssl.__name__, "--preload-nanny", openssl.__name__),
        ],
        "job_script_prologue": [
            *profile.prologue,
            f"cd {shlex.quote(os.getcwd())}",
            *(f"export {name}={shlex.quote(value)}" for name, value in JOB_ENVIRONMENT.items()),
        ],
    }
    if fixed := sorted(profile.options.keys() & {*ours, "protocol", "n_workers"}):
        raise StudyError(
            f"options.{fixed[0]}: gpstudy sets this itself; remove it from the profile's `options`"
        )
    defaults = {"job_name": "gpstudy", "log_directory": WORKER_LOGS, "python": shlex.quote(sys.executable)}
    return defaults | profile.options | ours


class _Keeper:
    """Replaces jobs that have left the queue. Dask replaces none, and never hears of a failed start."""

    def __init__(self, cluster: JobQueueCluster, profile: Queue) -> None:
        self.cluster, self.profile = cluster, profile
        self.connected: set[str] = set()
        self.present: set[str] = set()
        self.false_starts = 0
        self.next_poll = time.monotonic() + profile.poll

    def fill(self) -> None:
        async def submit() -> None:
            self.cluster.scale(jobs=self.profile.jobs)
            await self.cluster

        try:
            self.cluster.sync(submit)
        except (RuntimeError, OSError) as error:
            raise StudyError(f"cannot submit a job to {self.profile.cluster}: {error}") from None

    def __call__(self) -> None:
        names = {worker["name"] for worker in list(self.cluster.scheduler_info["workers"].values())}
        present = {name.rpartition("-")[0] for name in names} if self.profile.cores > 1 else names
        if self.present - present:
            self.next_poll = min(self.next_poll, time.monotonic() + 2)
        self.present = present
        self.connected |= present
        if time.monotonic() >= self.next_poll:
            self.next_poll = time.monotonic() + self.profile.poll
            self._replace(self.cluster.worker_spec.keys() - present)

    def _replace(self, absent: set[str]) -> None:
        if not absent:
            return
        listing = subprocess.run(
            [*QUEUES[self.profile.cluster][1], getpass.getuser()], capture_output=True, text=True
        )
        if listing.returncode:
            logger.warning("cannot list the queue, and will ask again: %s", listing.stderr.strip())
            return
        queued = set(re.findall(r"^\s*(\d+)", listing.stdout, re.M))
        jobs = dict(self.cluster.workers)
        ended = [name for name in absent if name not in jobs or jobs[name].job_id not in queued]
        for name in sorted(ended, key=self.connected.__contains__):
            self.false_starts = 0 if name in self.connected else self.false_starts + 1
        if self.false_starts >= FALSE_STARTS * self.profile.jobs and not self.present:
            raise StudyError(
                f"{self.false_starts} jobs in a row ended before a worker connected; see "
                f"{Path(WORKER_LOGS).resolve()}. Check the profile's `prologue`, "
                "and that the nodes reach this machine by its `host` or `interface`"
            )
        if ended:
            self.cluster.sync(self.cluster.scale_down, ended)
            self.fill()


@contextmanager
def batch_cluster(profile: Queue, scratch: str) -> Iterator[Cluster]:
    """Call from the output folder. The run's keys lie in `scratch`, readable by their owner alone."""
    try:
        cluster = QUEUES[profile.cluster][0](**cluster_arguments(profile, scratch))
    except (ValueError, RuntimeError) as error:
        raise StudyError(f"cannot start the {profile.cluster} cluster: {error}") from None
    with cluster, Client(cluster, set_as_default=False) as client:
        keeper = _Keeper(cluster, profile)
        keeper.fill()
        yield Cluster(client, keeper)
