"""The account of a plan that `gpstudy run --dry-run` prints."""

from collections import defaultdict
from collections.abc import Sequence

from gpstudy.study.budget import Budget
from gpstudy.study.cluster.profile import Local
from gpstudy.study.plan import PROCESS_MEMORY, Job
from gpstudy.study.planning import portions, shard_bytes
from gpstudy.study.sweeps import variants_of
from gpstudy.study.units import clock, size

_CUBE_COMPRESSION = 0.6
_REPORT_BYTES = 200_000  # for each experiment: figures, tables and the cube's metadata


def _row(budget: Budget, name: str, jobs: Sequence[Job]) -> dict[str, str]:
    plain = [variant.experiment for variant in variants_of(budget.study.experiments[name])]
    largest = [max(max(e.coordinates(d).get("n", [0])) for e in plain) for d in plain[0].d]
    return {
        "experiment": name,
        "largest n": " / ".join(f"{n:,}" for n in largest),
        "tasks": f"{len(jobs):,}",
        "shards to compute": f"{sum(len(job.shards) for job in jobs):,}",
        "shards reused": f"{sum(map(len, budget.plan.experiments[name].reused.values())):,}",
        "core-seconds": f"{sum(job.seconds for job in jobs):,.1f}",
        "longest task": clock(max(job.seconds for job in jobs)) if jobs else "-",
        "largest task": size(max(job.memory for job in jobs) + PROCESS_MEMORY) if jobs else "-",
    }


def _table(budget: Budget) -> list[str]:
    jobs = defaultdict(list)
    for job in budget.plan.jobs:
        jobs[job.experiment].append(job)
    rows = [_row(budget, name, jobs[name]) for name in budget.plan.experiments]
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines]


def _memory(budget: Budget) -> str:
    needs = sorted((job.memory + PROCESS_MEMORY for job in budget.plan.jobs), reverse=True)
    if isinstance(budget.profile, Local):
        count = len(budget.workers)
        return f"{size(budget.driver_memory + sum(needs[:count]))} with {count} workers"
    return f"{size(max(needs, default=0))} on a worker; {size(budget.driver_memory)} on this login node"


def describe(budget: Budget) -> str:
    plan, experiments, truths = budget.plan, budget.study.plain_experiments(), list(budget.truths())
    cube = sum(len(p.nu0) * shard_bytes(p, d, p.replicates) for e in experiments for _, p, d in portions(e))
    disk = budget.disk() + sum(8 * count for _, count, *_ in truths)
    disk += round(_CUBE_COMPRESSION * cube) + _REPORT_BYTES * len(experiments)
    seconds = sum(job.seconds for job in plan.jobs) + sum(known or 0 for _, _, known, _ in truths)
    lines = [*_table(budget), "", *plan.notes]
    for job, count, known, _ in truths:
        cost = "whose cost is not yet measured" if known is None else f"in about {clock(known)}"
        lines.append(f"Truth:        {count:,} values for {job.title} at d = {job.d}, {cost}")
    lines += [
        f"Tasks:        {len(plan.jobs):,}",
        f"Shards:       {sum(len(job.shards) for job in plan.jobs):,} to compute, {plan.shards_reused:,} reused",
        f"Core-hours:   {seconds / 3600:,.4f}",
        f"Longest task: {clock(budget.longest()[0] if plan.jobs else 0)}",
        f"Peak memory:  {_memory(budget)}",
        f"Disk:         {size(disk)}",
    ]
    return "\n".join(lines)
