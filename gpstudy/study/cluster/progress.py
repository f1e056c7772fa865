"""How far the simulation has come, how long it has to go, and what is holding it up."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TextIO

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from gpstudy.study.units import clock

LINE_INTERVAL = 10.0  # seconds between lines, where there is no terminal to draw a bar on
OVERDUE, LEAST_OVERDUE = 10, 30.0  # times a task's estimate, and seconds

logger = logging.getLogger(__name__)


@dataclass
class Running:
    key: str
    label: str
    seconds: float  # the estimate
    since: float
    warnings: int = 0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.since


class Progress:
    """`totals` are the journal's."""

    def __init__(self, totals: Mapping[str, float], terminal: TextIO) -> None:
        self.totals = totals
        self.running: dict[str, Running] = {}  # by worker
        self.console = Console(file=terminal, markup=False, highlight=False, soft_wrap=True)
        self.bar = Bar(BarColumn(), TextColumn("{task.description}"), console=self.console, transient=True)
        self.row = self.bar.add_task("")
        self.next_line = 0.0

    def started(self, event: tuple[float, dict[str, Any]]) -> None:
        """A worker's notice, as Dask delivers it."""
        notice = event[1]
        self.running[notice["worker"]] = Running(
            notice["key"], notice["label"], notice["seconds"], time.monotonic()
        )

    def warn(self, message: str) -> None:
        """If it speaks of a worker, that worker's task is named."""
        tasks = [
            f" Its task is {task.label}." for at, task in list(self.running.items()) if f"{at} " in message
        ]
        logger.warning(text := f"warning: {message}.{''.join(tasks)}")
        self.console.print(text)

    def show(self, processing: Mapping[str, Any], asked_at: float) -> None:
        """`processing` gives the keys that each worker had in hand at that time."""
        for address, task in list(self.running.items()):
            if task.since < asked_at and task.key not in processing.get(address, ()):
                del self.running[address]
            elif task.elapsed > max(LEAST_OVERDUE, OVERDUE * task.seconds) * 2**task.warnings:
                task.warnings += 1
                self.warn(
                    f"the worker {address} has been at one task for {clock(task.elapsed)}, far longer than "
                    "expected. If it hangs, Ctrl-C keeps all finished work"
                )
        totals, tasks = self.totals, list(self.running.values())
        text = (
            f"simulating: {totals['finished']:,} of {max(totals['tasks'], totals['finished']):,} tasks done, "
        )
        if not processing:
            text += "waiting for workers"
        elif overdue := sum(task.warnings > 0 for task in tasks):
            text += f"{overdue} overdue"
        else:
            # The estimates, rescaled by how the finished tasks compared with theirs. A few short ones say little.
            prior = 0.05 * totals["estimate"] + 1e-9
            pace = (totals["spent"] + prior) / (totals["expected"] + prior)
            under_way = sum(min(task.elapsed, 0.9 * pace * task.seconds) for task in tasks)
            left = max(pace * (totals["estimate"] - totals["expected"]) - under_way, 0.0)
            text += f"about {clock(left / len(processing))} remaining"
        if self.console.is_terminal:
            self.bar.start()
            self.bar.update(
                self.row, description=text, total=totals["estimate"], completed=totals["expected"]
            )
        elif time.monotonic() >= self.next_line:
            self.next_line = time.monotonic() + LINE_INTERVAL
            self.console.print(text)

    def close(self) -> None:
        if self.console.is_terminal:
            self.bar.stop()
