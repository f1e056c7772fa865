"""Local workers as forks of one process, which loads their libraries once, while the scheduler is starting."""

import gc
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver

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


def begin_loading() -> None:
    """Returns at once."""
    if start_method() == "forkserver":
        forkserver.set_forkserver_preload(["gpstudy.study.preload"])
        forkserver.ensure_running()
