"""The store of finished cells: immutable files, named by their inputs and their content.

shards/SERIES/START-STOP.TASK.CHECKSUM.npz holds replicates START to STOP − 1 of one (settings, d, ν₀), for the
sizes, estimators and amplitudes that its box lists.
"""

from __future__ import annotations

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from gpstudy.study.errors import StudyError
from gpstudy.study.store.integrity import checked_content, write_checked
from gpstudy.study.store.spans import stretches

if TYPE_CHECKING:
    import numpy as np

FORMAT = 2
_NAME = re.compile(r"(\d+)-(\d+)\.([0-9a-f]{8})\.[0-9a-f]{32}\.npz")
_BOX = "box.json"

Box = dict[str, list[Any]]  # labels by axis; it stands for all their combinations
Places = tuple[tuple[int, ...], ...]  # a box within another: for each axis, the positions of its labels


@dataclass(frozen=True)
class Shard:
    """`box` is in JSON, and `task` identifies the cells that were computed together with this one."""

    series: str
    start: int
    stop: int
    box: str
    task: str

    @property
    def replicates(self) -> range:
        return range(self.start, self.stop)

    def serves(self, replicates: int, box: Box) -> bool:
        """Whether it holds any of the box's cells in the first replicates."""
        own = json.loads(self.box)
        return self.start < replicates and all(set(own[axis]) & set(labels) for axis, labels in box.items())


def encode(arrays: Mapping[str, np.ndarray], box: str) -> bytes:
    import numpy as np

    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as file:
        for name, values in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.array(values, order="C"), allow_pickle=False)
        with file.open(_BOX, "w") as member:
            member.write(box.encode())
    return buffer.getvalue()


def write(store: Path, shard: Shard, content: bytes) -> None:
    stem = f"{shard.series}/{shard.start}-{shard.stop}.{shard.task}"
    write_checked(store, stem, ".npz", content)


def read(store: Path, name: str) -> tuple[Box, dict[str, np.ndarray]]:
    import numpy as np

    if (content := checked_content(store, name)) is None:
        raise StudyError(f"the shard {store / name} is damaged; repeat the run to compute it again")
    with np.load(io.BytesIO(content)) as file:
        return json.loads(file[_BOX]), {name: file[name] for name in file.files if name != _BOX}


def intact(store: Path, series: str, replicates: int, box: Box) -> dict[str, Shard]:
    """By name and in order, the undamaged shards of a series that hold any of the box's first replicates."""
    found = {}
    for path in (store / series).glob("*.npz"):
        name, match = f"{series}/{path.name}", _NAME.fullmatch(path.name)
        if match and int(match[1]) < replicates and (content := checked_content(store, name)):
            own = ZipFile(io.BytesIO(content)).read(_BOX).decode()
            if (shard := Shard(series, int(match[1]), int(match[2]), own, match[3])).serves(replicates, box):
                found[name] = shard
    return dict(sorted(found.items(), key=lambda item: (item[1].start, item[0])))


def _as_boxes(marked: np.ndarray) -> Iterator[Places]:
    """The marked cells as disjoint boxes. Labels of the first axis that lack the same cells go together."""
    if not marked.ndim:
        yield from [()] if marked else []
        return
    alike = defaultdict(list)
    for position, cells in enumerate(marked):
        alike[cells.tobytes()].append(position)
    for positions in alike.values():
        yield from ((tuple(positions), *rest) for rest in _as_boxes(marked[positions[0]]))


def missing_cells(
    box: Box, replicates: int, held: Mapping[float, list[Shard]]
) -> dict[Places, dict[float, list[range]]]:
    """The cells that no shard holds: by box and by ν₀, the runs of replicates."""

    import numpy as np

    @cache
    def beyond(others: frozenset[str]) -> list[Places]:
        lacking = np.ones([len(labels) for labels in box.values()], bool)
        for other in map(json.loads, others):
            lacking[np.ix_(*([label in other[axis] for label in box[axis]] for axis in box))] = False
        return list(_as_boxes(lacking))

    missing: dict[Places, dict[float, list[range]]] = defaultdict(lambda: defaultdict(list))
    for nu0, own in held.items():
        for run, others in stretches(((s.replicates, s.box) for s in own), range(replicates)):
            for places in beyond(others):
                missing[places][nu0].append(run)
    return missing
