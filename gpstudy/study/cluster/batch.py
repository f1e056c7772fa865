"""Workers in the jobs of a batch queue, kept at full strength."""

import getpass
import math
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

from gpstudy.study.cluster import openssl
from gpstudy.study.cluster.base import (
    LOOPBACK,
    Cluster,
    Warn,
    dashboard_link,
    own_connection,
    scheduler_options,
)
from gpstudy.study.cluster.profile import Queue
from gpstudy.study.errors import StudyError
from gpstudy.study.processes import ENVIRONMENT
from gpstudy.study.store.folder import LOGS

# Each with the command that lists a user's unfinished jobs, one to a line, the id first.
QUEUES = {
    "slurm": (SLURMCluster, ["squeue", "--all", "--noheader", "--format=%i", "--user"]),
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


def _walltime(profile: Queue) -> str:
    if profile.cluster == "lsf":
        return "{:02}:{:02}".format(*divmod(math.ceil(profile.seconds / 60), 60))
    minutes, seconds = divmod(profile.seconds, 60)
    return "{:02}:{:02}:{:02}".format(*divmod(minutes, 60), seconds)


def _grid_engine(profile: Queue) -> list[str]:
    """dask-jobqueue asks for neither slots nor memory there. What the profile's `options` ask for takes their place."""
    given = f"{profile.options.get('resource_spec', '')} {profile.options.get('job_extra_directives', '')}"
    directives = ["-S /bin/bash"]
    if profile.cores > 1 and "-pe " not in given:
        directives.append(f"-pe {profile.parallel_environment} {profile.cores}")
    if not re.search(r"mem\w*=|rss=", given):  # which counts for each slot
        directives.append(
            f"-l {profile.memory_resource}={math.ceil(profile.memory / profile.cores / 2**20)}M"
        )
    return directives


def cluster_arguments(profile: Queue, keys: str) -> dict[str, Any]:
    """Paths are relative to the output folder, since dask-jobqueue leaves them unquoted in its scripts."""
    scheduler = scheduler_options(profile.dashboard, profile.patience)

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
        "walltime": _walltime(profile),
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
    if profile.cluster == "sge":
        ours["job_extra_directives"] = [
            *_grid_engine(profile),
            *profile.options.get("job_extra_directives", ()),
        ]
    return defaults | profile.options | ours


class _Keeper:
    """Submits the jobs, and replaces those that leave the queue. Dask replaces none, nor hears of a failed start."""

    def __init__(self, cluster: JobQueueCluster, profile: Queue) -> None:
        self.cluster, self.profile = cluster, profile
        self.connected: set[str] = set()
        self.present: set[str] = set()
        self.false_starts, self.next_poll = 0, 0.0

    def __call__(self, warn: Warn) -> None:
        names = {worker["name"] for worker in list(self.cluster.scheduler_info["workers"].values())}
        present = {name.rpartition("-")[0] for name in names} if self.profile.cores > 1 else names
        if self.present - present:
            self.next_poll = min(self.next_poll, time.monotonic() + 2)
        self.present = present
        self.connected |= present
        if time.monotonic() >= self.next_poll:
            self.next_poll = time.monotonic() + self.profile.poll
            self._forget_ended(warn)
            if len(self.cluster.worker_spec) < self.profile.jobs:
                self._fill(warn)

    def _fill(self, warn: Warn) -> None:
        """A queue may refuse a job for the moment, as when it is busy or the user has too many."""

        async def submit() -> None:
            self.cluster.scale(jobs=self.profile.jobs)
            await self.cluster

        try:
            self.cluster.sync(submit)
        except (RuntimeError, OSError) as error:
            jobs = dict(self.cluster.workers)
            refused = [
                name for name in self.cluster.worker_spec if not getattr(jobs.get(name), "job_id", None)
            ]
            self.cluster.sync(self.cluster.scale_down, refused)
            message = f"cannot submit a job to {self.profile.cluster}: {str(error).strip()}"
            if not self.cluster.worker_spec:
                self.false_starts += len(refused)
                if not self.connected or self.false_starts >= FALSE_STARTS * self.profile.jobs:
                    raise StudyError(message) from None
            warn(f"{' '.join(message.split())}. It will be tried again")

    def _forget_ended(self, warn: Warn) -> None:
        if not (absent := self.cluster.worker_spec.keys() - self.present):
            return
        listing = subprocess.run(
            [*QUEUES[self.profile.cluster][1], getpass.getuser()],
            capture_output=True,
            text=True,
            env={name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")},
        )
        if (
            listing.returncode and "No unfinished job" not in listing.stdout + listing.stderr
        ):  # LSF's empty queue
            warn(f"cannot list the queue, and will ask again: {listing.stderr.strip()}")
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


@contextmanager
def batch_cluster(profile: Queue, scratch: str) -> Iterator[Cluster]:
    """Call from the output folder. The run's keys lie in `scratch`, readable by their owner alone."""
    try:
        cluster = QUEUES[profile.cluster][0](**cluster_arguments(profile, scratch))
    except (ValueError, RuntimeError) as error:
        raise StudyError(f"cannot start the {profile.cluster} cluster: {error}") from None
    with cluster, Client(cluster, set_as_default=False) as client:
        keeper = _Keeper(cluster, profile)
        yield Cluster(
            client, own_connection(cluster), keeper, dashboard_link(cluster) if profile.dashboard else None
        )
