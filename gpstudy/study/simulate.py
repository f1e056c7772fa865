"""A simulate job: submit an experiment's tasks to the run's cluster, and store their shards as they come."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from gpstudy.study.cluster import journal, worker
from gpstudy.study.cluster.client import Call, Remote, failure_of
from gpstudy.study.cluster.worker import Order
from gpstudy.study.errors import StudyError
from gpstudy.study.lists import variant_settings
from gpstudy.study.plan import PROCESS_MEMORY, Job
from gpstudy.study.store import shards
from gpstudy.study.store.folder import SHARDS, Folder

MOST_FAILURES = 5  # of one experiment's tasks in one d, after which the rest would most likely fail too
_THREADS = 32  # which only wait for the cluster

KeepAdded = Callable[[Job, Sequence[Any]], None]
logger = logging.getLogger(__name__)


class _RequestFailed(Exception):
    """With the message for the user."""


@dataclass
class Simulation:
    """`config` is the resolved one. `divided` gives, by name, the jobs to divide and the memory that each needs."""

    folder: Folder
    config: Mapping[str, Any]
    remote: Remote
    divided: Mapping[str, int]
    terminal: TextIO
    failures: list[str] = field(default_factory=list)

    @property
    def store(self) -> Path:
        return self.folder / SHARDS

    def run(self, jobs: Iterable[Job]) -> list[str]:
        """Returns what failed. All other work is done."""
        groups = defaultdict(list)
        for job in sorted(jobs, key=lambda job: -job.seconds):
            groups[job.experiment, job.variant, job.part, job.d].append(job)
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(self._group, groups.values()))
        return self.failures

    def _group(self, jobs: Sequence[Job]) -> None:
        """Jobs of one part in one d, which observe the same truth at the same points."""
        settings = variant_settings(self.config["experiments"][jobs[0].experiment], jobs[0].variant)
        first = Order(settings, self.config["seed"], jobs[0])
        if not first.job.needs_values:
            self._compute(replace(first, job=job) for job in jobs)
            return
        from gpstudy.study.observe import Observation

        observation = Observation(first, jobs, self.folder, self.remote)
        self.failures += observation.complete()
        if observation.note:
            print(observation.note, file=self.terminal, flush=True)
            journal.add(self.folder, tasks=-len(jobs), estimate=-sum(job.seconds for job in jobs))
        elif first.job.picks_points:
            with observation.alone():
                self._compute(observation.orders_with_known(), observation.keep_added)
        else:
            self._compute(observation.orders())

    def _compute(self, orders: Iterable[Order], keep_added: KeepAdded = lambda job, added: None) -> None:
        with ThreadPoolExecutor(len(self.divided) + 1) as threads:
            searches = []

            def whole() -> Iterable[Call]:
                for order in orders:
                    if order.job.name in self.divided:
                        searches.append(threads.submit(self._divide, order))
                    else:
                        yield self._call(order.job, worker.compute, (order,))

            self._store_all(whole(), keep_added)
            for search in searches:
                search.result()

    def _call(self, job: Job, function: Any, arguments: tuple[Any, ...]) -> Call:
        """The longest go first, so that the workers finish together."""
        memory = job.memory + PROCESS_MEMORY
        return Call(job.experiment, job.key, str(job), function, arguments, job.seconds, memory, job.seconds)

    def _store_all(self, calls: Iterable[Call], keep_added: KeepAdded) -> None:
        failures = 0
        for outcome in self.remote.map(calls):
            if not outcome.failure:
                job, (contents, added) = outcome.call.arguments[0].job, outcome.value
                keep_added(job, added)
                self._store(job, contents, outcome.seconds)
                continue
            self.failures.append(outcome.failure)
            if (failures := failures + 1) == MOST_FAILURES:
                return

    def _store(self, job: Job, contents: Collection[bytes], seconds: float) -> None:
        for (_, shard), content in zip(job.shards, contents, strict=True):
            shards.write(self.store, shard, content)
        logger.info("finished %s in %.2f s; the estimate was %.2f s", job, seconds, job.seconds)
        journal.finished(self.folder, job.seconds, seconds, shards=len(contents))

    def _divide(self, order: Order) -> None:
        """The search runs here, and each round of its requests is mapped over the workers."""
        job, run, times = order.job, self.remote.connection.run, []
        brief = replace(order, job=replace(job, shards=()))
        shared = None if order.values is None else self.remote.share(f"{job.experiment}/data", brief)
        template = replace(
            self._call(job, worker.evaluate, (run,) if shared else (brief, run)),
            group=f"{job.experiment}/search",
            memory=self.divided[job.name],
            shared=shared,
        )

        def evaluator(requests: Sequence[Any]) -> list[Any]:
            # Before all whole tasks, and the largest first: the round waits for its last request.
            calls = {
                replace(
                    template, arguments=(*template.arguments, request), priority=2**30 + request[2][-1]
                ): k
                for k, request in enumerate(requests)
            }
            answers: list[Any] = [None] * len(calls)
            for outcome in self.remote.map(sorted(calls, key=lambda call: -call.priority)):
                if outcome.failure:
                    raise _RequestFailed(outcome.failure)
                answers[calls[outcome.call]] = outcome.value
                times.append(outcome.seconds)
            return answers

        logger.info("dividing %s among the workers", job)
        try:
            part = order.part()
            contents = order.as_shards(part, part.compute_with(order.task(), evaluator))
        except _RequestFailed as failure:
            self.failures.append(str(failure))
        except StudyError:
            raise
        except Exception as error:  # a user's estimator runs here
            self.failures.append(failure_of(str(job), error))
        else:
            self._store(job, contents, sum(times))
