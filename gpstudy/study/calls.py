"""Calls that wait for a worker. Dask gets one for each worker, so it holds no backlog and the choice stays ours."""

import pickle
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from distributed import Client

from gpstudy.study import worker
from gpstudy.study.budget import PROCESS_MEMORY
from gpstudy.study.errors import StudyError

_ATTEMPTS = 4
ALL_DIED = "every worker that tried it died; it may crash, or need more memory or wall time than they have"


@dataclass(eq=False)
class JobPool:
    """One job's `Pool`. It counts the core-seconds that the job's calls take."""

    calls: "Calls"
    memory: int
    times: list[float] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(len(self.calls.limits), 1)

    def submit(self, function: Callable[..., Any], *arguments: Any, spare: bool = False) -> Future[Any]:
        call = _Call(self, pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL), spare)
        self.calls.add(call)
        return call.answer


@dataclass(eq=False)
class _Call:
    pool: JobPool
    payload: bytes
    spare: bool
    answer: Future[Any] = field(default_factory=Future)
    attempts: int = 0


class Calls:
    """First come, first served, except that spare calls yield to all others.

    A worker has to make a job's data before it can help with it. So each job keeps to one worker, and makes no
    spare calls, until there are more workers than jobs.
    """

    def __init__(self, client: Client, code: str) -> None:
        self.client, self.code = client, code
        self.limits: dict[str, int] = {}  # of memory, by worker
        self._waiting: list[_Call] = []
        self._busy: dict[str, Any] = {}  # by worker, Dask's future
        self._serving: dict[str, JobPool] = {}  # by worker, the unfinished job of its last call
        self._surplus, self._lock = False, threading.Lock()

    def update(self, limits: dict[str, int], jobs: int) -> None:
        with self._lock:
            self.limits, self._surplus = limits, len(limits) > jobs
            stranded = [future for at, future in self._busy.items() if at not in limits]
            self._advance()
        for future in stranded:  # Dask would wait for ever for the worker that a call names
            future.cancel()

    def add(self, call: _Call) -> None:
        with self._lock:
            self._waiting.append(call)
            self._advance()

    @contextmanager
    def pool(self, memory: int) -> Iterator[JobPool]:
        pool = JobPool(self, memory)
        try:
            yield pool
        finally:
            with self._lock:
                self._serving = {at: job for at, job in self._serving.items() if job is not pool}
                self._waiting = [call for call in self._waiting if call.pool is not pool]
                self._advance()

    def _worker_for(self, pool: JobPool) -> str | None:
        """An idle worker of its own, else of no job's, else one that another job can do without."""
        fitting = [at for at, limit in self.limits.items() if limit >= pool.memory + PROCESS_MEMORY]
        jobs = {at: self._serving.get(at) for at in fitting or self.limits}
        staff, idle = Counter(jobs.values()), [at for at in jobs if at not in self._busy]
        choices = [at for at in idle if jobs[at] is pool]
        if self._surplus or not staff[pool]:
            choices += [at for at in idle if jobs[at] is None] + [at for at in idle if staff[jobs[at]] > 1]
        return next(iter(choices), None)

    def _advance(self) -> None:
        self._waiting = [call for call in self._waiting if not call.answer.cancelled()]
        for call in sorted(self._waiting, key=lambda call: call.spare):
            if self._busy.keys() >= self.limits.keys() or (call.spare and not self._surplus):
                return
            if address := self._worker_for(call.pool):
                self._waiting.remove(call)
                if call.attempts or call.answer.set_running_or_notify_cancel():
                    self._start(call, address)

    def _start(self, call: _Call, address: str) -> None:
        try:
            key = f"gpstudy-{uuid4().hex}"
            future = self.client.submit(worker.call, self.code, call.payload, key=key, workers=[address])
        except Exception as error:
            call.answer.set_exception(error)
            return
        call.attempts += 1
        self._busy[address] = future
        self._serving[address] = call.pool
        # A daemon, since an executor's threads would hold up an exit.
        threading.Thread(target=self._attend, args=(call, address, future), daemon=True).start()

    def _attend(self, call: _Call, address: str, future: Any) -> None:
        """The future is let go after the next is sent: Dask holds back a message that follows another by 10 ms."""
        again = False
        try:
            value, seconds = future.result()
        except BaseException as error:
            died = address not in self.limits
            if not (again := died and call.attempts < _ATTEMPTS):
                call.answer.set_exception(StudyError(ALL_DIED) if died else error)
        else:
            call.pool.times.append(seconds)
            call.answer.set_result(value)
        with self._lock:
            del self._busy[address]
            if again:
                call.spare = False  # it has started, so its job may be waiting for it
                self._waiting.insert(0, call)
            self._advance()
