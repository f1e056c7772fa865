"""Running a plan's jobs on a cluster: longest first, within its memory, each result stored as it arrives."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from distributed import KilledWorker

from gpstudy.measures.base import MOST_DIVIDED
from gpstudy.study import shards, worker
from gpstudy.study.budget import PROCESS_MEMORY, refuse_oversized
from gpstudy.study.calls import ALL_DIED, Calls
from gpstudy.study.cluster import Cluster
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.plan import Job, Plan
from gpstudy.study.progress import Progress

WORTH_DIVIDING = 2.0  # seconds; below this, messages cost more than an idle worker
LOST = "the connection to the scheduler was lost. Repeat the run; finished work is kept"

Result = tuple[list[bytes], float]  # a job's shards, and its core-seconds
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resources:
    """`memory` is this machine's, and `local` says whether the workers share it."""

    code: str
    memory: int
    local: bool


@dataclass(frozen=True)
class _Running:
    since: float
    memory: int
    divided: bool


def worth_dividing(job: Job) -> bool:
    return job.divisible and job.seconds >= WORTH_DIVIDING


def _failure(job: Job, error: BaseException) -> str:
    if isinstance(error, KilledWorker):
        cause = ALL_DIED
    elif isinstance(error, ModuleNotFoundError) and str(error.name).startswith("gpstudy"):
        cause = f"a worker runs other code than this run ({error}); install the same gpstudy everywhere"
    else:
        cause = str(error) if isinstance(error, StudyError) else f"{type(error).__name__}: {error}"
    return f"{job} failed: {cause}"


