"""Evaluating a user's truth: once for each point, in pieces that are sized by its measured cost."""

import fcntl
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby, pairwise, product
from typing import Any, cast

import numpy as np

from gpstudy.measures.sampled import Sampled
from gpstudy.study import truth_calls
from gpstudy.study.cluster import journal
from gpstudy.study.cluster.client import Call, Remote, failure_of
from gpstudy.study.cluster.worker import Order
from gpstudy.study.errors import TaskError
from gpstudy.study.keys import values_key
from gpstudy.study.plan import PROCESS_MEMORY, Job, describe_cells
from gpstudy.study.store.folder import SHARDS, Folder
from gpstudy.study.store.spans import cut, gaps
from gpstudy.study.store.values import Pace, Piece, Values, site_counts, wanted_pieces

SHORTEST_TASK = 0.5  # seconds, beside which Dask's cost for a task is small
MOST_TASKS = 2000
MOST_VALUES = 2**22  # in one task
LONGEST_SHARED = 60.0  # seconds of a truth, beyond which a replicate of deep levels gets a task of its own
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
        self.part = cast(Sampled, order.whole_part())
        self.key = values_key(order.seed, self.part, self.d)
        self.failures: list[str] = []
        self.note = ""  # why the jobs are left out, if they are

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Another experiment or part may want the same values. It waits, and then finds what is added here."""
        with (self.folder.scratch / f"{self.key}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.jobs:
                self._open_values()
            yield

    def _open_values(self) -> None:
        store, reach, probes = self.folder / SHARDS, self.part.reach(self.d), self.part.probes(self.d)
        try:
            design = self.part.points(self.order.task(), max(reach, Values(store, self.key).design_rows()))
        except Exception as error:  # a user's design runs here
            self.jobs = ()
            self.failures.append(failure_of(str(self.order.job), error))
            return
        [whole] = site_counts(self.part, self.part, self.d, pointwise=False)
        self.points = {"design": design, "probes": probes, whole: np.concatenate([design[:reach], probes])}
        self.values = Values(store, self.key, self.points)

    def complete(self) -> list[str]:
        """Evaluate and keep what is missing. Returns what failed."""
        with self.alone():
            self.pace = (self.values.pace or self._probe()) if self.jobs else None
            if not self.pace:
                self.jobs = ()
            elif note := self.pace.rules_out(self.order.job.experiment, self.part, self.d):
                self.note = note
            else:
                self._evaluate(self.pace)
        return self.failures

    def _missing(self, pointwise: bool) -> list[Piece]:
        wanted = wanted_pieces(self.part, self.jobs, pointwise)
        return [gap for piece in wanted for gap in self.values.missing(piece)]

    def _label(self, piece: Piece) -> str:
        return describe_cells(self.order.job.title, self.d, (piece.nu0,), piece.replicates)

    def _call(self, function: Any, piece: Piece, seconds: float, *more: Any) -> Call:
        rows, replicates = piece.rows, piece.replicates
        return Call(
            group=f"{self.order.job.experiment}/truth",
            detail=f"d={self.d}-nu0={piece.nu0}-replicate={replicates.start}-points={rows.start}:{rows.stop}",
            label=self._label(piece),
            function=function,
            arguments=(self.order, piece, self.points[piece.sites][rows.start : rows.stop], *more),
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
        extras, known = cache(self.values.extras), lru_cache(1)(self.values.known)

        def call(piece: Piece) -> Call:
            """Deep levels may have been at some of its points already."""
            x = self.points[piece.sites][piece.rows.start : piece.rows.stop]
            visited = [r for r in extras(piece.nu0) if r in piece.replicates and pace.pointwise]
            given = {r: known(piece.nu0, r).given(x).astype(pace.dtype) for r in visited}
            return self._call(truth_calls.evaluate, piece, pace.seconds(piece), given)

        expected = spent = 0.0
        for outcome in self.remote.map(map(call, pieces)):
            if outcome.failure:
                self.failures.append(outcome.failure)
                continue
            self._keep(outcome.call.arguments[1], outcome.value)
            journal.finished(self.folder, outcome.call.seconds, outcome.seconds)
            expected, spent = expected + outcome.call.seconds, spent + sum(a.seconds for a in outcome.value)
        if expected and not self.failures and not any(extras(nu0) for nu0 in self.part.nu0):
            factor = spent / expected
            self.values.keep_pace(
                replace(pace, per_call=factor * pace.per_call, per_point=factor * pace.per_point)
            )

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

    def orders_with_known(self) -> Iterator[Order]:
        """For a part that picks its own points: the jobs with all that is known of their series."""
        for planned in self.jobs:
            assert self.pace
            seconds = len(planned.nu0) * self.pace.own_seconds(self.part, self.d)
            for replicates in (
                cut(planned.replicates, 1) if seconds > LONGEST_SHARED else [planned.replicates]
            ):
                others = gaps([replicates], planned.replicates)
                for job in planned.without(others) if others else [planned]:
                    known = [self.values.known(*series) for series in product(job.nu0, job.replicates)]
                    longer = replace(job, seconds=job.seconds + seconds * len(replicates))
                    journal.add(self.folder, estimate=longer.seconds - job.seconds)
                    yield replace(self.order, job=longer, known=known)

    def keep_added(self, job: Job, added: Sequence[Any]) -> None:
        for series, (x, y) in zip(product(job.nu0, job.replicates), added, strict=True):
            self.values.write_extra(*series, x, y)
