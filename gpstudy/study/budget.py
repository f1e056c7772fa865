"""What a plan will take in time, memory and disk, and whether that is available."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gpstudy.measures.base import Experiment
from gpstudy.study.cluster.profile import Existing, Local, Profile, Queue
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.keys import values_key
from gpstudy.study.plan import MOST_SUBMITTERS, PROCESS_MEMORY, Job, Plan, refuse_oversized
from gpstudy.study.planning import shard_bytes
from gpstudy.study.store.values import Values, wanted_pieces
from gpstudy.study.sweeps import variants_of
from gpstudy.study.units import clock, size

DRIVER_MEMORY = 250_000_000  # Snakemake and the scheduler
SUBMITTER_MEMORY = 70_000_000  # a simulate job
MOST_DIVIDED = 4  # searches in a run, since each worker keeps the data of all of them
WORTH_DIVIDING = 2.0  # seconds; below this, messages cost more than an idle worker
UNSEEN_WORKERS, UNSEEN_MEMORY = 32, 4_000_000_000  # taken for an existing scheduler, which may grow
SHARD_OVERHEAD = 4_000  # array headers and labels


@dataclass(frozen=True)
class Budget:
    study: Study
    plan: Plan
    profile: Profile
    cores: int
    store: Path

    @cached_property
    def memory(self) -> int:
        """Of this machine, or as much of it as the profile allows."""
        from distributed.system import MEMORY_LIMIT  # the least of the RAM and the limits on this process

        return (isinstance(self.profile, Local) and self.profile.memory) or MEMORY_LIMIT

    @cached_property
    def most_workers(self) -> int:
        if isinstance(self.profile, Queue):
            return self.profile.jobs * self.profile.cores
        return UNSEEN_WORKERS if isinstance(self.profile, Existing) else self.cores

    @cached_property
    def submitters_at_once(self) -> int:
        """Enough simulate jobs that no worker waits for the next to start."""
        return max(
            min(self.most_workers + 2, MOST_SUBMITTERS, len({job.experiment for job in self.plan.jobs})), 1
        )

    @cached_property
    def divided(self) -> dict[str, int]:
        """By name, the searches that could leave workers idle, with the memory that their evaluations need."""
        if self.most_workers == 1 or not self.plan.jobs:
            return {}
        if isinstance(self.profile, Local):
            room = self.memory // min(self.cores, 4)  # more memory for each means fewer workers
        else:
            room = (
                self.profile.memory // self.profile.cores
                if isinstance(self.profile, Queue)
                else UNSEEN_MEMORY
            )
        least = max(WORTH_DIVIDING, sum(job.seconds for job in self.plan.jobs) / (2 * self.most_workers))
        long = [job for job in self.plan.jobs if job.divisible and job.seconds >= least]
        chosen = sorted(long, key=lambda job: -job.seconds)[:MOST_DIVIDED]
        while chosen:
            # A worker keeps the data of every divided search, also while it runs another task.
            others = max(
                (job.memory for job in self.plan.jobs if all(job is not c for c in chosen)), default=0
            )
            if (need := PROCESS_MEMORY + sum(job.memory for job in chosen) + others) <= room:
                return {job.name: need for job in chosen}
            chosen.pop()
        return {}

    @cached_property
    def driver_memory(self) -> int:
        """What the run takes on this machine beside any workers. A divided search is steered from here."""
        return (
            DRIVER_MEMORY
            + SUBMITTER_MEMORY * self.submitters_at_once
            + PROCESS_MEMORY // 2 * len(self.divided)
        )

    @cached_property
    def workers(self) -> list[int]:
        """The memory of each local worker: as many as fit, of which the first can take the largest task."""
        needs = [job.memory + PROCESS_MEMORY for job in self.plan.jobs]
        needs += [max(self.divided.values())] * self.cores if self.divided else []
        needs += [PROCESS_MEMORY] * self.cores * any(job.needs_values for job in self.plan.jobs)
        sizes: list[int] = []
        room = self.memory - self.driver_memory
        for need in sorted(needs, reverse=True):
            if len(sizes) < self.cores and (need <= room or not sizes):
                sizes.append(need)
                room -= need
        return sizes[:1] * len(sizes) if len(sizes) * max(sizes, default=0) <= room + sum(sizes) else sizes

    @property
    def cap(self) -> int:
        """On the memory of all local workers together."""
        return max(self.memory - self.driver_memory, sum(self.workers))

    def _part(self, job: Job) -> Experiment:
        return variants_of(self.study.experiments[job.experiment])[job.variant].experiment.parts()[job.part]

    def disk(self) -> int:
        """For the new shards."""
        total = 0
        for job in self.plan.jobs:
            part = self._part(job).narrowed(job.labels)
            fixed, one = (shard_bytes(part, job.d, count) for count in (0, 1))
            total += sum(
                SHARD_OVERHEAD + fixed + (one - fixed) * len(shard.replicates) for _, shard in job.shards
            )
        return total

    def truths(self) -> Iterator[tuple[Job, int, float | None, float]]:
        """For each user's truth and d: a job, the values to evaluate, their seconds if known, and the least task's."""
        groups = defaultdict(list)
        for job in (job for job in self.plan.jobs if job.needs_values and not job.picks_points):
            groups[job.experiment, job.variant, job.part, job.d].append(job)
        for (*_, d), jobs in groups.items():
            part: Any = self._part(jobs[0])
            values = Values(self.store, values_key(self.study.seed, part, d))
            pace = values.pace
            wanted = wanted_pieces(part, jobs, not pace or pace.pointwise)
            missing = [gap for piece in wanted for gap in values.missing(piece)]
            if missing and pace:
                points = 2 if pace.pointwise else max(len(piece.rows) for piece in missing)
                seconds, least = sum(map(pace.seconds, missing)), pace.per_call + points * pace.per_point
                yield jobs[0], sum(piece.size for piece in missing), seconds, least
            elif missing:
                yield jobs[0], sum(piece.size for piece in missing), None, 0.0

    def longest(self) -> tuple[float, Job]:
        tasks = [(job.seconds, job) for job in self.plan.jobs] + [
            (least, job) for job, *_, least in self.truths()
        ]
        return max(tasks, key=lambda task: task[0])

    def refuse_unaffordable(self, outdir: Path) -> None:
        """The workers of an existing scheduler are checked when they are seen."""
        if not self.plan.jobs:
            return
        if isinstance(self.profile, Local):
            refuse_oversized(self.plan.jobs, self.memory, "this machine")
        elif isinstance(self.profile, Queue):
            refuse_oversized(self.plan.jobs, self.profile.memory // self.profile.cores, "each worker")
            seconds, job = self.longest()
            if seconds > self.profile.seconds:
                raise StudyError(
                    f"walltime: {self.profile.walltime} is too short, since one task of experiment {job.experiment} "
                    f"at d = {job.d} takes about {clock(seconds)}. Ask for twice that, or for fewer points"
                )
        outdir = outdir.resolve()
        free = shutil.disk_usage(next(path for path in (outdir, *outdir.parents) if path.exists())).free
        if (needed := self.disk()) > free:
            raise StudyError(
                f"the disk is too full: the new shards need {size(needed)}, and {outdir} has {size(free)} free. "
                "Free some space, choose another output folder, or ask for fewer replicates"
            )
