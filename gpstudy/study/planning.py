"""From a config and the shards at hand to the tasks that remain."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from gpstudy.claims.base import label_text
from gpstudy.measures.base import Experiment, Task
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint, sources_fingerprint
from gpstudy.study.keys import box_of, series_keys, values_key
from gpstudy.study.plan import Job, Needs, Plan, task_tag
from gpstudy.study.store import shards
from gpstudy.study.store.shards import Shard
from gpstudy.study.store.spans import cut, joined
from gpstudy.study.store.values import Values
from gpstudy.study.sweeps import Variant, variants_of

# Fixed, because the cells that share a task decide its rounding: no machine or cluster may change them.
TASK_MEMORY = 1_200_000_000
TASK_OUTPUT = 32_000_000
TASK_SECONDS = 10.0  # beyond this a task grows only while it still shares much of its work

MAX_SHARDS = 2_000_000


def portions(experiment: Experiment) -> Iterator[tuple[int, Experiment, int]]:
    """Each part, after its number, with each d in which it has cells."""
    for number, part in enumerate(experiment.parts()):
        yield from ((number, part, d) for d in part.d if all(box_of(part, d).values()))


def shard_bytes(part: Experiment, d: int, replicates: int) -> int:
    """The size of the numbers in a shard."""
    sizes = {dim: len(labels) for dim, labels in part.coordinates(d).items()} | {"replicate": replicates}
    return sum(
        prod(sizes.get(dim, 1) for dim in variable.dims) * np.dtype(variable.dtype).itemsize
        for variable in part.variables.values()
    )


def _task_shape(seed: int, part: Experiment, d: int) -> tuple[int, int]:
    """How many values of ν₀, and how many replicates, the widest task has."""

    def cost(count: int, replicates: int) -> tuple[float, int]:
        estimate = part.cost(Task(seed, d, part.nu0[:count], range(replicates)))
        return estimate.seconds, estimate.memory

    count, width = len(part.nu0), part.block(d)
    first = min(width, part.replicates)
    budget = max(TASK_MEMORY, 1.1 * cost(1, first)[1])
    while count > 1 and cost(count, first)[1] > budget:
        count = (count + 1) // 2
    while width < part.replicates:
        wider = min(2 * width, part.replicates)
        seconds, memory = cost(count, wider)
        shares_little = seconds > max(TASK_SECONDS, 0.8 * cost(count, width)[0] * wider / width)
        if memory > budget or shares_little or count * shard_bytes(part, d, wider) > TASK_OUTPUT:
            break
        width *= 2
    return count, width


def _tasks(
    seed: int, part: Experiment, d: int, missing: Mapping[float, list[range]], begun: set[str]
) -> Iterator[tuple[Task, list[tuple[float, range]]]]:
    """Tasks for the missing replicates of a narrowed part, with the shards to keep. Each lies within a fresh run's."""
    count, width = _task_shape(seed, part, d)
    block, box = part.block(d), json.dumps(box_of(part, d))
    for first in range(0, len(part.nu0), count):
        group = part.nu0[first : first + count]
        runs = defaultdict(list)
        for nu0 in group:
            for run in (run for gap in joined(missing.get(nu0, ())) for run in cut(gap, width)):
                runs[run].append(nu0)
        kept: dict[Task, list[tuple[float, range]]] = defaultdict(list)
        for run, values in runs.items():
            start = run.start - run.start % width
            whole = range(start, min(start + width, part.replicates))
            # A task that lost some of its shards runs whole again, so that they come back bit for bit.
            repair = task_tag(group, whole, box) in begun
            task = Task(seed, d, group, whole) if repair else Task(seed, d, tuple(values), run)
            kept[task] += [(nu0, span) for nu0 in values for span in cut(run, block)]
        yield from kept.items()


