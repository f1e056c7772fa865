"""Calls that wait for a worker. Dask gets one for each worker, so it holds no backlog and the order stays ours."""

import pickle
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from distributed import Client

from gpstudy.study import worker
from gpstudy.study.budget import PROCESS_MEMORY


@dataclass
class JobPool:
    """One job's `Pool`. It counts the core-seconds that the job's calls take."""

    calls: "Calls"
    memory: int
    times: list[float] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(len(self.calls.limits), 1)

    def submit(self, function: Callable[..., Any], *arguments: Any, spare: bool = False) -> Future[Any]:
        call = _Call(self, pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        self.calls.add(call, spare)
        return call.answer


@dataclass(frozen=True)
class _Call:
    pool: JobPool
    payload: bytes
    answer: Future[Any] = field(default_factory=Future)


class Calls:
    """First come, first served, except that spare calls yield to all others."""

    def __init__(self, client: Client, code: str) -> None:
        self.client, self.code = client, code
        self.limits: dict[str, int] = {}  # of memory, by worker
        self._needed: deque[_Call] = deque()
        self._spare: deque[_Call] = deque()
        self._run_spare, self._under_way, self._lock = False, 0, threading.Lock()

    def update(self, limits: dict[str, int], run_spare: bool) -> None:
        self.limits, self._run_spare = limits, run_spare
        self._advance()

    def add(self, call: _Call, spare: bool) -> None:
        (self._spare if spare else self._needed).append(call)
        self._advance()

    def _take(self, finished: int = 0) -> _Call | None:
        """The next call, if there is a worker for it."""
        with self._lock:
            self._under_way -= finished
            while self._under_way < len(self.limits) and (self._needed or (self._run_spare and self._spare)):
                call = (self._needed or self._spare).popleft()
                if call.answer.set_running_or_notify_cancel():
                    self._under_way += 1
                    return call
            return None

    def _advance(self) -> None:
        while call := self._take():
            threading.Thread(
                target=self._attend, args=[call], daemon=True
            ).start()  # it must not hold up an exit

    def _attend(self, call: _Call | None) -> None:
        while call:
            try:
                # The last future is let go only now: Dask holds a message back for 10 ms if it has just sent one.
                future = self._submit(call)
                value, seconds = future.result()
            except BaseException as error:
                call.answer.set_exception(error)
            else:
                call.pool.times.append(seconds)
                call.answer.set_result(value)
            call = self._take(finished=1)

    def _submit(self, call: _Call) -> Any:
        limits = self.limits
        large = [address for address, limit in limits.items() if limit >= call.pool.memory + PROCESS_MEMORY]
        # Loosely, or the call would wait for ever if those workers were replaced.
        where = {"workers": large, "allow_other_workers": True} if 0 < len(large) < len(limits) else {}
        return self.client.submit(worker.call, self.code, call.payload, key=f"gpstudy-{uuid4().hex}", **where)
