"""How the simulate jobs tell the run of their progress: lines of counts, which add up."""

import json
import logging
import os
from collections import defaultdict
from typing import TextIO

from gpstudy.study.store.folder import CLUSTER_LOG, Folder

SLOWEST = 4  # a task slower than this many times its estimate was compiling, which sets no pace


def add(folder: Folder, **counts: float) -> None:
    with (folder.scratch / "journal").open("a") as file:
        file.write(json.dumps(counts) + "\n")


def finished(folder: Folder, estimate: float, seconds: float, shards: int = 0) -> None:
    add(folder, finished=1, expected=estimate, spent=min(seconds, SLOWEST * estimate), shards=shards)


class Totals(defaultdict[str, float]):
    def __init__(self, folder: Folder) -> None:
        super().__init__(int)
        self.path, self.position = folder.scratch / "journal", 0

    def refreshed(self) -> "Totals":
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self.position)
                for line in file.read().split(b"\n")[:-1]:
                    self.position += len(line) + 1
                    for name, count in json.loads(line).items():
                        self[name] += count
        return self


def keep_log(folder: Folder) -> TextIO:
    """Send all that this process and its children print to the cluster's log. Returns the terminal."""
    terminal = os.fdopen(os.dup(2), "w")
    log = os.open(folder / CLUSTER_LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    handler, ours = logging.StreamHandler(), logging.getLogger("gpstudy")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    return terminal