class Dispatcher:
    """`settle(experiment, failure)` is called once for each, with "" if all its shards are stored."""

    def __init__(
        self,
        study: Study,
        plan: Plan,
        experiments: Collection[str],
        store: Path,
        settle: Callable[[str, str], None],
        terminal: TextIO,
    ) -> None:
        self.study, self.jobs, self.store, self.settle = study, plan.jobs, store, settle
        self.awaited = {name: set(plan.experiments[name].jobs) for name in experiments}
        self.pending = sorted(
            set().union(*self.awaited.values()), key=lambda index: -self.jobs[index].seconds
        )
        self.running: dict[int, _Running] = {}
        self.arrivals: queue.SimpleQueue[tuple[int, Result | BaseException]] = queue.SimpleQueue()
        self.limits: dict[str, int] = {}
        self.progress = Progress([self.jobs[index] for index in self.pending], terminal)
        self.shards_computed = 0
        self._settle_finished()

    def run(self, cluster: Cluster, resources: Resources, proceed: Callable[[], bool]) -> None:
        """Until all is settled, or `proceed`, which is asked about once a second, says no."""
        self.client, self.resources = cluster.client, resources
        self.calls = Calls(self.client, resources.code)
        next_look = 0.0
        try:
            while self.pending or self.running:
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + 0.5
                    if not proceed():
                        return
                    self._look_at_workers()
                    cluster.tend()
                    self.progress.show(self._under_way(), len(self.limits))
                self._start_jobs()
                self.calls.update(self.limits, len(self.running))
                try:
                    self._receive(*self.arrivals.get(timeout=0.2))
                except queue.Empty:
                    continue
        finally:
            self.progress.close()

    def _under_way(self) -> Iterator[tuple[Job, float]]:
        """Each running job with its core-seconds so far. Divided ones share the workers that are left."""
        divided = sum(running.divided for running in self.running.values())
        for index, running in self.running.items():
            share = 1 + (len(self.limits) - len(self.running)) / divided if running.divided else 1
            yield self.jobs[index], share * (time.monotonic() - running.since)

    def _look_at_workers(self) -> None:
        try:
            if self.client.status != "running":
                raise StudyError(LOST)
            workers = self.client.scheduler_info(n_workers=-1)["workers"]
        except (OSError, KeyError):
            raise StudyError(LOST) from None
        limits = {address: info["memory_limit"] or 2**62 for address, info in workers.items()}
        if limits and limits != self.limits:
            pending = (self.jobs[index] for index in self.pending)
            refuse_oversized(self.study, pending, max(limits.values()), "the largest worker")
        self.limits = limits

    def _start_jobs(self) -> None:
        """At most one for each worker."""
        workers = len(self.limits)
        while self.pending and len(self.running) < workers:
            free = self.resources.memory - sum(running.memory for running in self.running.values())
            free -= PROCESS_MEMORY * (workers + 2 if self.resources.local else 2)
            fitting = (
                i for i in self.pending if self._footprint(self.jobs[i], divided=False) <= max(free, 0)
            )
            index = next(fitting, None if self.running else self.pending[0])
            if index is None:
                return
            job = self.jobs[index]
            divided = self._should_divide(job, workers) and self._footprint(job, divided=True) <= free
            self.pending.remove(index)
            self.running[index] = _Running(time.monotonic(), self._footprint(job, divided), divided)
            self._start(index, job, divided)

    def _footprint(self, job: Job, divided: bool) -> int:
        """On this machine. A part of a divided job may need as much as the whole."""
        on_workers = (len(self.limits) if divided else 1) if self.resources.local else 0
        return job.memory * (on_workers + divided)

    def _should_divide(self, job: Job, workers: int) -> bool:
        divided = sum(running.divided for running in self.running.values())
        if workers == 1 or divided >= MOST_DIVIDED or not worth_dividing(job):
            return False
        return 2 * workers * job.seconds > sum(self.jobs[index].seconds for index in self.pending)

    def _start(self, index: int, job: Job, divided: bool) -> None:
        def attend() -> None:
            try:
                self.arrivals.put((index, self._compute(job, divided)))
            except BaseException as error:
                self.arrivals.put((index, error))

        logger.info("starting %s%s", job, ", divided among the workers" if divided else "")
        threading.Thread(target=attend, daemon=True).start()  # a pool's threads would hold up an exit

    def _compute(self, job: Job, divided: bool) -> Result:
        experiment, task = self.study.experiments[job.experiment], job.task(self.study.seed)
        cells = [(nu0, range(shard.start, shard.stop)) for nu0, shard in job.shards]
        with self.calls.pool(job.memory) as pool:
            if divided:
                contents = worker.compute_shards(experiment, task, cells, pool)
            else:
                contents = pool.submit(worker.compute_shards, experiment, task, cells).result()
        return contents, sum(pool.times)

    def _receive(self, index: int, result: Result | BaseException) -> None:
        job = self.jobs[index]
        del self.running[index]
        if isinstance(result, BaseException):
            logger.error("%s failed", job, exc_info=result)
            if isinstance(result, CancelledError) or self.client.status != "running":
                raise StudyError(LOST)
            self._give_up(index, _failure(job, result))
            return
        contents, seconds = result
        self._start_jobs()  # before the shards are written, so that no worker waits for the disk
        for (_, shard), content in zip(job.shards, contents, strict=True):
            shards.write(self.store, shard, content)
            self.shards_computed += 1
        logger.info("finished %s in %.2f s; the estimate was %.2f s", job, seconds, job.seconds)
        self.progress.done(job, seconds)
        for indices in self.awaited.values():
            indices.discard(index)
        self._settle_finished()

    def _give_up(self, index: int, failure: str) -> None:
        """The experiments that need a failed job start nothing more. The others go on."""
        for name in [name for name, indices in self.awaited.items() if index in indices]:
            del self.awaited[name]
            self.settle(name, failure)
        needed = set().union(*self.awaited.values())
        self.pending = [other for other in self.pending if other in needed]

    def _settle_finished(self) -> None:
        for name in [name for name, indices in self.awaited.items() if not indices]:
            del self.awaited[name]
            self.settle(name, "")
