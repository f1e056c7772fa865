"""From a config and the shards at hand to the tasks that remain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

from gpstudy.measures.base import Experiment, Task
from gpstudy.study import shards
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint
from gpstudy.study.integrity import digest
from gpstudy.study.shards import Shard

# Fixed, because the cells that share a task decide its rounding: no machine or cluster may change them.
TASK_MEMORY = 1_200_000_000
TASK_OUTPUT = 32_000_000
TASK_SECONDS = 10.0  # beyond this a task grows only while it still shares much of its work

MAX_SHARDS = 2_000_000


@dataclass(frozen=True)
class Job:
    """A task, and the shards to keep from it, each after its ν₀."""

    experiment: str
    d: int
    nu0: tuple[float, ...]
    start: int
    stop: int
    shards: tuple[tuple[float, Shard], ...]
    seconds: float
    memory: int
    divisible: bool

    def task(self, seed: int) -> Task:
        return Task(seed, self.d, self.nu0, range(self.start, self.stop))

    def __str__(self) -> str:
        nu0 = ", ".join(map(str, self.nu0))
        last = self.stop - 1
        replicates = f"replicate {last}" if self.start == last else f"replicates {self.start} to {last}"
        return f"experiment {self.experiment}, d = {self.d}, nu0 = {nu0}, {replicates}"


@dataclass(frozen=True)
class Needs:
    """An experiment's shards at hand, by series, and the indices of the jobs that it waits for."""

    replicates: int
    reused: dict[str, list[str]]
    jobs: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    experiments: dict[str, Needs]
    jobs: tuple[Job, ...]

    @property
    def shards_reused(self) -> int:
        return len({name for needs in self.experiments.values() for s in needs.reused.values() for name in s})


def series_keys(seed: int, experiment: Experiment, d: int) -> dict[float, str]:
    """By ν₀, the hash of everything but the replicate that decides a cell."""
    chosen = experiment.model_dump(mode="json", include={*experiment.extends_along.values()} - {"max_n"})
    chosen |= experiment.coordinates(d)
    settings = digest(
        [shards.FORMAT, measure_fingerprint(type(experiment)), seed, experiment.identity(d), d, chosen]
    )
    return {nu0: digest([settings, nu0]) for nu0 in experiment.nu0}


def shard_bytes(experiment: Experiment, d: int, replicates: int) -> int:
    """The size of the numbers in a shard."""
    sizes = {dim: len(labels) for dim, labels in experiment.coordinates(d).items()} | {
        "replicate": replicates
    }
    return sum(
        prod(sizes.get(dim, 1) for dim in variable.dims) * _item_size(variable.dtype)
        for variable in experiment.variables.values()
    )


def _item_size(dtype: str) -> int:
    return int("".join(filter(str.isdigit, dtype)) or 8) // 8


def _task_shape(seed: int, experiment: Experiment, d: int) -> tuple[int, int]:
    """How many values of ν₀, and how many replicates, the widest task has."""

    def cost(count: int, replicates: int) -> tuple[float, int]:
        estimate = experiment.cost(Task(seed, d, experiment.nu0[:count], range(replicates)))
        return estimate.seconds, estimate.memory

    count, width = len(experiment.nu0), experiment.block(d)
    first = min(width, experiment.replicates)
    budget = max(TASK_MEMORY, 1.1 * cost(1, first)[1])
    while count > 1 and cost(count, first)[1] > budget:
        count = (count + 1) // 2
    while width < experiment.replicates:
        wider = min(2 * width, experiment.replicates)
        seconds, memory = cost(count, wider)
        shares_little = seconds > max(TASK_SECONDS, 0.8 * cost(count, width)[0] * wider / width)
        if memory > budget or shares_little or count * shard_bytes(experiment, d, wider) > TASK_OUTPUT:
            break
        width *= 2
    return count, width


def _cut(replicates: range, step: int) -> Iterator[range]:
    """The run, cut at the multiples of the step."""
    for start in range(replicates.start - replicates.start % step, replicates.stop, step):
        yield range(max(start, replicates.start), min(start + step, replicates.stop))


def _tag(nu0: Sequence[float], replicates: range) -> str:
    return digest([nu0, replicates.start, replicates.stop])[:8]


def _jobs(
    seed: int, name: str, experiment: Experiment, d: int, held: dict[str, list[Shard]]
) -> Iterator[Job]:
    """Jobs for the cells of one d that are not held. Each lies within a task of a fresh run."""
    keys = series_keys(seed, experiment, d)
    missing = {nu0: list(shards.gaps(held[key], experiment.replicates)) for nu0, key in keys.items()}
    if not any(missing.values()):
        return
    count, width = _task_shape(seed, experiment, d)
    block = experiment.block(d)
    for first in range(0, len(keys), count):
        group = experiment.nu0[first : first + count]
        begun = {shard.task for nu0 in group for shard in held[keys[nu0]]}
        tasks: dict[range, list[tuple[float, range]]] = defaultdict(list)
        repairs = set()
        runs = [(nu0, run) for nu0 in group for gap in missing[nu0] for run in _cut(gap, width)]
        for nu0, run in runs:
            start = run.start - run.start % width
            whole = range(start, min(start + width, experiment.replicates))
            # A task that lost some of its shards runs whole again, so that they come back bit for bit.
            if _tag(group, whole) in begun:
                repairs.add(whole)
            tasks[whole if whole in repairs else run].extend((nu0, part) for part in _cut(run, block))
        for run, cells in tasks.items():
            values = group if run in repairs else tuple(dict.fromkeys(nu0 for nu0, _ in cells))
            cost, tag = experiment.cost(Task(seed, d, values, run)), _tag(values, run)
            kept = tuple((nu0, Shard(keys[nu0], part.start, part.stop, tag)) for nu0, part in cells)
            seconds, memory = float(cost.seconds), int(cost.memory)
            yield Job(name, d, values, run.start, run.stop, kept, seconds, memory, bool(cost.divisible))


def _refuse_too_many(name: str, experiment: Experiment) -> None:
    count = sum(len(experiment.nu0) * experiment.replicates // experiment.block(d) for d in experiment.d)
    if count > MAX_SHARDS:
        raise StudyError(
            f"experiments.{name}.replicates: {experiment.replicates:,} replicates need {count:,} files, "
            f"and the limit is {MAX_SHARDS:,}; ask for fewer"
        )


def make_plan(study: Study, store: Path) -> Plan:
    """Experiments with the same settings share their shards, which are planned once."""
    jobs: list[Job] = []
    needs = {}
    promised: dict[str, list[tuple[int, Shard]]] = defaultdict(list)
    # In an order that names cannot change, since the first to ask for a shard decides its task.
    for name, experiment in sorted(study.experiments.items(), key=lambda item: item[1].model_dump_json()):
        _refuse_too_many(name, experiment)
        reused: dict[str, list[str]] = {}
        for d in experiment.d:
            held = {}
            for key in series_keys(study.seed, experiment, d).values():
                found = shards.intact(store, key, experiment.replicates)
                reused[key] = list(found)
                held[key] = [*found.values(), *(shard for _, shard in promised[key])]
            for job in _jobs(study.seed, name, experiment, d, held):
                for _, shard in job.shards:
                    promised[shard.series].append((len(jobs), shard))
                jobs.append(job)
        awaited = {index for key in reused for index, s in promised[key] if s.start < experiment.replicates}
        needs[name] = Needs(experiment.replicates, reused, tuple(sorted(awaited)))
    return Plan(dict(sorted(needs.items())), tuple(jobs))
