"""The processes of a run: how they are set up, and that they end with it, however it ends."""

import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from typing import Any

import psutil

from gpstudy.study.errors import StudyError

OWNER, SERVICE = "GPSTUDY_OWNER_PID", "GPSTUDY_SERVICE_PID"
POLL = 0.05

# More threads would change the rounding, and the cores are already shared out among the workers.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM")
}
ENVIRONMENT = ONE_THREAD | {
    # Dask's own setting makes glibc hand every temporary array back to the system, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}


def use_one_thread() -> None:
    """For a process that was started without ONE_THREAD."""
    import scipy.linalg  # noqa: F401  # the limit reaches only the libraries that are loaded
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def when_gone(pid: int, action: Callable[[], object]) -> None:
    def watch() -> None:
        while alive(pid):
            time.sleep(5 * POLL)
        action()

    threading.Thread(target=watch, daemon=True).start()


def end_with(pid: int, unless: threading.Event | None = None) -> None:
    """Without a word, since that process has given the reason."""
    when_gone(pid, lambda: (unless and unless.is_set()) or os._exit(1))


def with_descendants(pids: Iterable[int]) -> dict[int, list[psutil.Process]]:
    """For each of those children of this process that are alive: itself, and then all that it has started."""
    found, children = {}, defaultdict(list)
    for process in psutil.Process().children(
        recursive=True
    ):  # one search, since it reads every process there is
        with suppress(psutil.NoSuchProcess):
            children[process.ppid()].append(process)
            found[process.pid] = process
    families = {pid: [found[pid]] for pid in pids if pid in found}
    for family in families.values():
        for member in family:  # which grows as it is read
            family += children[member.pid]
    return families


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _follow(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end_with(parent)


@contextmanager
def parallel_map(processes: int) -> Iterator[Callable[..., Iterable[Any]]]:
    if processes == 1:
        yield map
        return
    with ProcessPoolExecutor(processes, get_context("spawn"), _follow, (os.getpid(),)) as pool:
        try:
            yield pool.map
        except BrokenExecutor:
            raise StudyError("a process was killed, perhaps for lack of memory; try fewer --cores") from None
