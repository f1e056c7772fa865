"""A simulate job's connection to the run's cluster. Dask places, orders and retries what is submitted here."""

import logging
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from itertools import count
from typing import Any

from distributed import Client, Future, KilledWorker, Security, as_completed

from gpstudy.study.cluster import openssl, worker  # noqa: F401
from gpstudy.study.errors import StudyError, TaskError, describe

LOST = "the connection to the scheduler was lost. Repeat the run; finished work is kept"
ALL_DIED = "every worker that tried it died; it may crash, or need more memory or wall time than they have"
DEATHS = 4  # of workers that had started a task, before it is given up
MOST_BYTES = 2**28  # of arguments with the scheduler, for one `map`

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Connection:
    """How to reach the cluster. A task that needs more memory than `smallest` must ask for a worker that has it."""

    address: str
    credentials: dict[str, str]  # arguments of Security
    run: str  # a token for keys and topics, since a scheduler may serve other runs too
    smallest: int | None = None

    def client(self, timeout: float = 30.0) -> Client:
        security = Security(require_encryption=True, **self.credentials) if self.credentials else None
        return Client(self.address, security=security, timeout=timeout, set_as_default=False)


@dataclass(frozen=True, eq=False)
class Call:
    """function(*arguments) on a worker. The dashboard groups calls by `group`, and messages use `label`."""

    group: str
    detail: str
    label: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    memory: int
    priority: float
    shared: Future | None = None  # a first argument that is on the cluster already


@dataclass(frozen=True)
class Outcome:
    call: Call
    value: Any = None
    seconds: float = 0.0
    failure: str = ""


class Remote:
    """Threads may share it."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.client = connection, connection.client()
        self.topic, self.serial = f"{connection.run}-{name}", count()
        self.starts: Counter[str] = Counter()
        self.client.subscribe_topic(self.topic, lambda event: self.starts.update([event[1]["key"]]))

    def _key(self, group: str, detail: str) -> str:
        """Dask's group of a key ends at its first hyphen, given that the next word is not only letters."""
        return f"{group.replace('-', '_')}-{detail}-{self.connection.run}.{next(self.serial)}"

    def share(self, group: str, value: Any) -> Future:
        """As a task, and not by `scatter`, so that it needs no worker yet and outlives any."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        return self.client.submit(pickle.loads, content, key=self._key(group, "data=0"), priority=2**40)

    def _submit(self, call: Call, payload: bytes) -> Future:
        key, smallest = self._key(call.group, call.detail), self.connection.smallest
        return self.client.submit(
            worker.call,
            [self.connection.run, self.topic],
            {"key": key, "label": call.label, "seconds": call.seconds},
            payload,
            *([call.shared] if call.shared else []),
            key=key,
            priority=call.priority,
            retries=1,
            resources={worker.MEMORY: call.memory} if smallest and call.memory > smallest else None,
        )

    def map(self, calls: Iterable[Call]) -> Iterator[Outcome]:
        """The outcomes as they come. Calls that are left when the caller stops asking are cancelled."""
        calls, finished, load = iter(calls), as_completed(loop=self.client.loop), 0
        sent: dict[Future, tuple[Call, bytes]] = {}
        deaths: Counter[Call] = Counter()

        def send(call: Call, payload: bytes) -> int:
            sent[future := self._submit(call, payload)] = call, payload
            finished.add(future)
            return len(payload)

        while True:
            while load < MOST_BYTES and (call := next(calls, None)):
                load += send(call, pickle.dumps((call.function, call.arguments), pickle.HIGHEST_PROTOCOL))
            if not sent:
                return
            call, payload = sent.pop(future := next(finished))
            try:
                outcome = Outcome(call, *future.result())
            except KilledWorker:
                # Dask also blames the tasks that were only waiting at a worker.
                deaths[call] += self.starts[str(future.key)]
                if deaths[call] < DEATHS and not (call.shared and call.shared.status == "error"):
                    send(call, payload)
                    continue
                outcome = Outcome(call, failure=f"{call.label} failed: {ALL_DIED}")
            except (CancelledError, OSError):
                time.sleep(5)  # time for the run to end this job, if it has a better reason to give
                raise StudyError(LOST) from None
            except Exception as error:
                outcome = Outcome(call, failure=failure_of(call.label, error))
            load -= len(payload)
            yield outcome


def failure_of(label: str, error: Exception) -> str:
    """The message for the user. The traceback goes to the log."""
    if isinstance(error, TaskError):
        logger.error("%s failed\n%s", label, error.args[1])
        return f"{label} failed: {error.args[0]}"
    logger.error("%s failed", label, exc_info=error)
    if isinstance(error, ImportError) and str(error.name).startswith("gpstudy"):
        return f"{label} failed: a worker runs other code than this run ({error}); install the same gpstudy everywhere"
    return f"{label} failed: {describe(error)}"
