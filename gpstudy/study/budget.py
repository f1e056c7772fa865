"""What a plan will take in time, memory and disk, and whether that is available."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpstudy.study.cluster.profile import Existing, Local, Profile, Queue
from gpstudy.study.errors import StudyError
from gpstudy.study.plan import MOST_SUBMITTERS, PROCESS_MEMORY, Job, Plan
from gpstudy.study.sweeps import variants_of

if TYPE_CHECKING:
    from gpstudy.measures.base import Experiment
    from gpstudy.study.config import Study

DRIVER_MEMORY = 250_000_000  # Snakemake and the scheduler
SUBMITTER_MEMORY = 70_000_000  # a simulate job
MOST_DIVIDED = 4  # searches in a run, since each worker keeps the data of all of them
WORTH_DIVIDING = 2.0  # seconds; below this, messages cost more than an idle worker
UNSEEN_WORKERS, UNSEEN_MEMORY = 32, 4_000_000_000  # taken for an existing scheduler, which may grow
SHARD_OVERHEAD = 4_000  # array headers and labels
CUBE_COMPRESSION = 0.6
REPORT_BYTES = 200_000  # for each experiment: figures, tables and the cube's metadata


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e6:.1f} MB"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def refuse_oversized(jobs: Iterable[Job], limit: int, place: str) -> None:
    for job in jobs:
        if job.memory + PROCESS_MEMORY > limit:
            raise StudyError(
                f"experiments.{job.experiment}{'.max_n' * ('n' in job.labels)}: at d = {job.d} one task needs about "
                f"{size(job.memory + PROCESS_MEMORY)} of memory, and {place} has {size(limit)}. "
                "Ask for fewer points, or choose a --profile with more memory"
            )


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

    def _disk(self) -> int:
        """For the new shards."""
        from gpstudy.study.planning import shard_bytes

        total = 0
        for job in self.plan.jobs:
            part = self._part(job).narrowed(job.labels)
            fixed, one = (shard_bytes(part, job.d, count) for count in (0, 1))
            total += sum(
                SHARD_OVERHEAD + fixed + (one - fixed) * len(shard.replicates) for _, shard in job.shards
            )
        return total

    def _truths(self) -> Iterator[tuple[Job, int, float | None, float]]:
        """For each user's truth and d: a job, the values to evaluate, their seconds if known, and the least task's."""
        from gpstudy.study.keys import values_key
        from gpstudy.study.store.values import Values, wanted_pieces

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

    def _longest(self) -> tuple[float, Job]:
        tasks = [(job.seconds, job) for job in self.plan.jobs] + [
            (least, job) for job, *_, least in self._truths()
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
            seconds, job = self._longest()
            if seconds > self.profile.seconds:
                raise StudyError(
                    f"walltime: {self.profile.walltime} is too short, since one task of experiment {job.experiment} "
                    f"at d = {job.d} takes about {_clock(seconds)}. Ask for twice that, or for fewer points"
                )
        outdir = outdir.resolve()
        free = shutil.disk_usage(next(path for path in (outdir, *outdir.parents) if path.exists())).free
        if (needed := self._disk()) > free:
            raise StudyError(
                f"the disk is too full: the new shards need {size(needed)}, and {outdir} has {size(free)} free. "
                "Free some space, choose another output folder, or ask for fewer replicates"
            )

    def _table(self) -> list[str]:
        own = defaultdict(list)
        for job in self.plan.jobs:
            own[job.experiment].append(job)
        rows = [("experiment", "largest n", "tasks", "shards to compute", "shards reused", "core-seconds")]
        rows[0] += ("longest task", "largest task")  # type: ignore[assignment]
        for name, needs in self.plan.experiments.items():
            plain, jobs = (
                [variant.experiment for variant in variants_of(self.study.experiments[name])],
                own[name],
            )
            largest = [max(max(e.coordinates(d).get("n", [0])) for e in plain) for d in plain[0].d]
            sizes = " / ".join(f"{n:,}" for n in largest)
            counts = (len(jobs), sum(len(job.shards) for job in jobs), sum(map(len, needs.reused.values())))
            seconds = f"{sum(job.seconds for job in jobs):,.1f}"
            longest = _clock(max(job.seconds for job in jobs)) if jobs else "-"
            memory = size(max(job.memory for job in jobs) + PROCESS_MEMORY) if jobs else "-"
            rows.append((name, sizes, *(f"{count:,}" for count in counts), seconds, longest, memory))  # type: ignore[arg-type]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]

    def describe(self) -> str:
        from gpstudy.study.planning import portions, shard_bytes

        jobs, experiments, truths = self.plan.jobs, self.study.plain_experiments(), list(self._truths())
        cube = sum(
            len(p.nu0) * shard_bytes(p, d, p.replicates) for e in experiments for _, p, d in portions(e)
        )
        disk = self._disk() + sum(8 * count for _, count, *_ in truths)
        disk += round(CUBE_COMPRESSION * cube) + REPORT_BYTES * len(experiments)
        seconds = sum(job.seconds for job in jobs) + sum(known or 0 for _, _, known, _ in truths)
        largest = sorted((job.memory + PROCESS_MEMORY for job in jobs), reverse=True)
        if isinstance(self.profile, Local):
            memory = f"{size(self.driver_memory + sum(largest[: len(self.workers)]))} with {len(self.workers)} workers"
        else:
            memory = (
                f"{size(max(largest, default=0))} on a worker; {size(self.driver_memory)} on this login node"
            )
        return "\n".join([
            *self._table(),
            "",
            *self.plan.notes,
            *(
                f"Truth:        {count:,} values for {job.experiment} at d = {job.d}, "
                + ("whose cost is not yet measured" if known is None else f"in about {_clock(known)}")
                for job, count, known, _ in truths
            ),
            f"Tasks:        {len(jobs):,}",
            f"Shards:       {sum(len(job.shards) for job in jobs):,} to compute, {self.plan.shards_reused:,} reused",
            f"Core-hours:   {seconds / 3600:,.4f}",
            f"Longest task: {_clock(self._longest()[0] if jobs else 0)}",
            f"Peak memory:  {memory}",
            f"Disk:         {size(disk)}",
        ])  # fmt: skip
