"""The store of finished work: immutable files, named by their inputs and their content.

shards/SERIES/START-STOP.TASK.CHECKSUM.npz holds replicates START to STOP − 1 of one (settings, d, ν₀).
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpstudy.study.errors import StudyError
from gpstudy.study.integrity import write_bytes

FORMAT = 1
_NAME = re.compile(r"([0-9a-f]{32})/(\d+)-(\d+)\.([0-9a-f]{8})\.[0-9a-f]{32}\.npz")


@dataclass(frozen=True)
class Shard:
    """`task` identifies the cells that were computed together with this one."""

    series: str
    start: int
    stop: int
    task: str

    def name(self, content: bytes) -> str:
        stem = f"{self.series}/{self.start}-{self.stop}.{self.task}"
        return f"{stem}.{hashlib.sha256(stem.encode() + content).hexdigest()[:32]}.npz"


def parse(name: str) -> Shard | None:
    match = _NAME.fullmatch(name)
    return match and Shard(match[1], int(match[2]), int(match[3]), match[4])


def write(store: Path, shard: Shard, content: bytes) -> None:
    write_bytes(store / shard.name(content), content)


def read(store: Path, name: str) -> tuple[Shard, bytes]:
    shard, content = parse(name), (store / name).read_bytes()
    if shard is None or shard.name(content) != name:
        raise StudyError(f"the shard {store / name} is damaged; repeat the run to compute it again")
    return shard, content


def intact(store: Path, series: str, replicates: int) -> dict[str, Shard]:
    """By name and in order, the undamaged shards of a series that hold any of its first replicates."""
    found = {}
    for path in (store / series).glob("*.npz"):
        name = f"{series}/{path.name}"
        shard = parse(name)
        if shard and shard.start < replicates and shard.name(path.read_bytes()) == name:
            found[name] = shard
    return dict(sorted(found.items(), key=lambda item: (item[1].start, item[0])))


def gaps(shards: Iterable[Shard], replicates: int) -> Iterator[range]:
    """The runs of replicates that none of the shards holds."""
    reached = 0
    for shard in sorted(shards, key=lambda shard: shard.start):
        if reached < min(shard.start, replicates):
            yield range(reached, min(shard.start, replicates))
        reached = max(reached, shard.stop)
    if reached < replicates:
        yield range(reached, replicates)


def manifest(store: Path, series: Iterable[str], replicates: int) -> dict[str, list[str]]:
    """The shards that make up an experiment."""
    found = {key: intact(store, key, replicates) for key in series}
    if any(gap for shards in found.values() for gap in gaps(shards.values(), replicates)):
        raise StudyError(f"shards are missing from {store}; repeat the run to compute them")
    return {key: list(shards) for key, shards in found.items()}
