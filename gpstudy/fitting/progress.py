"""What a long fit is doing, on standard error."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gpstudy.estimators.surface import log

QUIET = 5.0  # seconds before the first line, and between lines


class _Lines(logging.Handler):
    """Stages are logged as INFO, and the passes over the data within them as DEBUG."""

    def __init__(self) -> None:
        super().__init__()
        self.start = self.last = time.monotonic()
        self.stage, self.passes = "looking for a start", 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            self.stage = record.getMessage()
        else:
            self.passes += 1
        if time.monotonic() - self.last >= QUIET:
            self.last = time.monotonic()
            print(
                f"{self.last - self.start:4.0f} s, {self.passes} passes: {self.stage}",
                file=sys.stderr,
                flush=True,
            )


@contextmanager
def shown(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    lines, level, propagates = _Lines(), log.level, log.propagate
    log.addHandler(lines)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(lines)
        log.setLevel(level)
        log.propagate = propagates
