"""How far the simulation has come, and how long it has to go."""

import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from math import ceil
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from gpstudy.study.plan import Job

SLOWEST = 4  # a task slower than this many times its estimate was compiling, which sets no pace
LINE_INTERVAL = 10.0  # seconds between lines, where there is no terminal to draw a bar on


class Progress:
    def __init__(self, jobs: Sequence[Job], terminal: TextIO) -> None:
        self.count, self.total = len(jobs), sum(job.seconds for job in jobs)
        self.finished, self.expected, self.spent = 0, 0.0, 0.0
        self.console = Console(file=terminal, markup=False, highlight=False, soft_wrap=True)
        self.bar = Bar(BarColumn(), TextColumn("{task.description}"), console=self.console, transient=True)
        self.row = self.bar.add_task("", total=self.total)
        self.next_line = 0.0

    def done(self, job: Job, seconds: float) -> None:
        self.finished += 1
        self.expected += job.seconds
        self.spent += min(seconds, SLOWEST * job.seconds)

    def remaining(self, running: Iterable[tuple[Job, float]], workers: int) -> float:
        """The cost model's seconds, rescaled by how the finished tasks compared with it."""
        prior = 0.05 * self.total + 1e-9  # a few short tasks say little
        pace = (self.spent + prior) / (self.expected + prior)
        under_way = sum(min(elapsed, 0.9 * pace * job.seconds) for job, elapsed in running)
        return max(pace * (self.total - self.expected) - under_way, 0.0) / workers

    def show(self, running: Iterable[tuple[Job, float]], workers: int) -> None:
        text = f"simulating: {self.finished:,} of {self.count:,} tasks done, "
        if workers:
            text += f"about {timedelta(seconds=ceil(self.remaining(running, workers)))} remaining"
        else:
            text += "waiting for workers"
        if self.console.is_terminal:
            self.bar.start()
            self.bar.update(self.row, description=text, completed=self.expected)
        elif time.monotonic() >= self.next_line:
            self.next_line = time.monotonic() + LINE_INTERVAL
            self.console.print(text)

    def close(self) -> None:
        if self.console.is_terminal:
            self.bar.stop()
