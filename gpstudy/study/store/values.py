"""The kept values of a user's truth on a design.

shards/values/KEY/NU0/SITES.REPLICATES.ROWS.POINTS.CHECKSUM.npy holds an array (row, replicate). SITES names a set
of points, and POINTS is a hash of those rows of it, so that values are never taken for other points' values.
Beside them, extra.REPLICATE.CHECKSUM.npz holds the points `x` that deep levels have picked, with their values `y`.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gpstudy.measures.base import Experiment
from gpstudy.measures.sampled import Sampled
from gpstudy.model.data import Known
from gpstudy.study.plan import Job
from gpstudy.study.store.integrity import checked_content, read_record, write_checked, write_json
from gpstudy.study.store.spans import gaps, joined, stretches

VALUES = "values"
AFFORDABLE = 300.0  # core-seconds of a user's truth, for an optional part in one d
_CALLS = 120  # that a part makes for its own points in one series: a few for each level


@dataclass(frozen=True)
class Pace:
    """What a truth was measured to cost, in seconds, and whether its points can be evaluated apart."""

    per_call: float
    per_point: float
    pointwise: bool
    dtype: str = "float64"

    def own_seconds(self, part: Experiment, d: int) -> float:
        """For the points that a part picks itself, in one series."""
        return _CALLS * self.per_call + part.own_points(d) * self.per_point

    def rules_out(self, name: str, part: Experiment, d: int) -> str:
        """Why an experiment's optional part is left out in this d, if it is."""
        seconds = len(part.nu0) * part.replicates * self.own_seconds(part, d)
        if not part.is_optional(d) or (self.pointwise and seconds <= AFFORDABLE):
            return ""
        start = f"note: experiment {name} has no deep levels at d = {d}, since its truth"
        if not self.pointwise:
            return f"{start} draws random numbers for each point. Set max_level: 0 to silence this"
        cost = f"{seconds / 3600:,.1f} core-hours"
        return f"{start} would take about {cost} for them. Set max_level to ask for some, or to 0"

    def seconds(self, piece: "Piece") -> float:
        return len(piece.replicates) * (self.per_call + self.per_point * len(piece.rows))


@dataclass(frozen=True)
class Piece:
    sites: str
    nu0: float
    replicates: range
    rows: range

    @property
    def size(self) -> int:
        return len(self.replicates) * len(self.rows)


def _range(text: str) -> range:
    return range(*map(int, text.split("-")))