def _jobs(
    seed: int, origin: Mapping[str, Any], part: Experiment, d: int, held: Mapping[float, list[Shard]]
) -> Iterator[Job]:
    box, coordinates, keys = box_of(part, d), part.coordinates(d), series_keys(seed, part, d)
    begun = {shard.task for own in held.values() for shard in own}
    for places, missing in shards.missing_cells(box, part.replicates, held).items():
        labels = {axis: [coordinates[axis][k] for k in own] for axis, own in zip(box, places, strict=True)}
        narrow = part.narrowed(labels)
        own_box = json.dumps(box_of(narrow, d))
        for task, kept in _tasks(seed, narrow, d, missing, begun):
            cost, tag = narrow.cost(task), task_tag(task.nu0, task.replicates, own_box)
            yield Job(
                **origin,
                code=measure_fingerprint(type(part)),
                sources=sources_fingerprint(),
                d=d,
                labels=labels,
                nu0=task.nu0,
                start=task.replicates.start,
                stop=task.replicates.stop,
                shards=tuple((nu0, Shard(keys[nu0], s.start, s.stop, own_box, tag)) for nu0, s in kept),
                seconds=float(cost.seconds),
                memory=int(cost.memory),
                divisible=bool(cost.divisible),
                needs_values=part.needs_values or part.own_points(d) > 0,
                picks_points=part.own_points(d) > 0,
            )


def _origins(name: str, variants: Sequence[Variant]) -> Iterator[tuple[dict[str, Any], Experiment, int]]:
    """The portions of every variant, each after the fields that tell a job where it comes from."""
    for k, variant in enumerate(variants):
        origin = {"experiment": name, "variant": k, "case": label_text(variant.labels)}
        yield from ((origin | {"part": number}, part, d) for number, part, d in portions(variant.experiment))


def _refuse_too_many(name: str, parts: Sequence[Experiment]) -> None:
    count = sum(len(part.nu0) * part.replicates // part.block(d) for part in parts for d in part.d)
    if count > MAX_SHARDS:
        raise StudyError(
            f"experiments.{name}.replicates: {parts[0].replicates:,} replicates need {count:,} files, "
            f"and the limit is {MAX_SHARDS:,}; ask for fewer"
        )


def _reason_to_leave_out(seed: int, name: str, part: Any, d: int, store: Path) -> str:
    """The first run decides this only once it has measured the truth."""
    pace = Values(store, values_key(seed, part, d)).pace if part.is_optional(d) else None
    return pace.rules_out(name, part, d) if pace else ""


def make_plan(study: Study, store: Path) -> Plan:
    """Cells that several experiments share are planned once."""
    jobs: list[Job] = []
    needs, notes = {}, []
    promised: dict[str, list[tuple[int, Shard]]] = defaultdict(list)
    # In an order that names cannot change, since the first to ask for a shard decides its task.
    for name, experiment in sorted(study.experiments.items(), key=lambda item: item[1].model_dump_json()):
        variants = variants_of(experiment)
        _refuse_too_many(name, [variant.experiment for variant in variants])
        reused: dict[str, list[str]] = {}
        awaited: set[int] = set()
        series = []
        for origin, part, d in _origins(name, variants):
            box, keys, held = box_of(part, d), series_keys(study.seed, part, d), {}
            series.append((part.replicates, box, list(keys.values())))
            for nu0, key in keys.items():
                found = shards.intact(store, key, part.replicates, box)
                coming = [(index, s) for index, s in promised[key] if s.serves(part.replicates, box)]
                reused[key], held[nu0] = list(found), [*found.values(), *(shard for _, shard in coming)]
                awaited.update(index for index, _ in coming)
            missing = list(_jobs(study.seed, origin, part, d, held))
            if missing and (note := _reason_to_leave_out(study.seed, name, part, d, store)):
                notes.append(note)
                continue
            for job in missing:
                for _, shard in job.shards:
                    promised[shard.series].append((len(jobs), shard))
                awaited.add(len(jobs))
                jobs.append(job)
        needs[name] = Needs(series, reused, tuple(sorted(awaited)))
    return Plan(dict(sorted(needs.items())), tuple(jobs), tuple(notes))
