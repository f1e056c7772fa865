"""Child processes as forks of one server, which loads their libraries once, while their parent loads its own."""

import gc
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import forkserver, get_context
from typing import Any

from gpstudy.study import lifeline
from gpstudy.study.errors import StudyError

_LONGEST_TEMP = 70  # bytes, beyond which the server's socket would have too long a name


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports: the garbage collector would search their objects again and again, and a fork copy them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def start_method() -> str:
    """macOS's libraries do not survive a fork, and Python 3.11.0 lets other users in (CVE-2022-42919)."""
    safe = sys.platform == "linux" and sys.version_info[:3] != (3, 11, 0)
    return "forkserver" if safe and len(tempfile.gettempdirb()) <= _LONGEST_TEMP else "spawn"


def begin_loading(module: str = "gpstudy.study.preload") -> None:
    """Returns at once."""
    if start_method() == "forkserver":
        forkserver.set_forkserver_preload([module])
        forkserver.ensure_running()


def _end_with(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    lifeline.end_with(parent)


@contextmanager
def parallel_map(processes: int, module: str) -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` for the functions of a module."""
    if processes == 1:
        yield map
        return
    begin_loading(module)
    with ProcessPoolExecutor(processes, get_context(start_method()), _end_with, (os.getpid(),)) as pool:
        try:
            yield pool.map
        except BrokenExecutor:
            raise StudyError("a process was killed, perhaps for lack of memory; try fewer --cores") from None
