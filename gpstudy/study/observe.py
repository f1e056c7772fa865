"""Evaluating a user's truth: once for each point, in pieces that are sized by its measured cost."""

import fcntl
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from gpstudy.study import truth_calls
from gpstudy.study.cluster import journal
from gpstudy.study.cluster.client import Call, Remote, failure_of
from gpstudy.study.cluster.worker import Order
from gpstudy.study.errors import TaskError
from gpstudy.study.keys import values_key
from gpstudy.study.plan import PROCESS_MEMORY, Job, describe_cells
from gpstudy.study.store.folder import SHARDS, Folder
from gpstudy.study.store.spans import cut
from gpstudy.study.store.values import Pace, Piece, Values, site_counts, wanted_pieces

SHORTEST_TASK = 0.5  # seconds, beside which Dask's cost for a task is small
MOST_TASKS = 2000
MOST_VALUES = 2**22  # in one task
_PROBES = 3  # replicates that are tried in turn, should the truth fail on the first


def sized(missing: Sequence[Piece], pace: Pace) -> Iterator[Piece]:
    """Pieces of about equal cost: several replicates together, or the points of one apart."""
    target = max(SHORTEST_TASK, sum(map(pace.seconds, missing)) / MOST_TASKS)
    for piece in missing:
        one = max(pace.seconds(piece) / len(piece.replicates), 1e-9)
        # No cut makes a call's fixed cost more than a tenth of it.
        cuts = min(int(one / max(target, 10 * pace.per_call)), len(piece.rows) // 2) if pace.pointwise else 1
        ends = np.linspace(piece.rows.start, piece.rows.stop, max(cuts, 1) + 1).astype(int).tolist()
        width = max(min(int(target / one), MOST_VALUES // len(piece.rows)), 1)
        for replicates in cut(piece.replicates, width):
            yield from (replace(piece, replicates=replicates, rows=range(*pair)) for pair in pairwise(ends))


class Observation:
    """The values that some jobs need. They are of one part, in one d, and `order` is that of any of them."""

    def __init__(self, order: Order, jobs: Sequence[Job], folder: Folder, remote: Remote) -> None:
        self.order, self.jobs = replace(order, job=replace(order.job, shards=())), jobs
        self.folder, self.remote, self.d = folder, remote, order.job.d
        self.part: Any = order.whole_part()
        self.failures: list[str] = []

    def complete(self) -> list[str]:
        """Evaluate and keep what is missing. Returns what failed."""
        try:
            x, reach = self.part.sites(self.order.task()), self.part.reach(self.d)
        except Exception as error:  # a user's design runs here
            self.jobs = ()
            return [failure_of(str(self.order.job), error)]
        [whole] = site_counts(self.part, self.part, self.d, pointwise=False)
        self.points = {"design": x[:reach], "probes": x[reach:], whole: x}
        key = values_key(self.order.seed, self.part, self.d)
        self.values = Values(self.folder / SHARDS, key, self.points)
        with (self.folder.scratch / f"{key}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another experiment may want the same values
            self.pace = self.values.pace or self._probe()
            if self.pace:
                self._evaluate(self.pace)
            else:
                self.jobs = ()
        return self.failures

    def _missing(self, pointwise: bool) -> list[Piece]:
        wanted = wanted_pieces(self.part, self.jobs, pointwise)
        return [gap for piece in wanted for gap in self.values.missing(piece)]

    def _label(self, piece: Piece) -> str:
        return describe_cells(self.order.job.experiment, self.d, (piece.nu0,), piece.replicates)

    def _call(self, function: Any, piece: Piece, seconds: float) -> Call:
        rows, replicates = piece.rows, piece.replicates
        return Call(
            group=f"{self.order.job.experiment}/truth",
            detail=f"d={self.d}-nu0={piece.nu0}-replicate={replicates.start}-points={rows.start}:{rows.stop}",
            label=self._label(piece),
            function=function,
            arguments=(self.order, piece, self.points[piece.sites][rows.start : rows.stop]),
            seconds=seconds,
            memory=PROCESS_MEMORY,
            priority=2**31 + seconds,  # other tasks wait for these
        )

    def _probe(self) -> Pace | None:
        """Measure the truth on the first of the values that are wanted anyway."""
        missing = sorted(self._missing(pointwise=True), key=lambda piece: -len(piece.rows))
        singles = [
            replace(p, replicates=range(r, r + 1)) for p in missing[:_PROBES] for r in p.replicates[:_PROBES]
        ]
        for piece in singles[:_PROBES]:
            [outcome] = self.remote.map([self._call(truth_calls.probe, piece, 0.0)])
            blocks, pace = outcome.value or ([], TaskError())
            if isinstance(pace, Pace):
                if blocks:
                    found = np.concatenate(blocks)
                    self.values.write(replace(piece, rows=piece.rows[: len(found)]), found[:, None])
                self.values.keep_pace(pace)
                self.failures.clear()  # those replicates are tried again with all the others
                return pace
            self.failures.append(outcome.failure or failure_of(self._label(piece), pace))
        return None if missing else Pace(0.0, 0.0, True)

    def _evaluate(self, pace: Pace) -> None:
        pieces = list(sized(self._missing(pace.pointwise), pace))
        journal.add(self.folder, tasks=len(pieces), estimate=sum(map(pace.seconds, pieces)))
        expected = spent = 0.0
        for outcome in self.remote.map(self._call(truth_calls.evaluate, p, pace.seconds(p)) for p in pieces):
            if outcome.failure:
                self.failures.append(outcome.failure)
                continue
            self._keep(outcome.call.arguments[1], outcome.value)
            journal.finished(self.folder, outcome.call.seconds, outcome.seconds)
            expected, spent = expected + outcome.call.seconds, spent + sum(a.seconds for a in outcome.value)
        if expected and not self.failures:
            factor = spent / expected
            self.values.keep_pace(Pace(factor * pace.per_call, factor * pace.per_point, pace.pointwise))

    def _keep(self, piece: Piece, answers: Iterable[truth_calls.Answer]) -> None:
        found: Any = zip(piece.replicates, (answer.values for answer in answers), strict=True)
        for failed, run in groupby(found, lambda pair: isinstance(pair[1], TaskError)):
            replicates, columns = zip(*run, strict=True)
            own = replace(piece, replicates=range(replicates[0], replicates[-1] + 1))
            if failed:
                self.failures.append(failure_of(self._label(own), columns[0]))
            else:
                self.values.write(own, np.column_stack(columns))

    def orders(self) -> Iterator[Order]:
        """The jobs with their values. They go around any replicate whose truth has failed."""
        for planned in self.jobs:
            assert self.pace
            narrow = self.part.narrowed(planned.labels)
            counts = site_counts(self.part, narrow, self.d, self.pace.pointwise)
            wanted = [
                Piece(s, nu0, planned.replicates, range(n)) for nu0 in planned.nu0 for s, n in counts.items()
            ]
            failed = [gap.replicates for piece in wanted for gap in self.values.missing(piece)]
            for job in planned.without(failed) if failed else [planned]:
                blocks = defaultdict(list)
                for piece in wanted:
                    blocks[piece.sites].append(self.values.read(replace(piece, replicates=job.replicates)))
                values = np.concatenate([np.concatenate(own, axis=1) for own in blocks.values()])
                beyond = len(values) - len(self.points["probes"])
                yield replace(
                    self.order, job=job, values=np.delete(values, slice(narrow.reach(self.d), beyond), 0)
                )
