"""What a plan will take in time, memory and disk, and whether that is available."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.plan import Job, Plan, shard_bytes
from gpstudy.study.profile import Local, Profile, Queue

PROCESS_MEMORY = 250_000_000  # a worker with its libraries loaded
DRIVER_MEMORY = 350_000_000  # Snakemake and the scheduler
SHARD_OVERHEAD = 4_000  # array headers and labels
CUBE_COMPRESSION = 0.6
REPORT_BYTES = 200_000  # for each experiment: figures, tables and the cube's metadata


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e6:.1f} MB"


def machine_memory(profile: Profile) -> int:
    from distributed.system import MEMORY_LIMIT  # the least of the RAM and the limits on this process

    return profile.memory if isinstance(profile, Local) and profile.memory else MEMORY_LIMIT


def refuse_oversized(study: Study, jobs: Iterable[Job], limit: int, place: str) -> None:
    for job in jobs:
        if job.memory + PROCESS_MEMORY > limit:
            key = ".max_n" if hasattr(study.experiments[job.experiment], "max_n") else ""
            raise StudyError(
                f"experiments.{job.experiment}{key}: at d = {job.d} one task needs about "
                f"{size(job.memory + PROCESS_MEMORY)} of memory, and {place} has {size(limit)}. "
                "Ask for fewer points, or choose a --profile with more memory"
            )


def _shard_disk(study: Study, jobs: Iterable[Job]) -> int:
    total = 0
    for job in jobs:
        fixed, one = (shard_bytes(study.experiments[job.experiment], job.d, count) for count in (0, 1))
        total += sum(SHARD_OVERHEAD + fixed + (one - fixed) * (s.stop - s.start) for _, s in job.shards)
    return total


def refuse_unaffordable(study: Study, plan: Plan, profile: Profile, outdir: Path) -> None:
    """The workers of an existing scheduler are checked as they are seen."""
    if not plan.jobs:
        return
    if isinstance(profile, Local):
        refuse_oversized(study, plan.jobs, machine_memory(profile), "this machine")
    elif isinstance(profile, Queue):
        refuse_oversized(study, plan.jobs, profile.memory // profile.cores, "each worker")
    outdir = outdir.resolve()
    free = shutil.disk_usage(next(path for path in (outdir, *outdir.parents) if path.exists())).free
    if (needed := _shard_disk(study, plan.jobs)) > free:
        raise StudyError(
            f"the disk is too full: the new shards need {size(needed)}, and {outdir} has {size(free)} free. "
            "Free some space, choose another output folder, or ask for fewer replicates"
        )


def estimates(study: Study, plan: Plan, workers: int) -> dict[str, float]:
    """Core-hours and peak memory of the remaining work, and the disk that it and the outputs add."""
    largest = sorted((job.memory + PROCESS_MEMORY for job in plan.jobs), reverse=True)[:workers]
    cube = sum(len(e.nu0) * shard_bytes(e, d, e.replicates) for e in study.experiments.values() for d in e.d)
    outputs = CUBE_COMPRESSION * cube + REPORT_BYTES * len(study.experiments)
    return {
        "core_hours": sum(job.seconds for job in plan.jobs) / 3600,
        "task_memory": max(largest, default=0),
        "peak_memory": DRIVER_MEMORY + sum(largest),
        "disk": _shard_disk(study, plan.jobs) + round(outputs),
    }


def describe_plan(study: Study, plan: Plan, workers: int) -> str:
    rows = [("experiment", "tasks", "shards to compute", "shards reused", "core-seconds", "largest task")]
    for name, needs in plan.experiments.items():
        jobs = [job for job in plan.jobs if job.experiment == name]
        counts = (len(jobs), sum(len(job.shards) for job in jobs), sum(map(len, needs.reused.values())))
        seconds = sum(job.seconds for job in jobs)
        memory = size(max(job.memory for job in jobs) + PROCESS_MEMORY) if jobs else "-"
        rows.append((name, *(f"{count:,}" for count in counts), f"{seconds:,.1f}", memory))  # type: ignore[arg-type]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    table = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    total, missing = estimates(study, plan, workers), sum(len(job.shards) for job in plan.jobs)
    return "\n".join([
        *table,
        "",
        f"Tasks:        {len(plan.jobs):,}",
        f"Shards:       {missing:,} to compute, {plan.shards_reused:,} reused",
        f"Core-hours:   {total['core_hours']:,.4f}",
        f"Peak memory:  {size(total['peak_memory'])} with {workers} workers",
        f"Disk:         {size(total['disk'])}",
    ])  # fmt: skip
