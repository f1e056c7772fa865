"""Processes that end with the run that started them, however it ends."""

import os
import threading
import time
from collections.abc import Callable

import psutil

OWNER, SERVICE = "GPSTUDY_OWNER_PID", "GPSTUDY_SERVICE_PID"
POLL = 0.05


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


def end_with(pid: int) -> None:
    when_gone(pid, lambda: os._exit(1))