class Values:
    """`points` holds the sets of sites by name. Without them, files are counted but not checked."""

    def __init__(self, store: Path, key: str, points: Mapping[str, np.ndarray] | None = None) -> None:
        self.folder, self.points = store / VALUES / key, points
        self._points_hash, self._files = cache(self._hash), cache(self._list)

    @property
    def pace(self) -> Pace | None:
        record = read_record(self.folder / "pace.json")
        return Pace(**record) if record else None

    def keep_pace(self, pace: Pace) -> None:
        write_json(self.folder / "pace.json", asdict(pace))

    def _hash(self, sites: str, rows: range) -> str:
        assert self.points
        return hashlib.sha256(self.points[sites][rows.start : rows.stop].tobytes()).hexdigest()[:16]

    def _list(self, nu0: float) -> dict[Piece, str]:
        found = {}
        for path in sorted((self.folder / repr(nu0)).glob("[!.]*.*.*.*.*.npy")):
            sites, replicates, rows, points, *_ = path.name.split(".")
            piece, name = Piece(sites, nu0, _range(replicates), _range(rows)), f"{nu0!r}/{path.name}"
            if self.points is None or (
                sites in self.points
                and points == self._points_hash(sites, piece.rows)
                and checked_content(self.folder, name)
            ):
                found[piece] = name
        return found

    def write(self, piece: Piece, values: np.ndarray) -> None:
        spans = ".".join(f"{span.start}-{span.stop}" for span in (piece.replicates, piece.rows))
        stem = f"{piece.nu0!r}/{piece.sites}.{spans}.{self._points_hash(piece.sites, piece.rows)}"
        np.save(buffer := io.BytesIO(), values, allow_pickle=False)
        self._files(piece.nu0)[piece] = write_checked(self.folder, stem, ".npy", buffer.getvalue())

    def write_extra(self, nu0: float, replicate: int, x: np.ndarray, y: np.ndarray) -> None:
        if len(y):
            np.savez_compressed(buffer := io.BytesIO(), x=x, y=y)
            write_checked(self.folder, f"{nu0!r}/extra.{replicate}", ".npz", buffer.getvalue())

    def extras(self, nu0: float) -> dict[int, list[str]]:
        """The names of the files, by replicate."""
        found = defaultdict(list)
        for path in sorted((self.folder / repr(nu0)).glob("extra.*.npz")):
            found[int(path.name.split(".")[1])].append(f"{nu0!r}/{path.name}")
        return found

    def known(self, nu0: float, replicate: int) -> Known:
        """All that is kept of one series."""
        assert self.points
        x, y = [self.points["design"][:0]], [np.empty(0)]
        for piece, name in self._files(nu0).items():
            if replicate in piece.replicates:
                x.append(self.points[piece.sites][piece.rows.start : piece.rows.stop])
                y.append(
                    np.load(self.folder / name, mmap_mode="r")[:, replicate - piece.replicates.start].copy()
                )
        for name in self.extras(nu0)[replicate]:
            if content := checked_content(self.folder, name):
                with np.load(io.BytesIO(content)) as extra:
                    x.append(extra["x"])
                    y.append(extra["y"])
        return Known(np.concatenate(x), np.concatenate(y))

    def design_rows(self) -> int:
        """How far into the design any values reach."""
        return max((_range(p.name.split(".")[2]).stop for p in self.folder.glob("*/design.*.npy")), default=0)

    def missing(self, wanted: Piece) -> list[Piece]:
        held = [
            (piece.replicates, piece.rows) for piece in self._files(wanted.nu0) if piece.sites == wanted.sites
        ]
        lacking = defaultdict(list)
        for replicates, spans in stretches(held, wanted.replicates):
            for rows in gaps(spans, wanted.rows):
                lacking[rows].append(replicates)
        return [
            Piece(wanted.sites, wanted.nu0, replicates, rows)
            for rows, runs in lacking.items()
            for replicates in joined(runs)
        ]

    def read(self, wanted: Piece) -> np.ndarray:
        """The first rows of some replicates, none of them missing, in the truth's own type."""
        first, last, blocks = wanted.replicates.start, wanted.replicates.stop, []
        for piece, name in self._files(wanted.nu0).items():
            start, stop = max(piece.replicates.start, first), min(piece.replicates.stop, last)
            if piece.sites == wanted.sites and start < stop and piece.rows.start < wanted.rows.stop:
                columns = slice(start - piece.replicates.start, stop - piece.replicates.start)
                block = np.load(self.folder / name)[: wanted.rows.stop - piece.rows.start, columns]
                blocks.append((piece.rows.start, start - first, block))
        values = np.empty((len(wanted.rows), last - first), np.result_type(*{b.dtype for *_, b in blocks}))
        for row, column, block in blocks:
            values[row : row + len(block), column : column + block.shape[1]] = block
        return values


def site_counts(part: Sampled, narrow: Sampled, d: int, pointwise: bool) -> dict[str, int]:
    """By set of sites, how many values a narrowed part needs. A truth that is not pointwise has all or none."""
    probes = len(part.probes(d))
    if not pointwise:
        return {f"all{part.reach(d)}+{probes}": part.reach(d) + probes}
    return {"design": narrow.reach(d)} | ({"probes": probes} if probes else {})


def wanted_pieces(part: Sampled, jobs: Iterable[Job], pointwise: bool) -> Iterator[Piece]:
    """The values that the jobs of one part and d need, each once."""
    needs = defaultdict(list)
    for job in jobs:
        for sites, count in site_counts(part, part.narrowed(job.labels), job.d, pointwise).items():
            for nu0 in job.nu0:
                needs[sites, nu0].append((job.replicates, count))
    for (sites, nu0), spans in needs.items():
        for replicates, counts in stretches(spans, range(part.replicates)):
            if counts:
                yield Piece(sites, nu0, replicates, range(max(counts)))
