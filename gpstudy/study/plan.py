"""What a run has to do. The simulate jobs read this without loading any numerical code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from gpstudy.study.errors import StudyError
from gpstudy.study.store.integrity import digest
from gpstudy.study.store.shards import Box, Shard
from gpstudy.study.store.spans import gaps
from gpstudy.study.units import size

PROCESS_MEMORY = 250_000_000  # a worker with its libraries loaded
MOST_SUBMITTERS = 40  # simulate jobs that load Dask, which takes each half a second


def describe_cells(experiment: str, d: int, nu0: tuple[float, ...], replicates: range) -> str:
    values = ", ".join(map(str, nu0)) if len(nu0) < 6 else f"{nu0[0]} to {nu0[-1]}"
    first, last = replicates[0], replicates[-1]
    which = f"replicate {last}" if first == last else f"replicates {first} to {last}"
    return f"experiment {experiment}, d = {d}, nu0 = {values}, {which}"


def task_tag(nu0: tuple[float, ...], replicates: range, box: str) -> str:
    return digest([nu0, replicates.start, replicates.stop, box])[:8]


@dataclass(frozen=True)
class Job:
    """A task of one part of an experiment, and the shards to keep from it, each after its ν₀."""

    experiment: str
    variant: int  # of a sweep, and otherwise 0
    case: str  # that variant's labels, for messages
    part: int
    code: str  # the fingerprint of the part's measure
    sources: str  # and that of all numerical code, word for word
    d: int
    labels: dict[str, list[Any]]  # to which the part is narrowed
    nu0: tuple[float, ...]
    start: int
    stop: int
    shards: tuple[tuple[float, Shard], ...]
    seconds: float
    memory: int
    divisible: bool
    needs_values: bool  # of a user's truth
    picks_points: bool  # at which it calls that truth itself

    @property
    def replicates(self) -> range:
        return range(self.start, self.stop)

    @property
    def key(self) -> str:
        """It tells the tasks of one experiment apart."""
        tag = task_tag(self.nu0, self.replicates, digest([self.variant, self.part, self.labels]))
        return f"d={self.d}-nu0={self.nu0[0]}-replicates={self.start}:{self.stop}-{tag}"

    @property
    def name(self) -> str:
        return f"{self.experiment}-{self.key}"

    def without(self, replicates: Iterable[range]) -> Iterator[Job]:
        """The jobs that are left around those replicates."""
        for run in gaps(replicates, self.replicates):
            tag = task_tag(self.nu0, run, self.shards[0][1].box)
            kept = tuple(
                (
                    nu0,
                    replace(
                        shard, start=max(shard.start, run.start), stop=min(shard.stop, run.stop), task=tag
                    ),
                )
                for nu0, shard in self.shards
                if shard.start < run.stop and run.start < shard.stop
            )
            if kept:
                yield replace(self, start=run.start, stop=run.stop, shards=kept)

    @property
    def title(self) -> str:
        return f"{self.experiment} ({self.case})" if self.case else self.experiment

    def __str__(self) -> str:
        return describe_cells(self.title, self.d, self.nu0, self.replicates)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Job:
        shards = tuple((nu0, Shard(**shard)) for nu0, shard in data["shards"])
        return replace(cls(**data), nu0=tuple(data["nu0"]), shards=shards)


def refuse_oversized(jobs: Iterable[Job], limit: int, place: str) -> None:
    for job in jobs:
        if job.memory + PROCESS_MEMORY > limit:
            raise StudyError(
                f"experiments.{job.experiment}{'.max_n' * ('n' in job.labels)}: at d = {job.d} one task needs about "
                f"{size(job.memory + PROCESS_MEMORY)} of memory, and {place} has {size(limit)}. "
                "Ask for fewer points, or choose a --profile with more memory"
            )


@dataclass(frozen=True)
class Needs:
    """What an experiment is made of, its shards at hand by series, and the indices of the jobs that it waits for."""

    series: list[tuple[int, Box, list[str]]]  # for each part and d: replicates, a box, and a key for each ν₀
    reused: dict[str, list[str]]
    jobs: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    experiments: dict[str, Needs]
    jobs: tuple[Job, ...]
    notes: tuple[str, ...]  # for the user

    @property
    def shards_reused(self) -> int:
        return len({name for needs in self.experiments.values() for s in needs.reused.values() for name in s})

    def submitters(self) -> dict[str, str]:
        """For each experiment with jobs of its own, the one whose simulate job submits them.

        That is itself, except in a study of very many experiments, where the smaller ones go along with others.
        """
        seconds: dict[str, float] = defaultdict(float)
        for job in self.jobs:
            seconds[job.experiment] += job.seconds
        independent = [
            name
            for name in sorted(seconds, key=lambda name: -seconds[name])
            if all(self.jobs[index].experiment == name for index in self.experiments[name].jobs)
        ]
        shared = {name: independent[rank % MOST_SUBMITTERS] for rank, name in enumerate(independent)}
        return {name: shared.get(name, name) for name in seconds}
