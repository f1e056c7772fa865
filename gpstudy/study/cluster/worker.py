"""What runs on a worker. The scheduler imports this too, so numerical code is loaded only by the tasks."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import threading
import time
import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Worker, WorkerPlugin, get_client, get_worker

from gpstudy.study import processes
from gpstudy.study.errors import StudyError, TaskError, describe
from gpstudy.study.fingerprint import PACKAGE, measure_fingerprint, sources_fingerprint
from gpstudy.study.plan import Job
from gpstudy.study.store import shards

if TYPE_CHECKING:
    from gpstudy.estimators.table import Evaluator, Request
    from gpstudy.measures.base import Arrays, Experiment, Task

MEMORY = "gpstudy_memory"  # the resource by which a large task finds a large worker
_STARTED_WITH_ONE_THREAD = processes.ONE_THREAD.items() <= os.environ.items()
_one_at_a_time = threading.Lock()  # Arb's precision belongs to the process, as does the memory limit


@lru_cache(maxsize=1)
def _evaluators(run: str) -> dict[str, Evaluator]:
    """Of a run's divided searches, with their data. The next run that uses this worker frees them."""
    return {}


class DeclareMemory(WorkerPlugin):
    async def setup(self, worker: Worker) -> None:  # type: ignore[override]
        await worker.set_resources(**{MEMORY: worker.memory_manager.memory_limit or 2**62})


def call(topics: list[str], notice: dict[str, Any], payload: bytes, *inputs: Any) -> tuple[Any, float]:
    """The result of a pickled (function, arguments), and its time. The scheduler never opens the payload."""
    with _one_at_a_time:
        # This waits for the scheduler, so that it is known what was running even if the worker then dies.
        get_client().log_event(topics, notice | {"worker": get_worker().address})
        _evaluators(topics[0])
        if not _STARTED_WITH_ONE_THREAD:
            processes.use_one_thread()
        multiprocessing.current_process().daemon = False  # or a user's code could start no process
        try:
            function, arguments = pickle.loads(payload)
            start = time.perf_counter()
            return function(*inputs, *arguments), time.perf_counter() - start
        except BaseException as error:  # Dask would take an exit or a cancellation for its own
            raise TaskError(describe(error), traceback.format_exc()) from None


@dataclass(frozen=True)
class Order:
    """All that a worker needs for a job. `settings` are the experiment's, and the last two are as in `Task`."""

    settings: dict[str, Any]
    seed: int
    job: Job
    values: Any = None
    known: Any = ()

    def whole_part(self) -> Experiment:
        from gpstudy.measures import MEASURES

        part = MEASURES[self.settings["measure"]].model_validate(self.settings).parts()[self.job.part]
        if sources_fingerprint() != self.job.sources and measure_fingerprint(type(part)) != self.job.code:
            raise StudyError(
                f"a worker runs other gpstudy code (from {PACKAGE}) than this run was planned with. "
                "Install the same version everywhere, restart the workers, and repeat the run"
            )
        return part

    def part(self) -> Experiment:
        return self.whole_part().narrowed(self.job.labels)

    def task(self) -> Task:
        from gpstudy.measures.base import Task

        return Task(self.seed, self.job.d, self.job.nu0, self.job.replicates, self.values, self.known)

    def as_shards(self, part: Experiment, computed: Arrays) -> list[bytes]:
        """The content of each of the job's shards: the variables in their declared order of dimensions, less d."""
        variables = part.as_declared(self.task(), computed)
        place, first, contents = {nu0: k for k, nu0 in enumerate(self.job.nu0)}, self.job.start, []
        for nu0, shard in self.job.shards:
            own = {"nu0": slice(place[nu0], place[nu0] + 1)}
            own["replicate"] = slice(shard.start - first, shard.stop - first)
            arrays = {
                name: values[tuple(own.get(dim, slice(None)) for dim in dims)]
                for name, (dims, values) in variables.items()
            }
            contents.append(shards.encode(arrays, shard.box))
        return contents


def receive(order: Order) -> Experiment:
    """The order's part, with the user's files where the processes that they may start can import them."""
    from gpstudy.model.plugins import module_name
    from gpstudy.study.plugin_files import plugins_in

    for _, plugin in plugins_in(order.settings):
        file = Path(get_worker().local_directory, f"{module_name(plugin['source'])}.py")  # Dask's sys.path
        if not file.exists():
            file.write_text(plugin["source"], encoding="utf-8")
    return order.part()


def compute(order: Order) -> tuple[list[bytes], list[Any]]:
    """The shards, and by series, any points and values that the task has added to those known."""
    part = receive(order)
    return order.as_shards(part, part.compute(order.task())), [known.added() for known in order.known]


def evaluate(order: Order, run: str, request: Request) -> Any:
    """One request of a divided search. Making the data takes as long as several, so they are kept for the next."""
    kept, name = _evaluators(run), order.job.name
    if name not in kept:
        kept[name] = receive(order).evaluator(order.task())
    [terms] = kept[name]([request])
    return terms
