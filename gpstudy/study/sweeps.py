"""An experiment with lists among its settings. Each combination is a variant, computed as any plain experiment."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import model_serializer

from gpstudy.measures.base import Experiment, Settings, Variable, united
from gpstudy.study.errors import StudyError
from gpstudy.study.lists import Place, count_variants, lists_in, setting_at, variant_settings, with_settings
from gpstudy.study.validation import validate

MOST_VARIANTS = 1000


@dataclass(frozen=True)
class Variant:
    labels: dict[str, Any]  # by dimension of the cube; none for a plain experiment
    experiment: Experiment


class Sweep(Settings):
    """Each list is a dimension of the cube, and comes before the dimensions of every variable."""

    settings: dict[str, Any]  # with the defaults filled in, and each list in the order of its labels
    labels: dict[str, list[Any]]
    variants: list[Variant]

    @model_serializer
    def _as_in_a_config(self) -> dict[str, Any]:
        return self.settings

    @property
    def measure(self) -> str:
        return self.variants[0].experiment.measure

    @property
    def replicates(self) -> int:
        return self.variants[0].experiment.replicates

    def cube_variables(self) -> dict[str, Variable]:
        return {
            name: replace(variable, dims=(*self.labels, *variable.dims))
            for variant in self.variants
            for name, variable in variant.experiment.cube_variables().items()
        }

    def cube_labels(self) -> dict[str, list[Any]]:
        return self.labels | united(variant.experiment.cube_labels() for variant in self.variants)


def variants_of(experiment: Experiment | Sweep) -> list[Variant]:
    return experiment.variants if isinstance(experiment, Sweep) else [Variant({}, experiment)]


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{key}={_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"({', '.join(map(_text, value))})"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _name(entry: Any) -> str:
    """A user's function goes by its own."""
    if not isinstance(entry, Mapping):
        return _text(entry)
    return str(entry.get("name") or entry.get("python", "").rpartition(":")[2])


def _labels(entries: Sequence[Any]) -> list[Any]:
    """Numbers if all are numbers, and otherwise names. Entries of one name add the settings in which they differ."""
    if all(type(entry) in (int, float) for entry in entries):
        return [float(entry) for entry in entries] if float in map(type, entries) else list(entries)

    def label(entry: Any) -> str:
        namesakes = [
            other for other in entries if isinstance(other, Mapping) and _name(other) == _name(entry)
        ]
        keys = [key for key in entry if key != "source"] if isinstance(entry, Mapping) else []
        own = {key: entry[key] for key in keys if any(other.get(key) != entry[key] for other in namesakes)}
        return f"{_name(entry)} {_text(own)}".strip()

    return [label(entry) for entry in entries]


def _dimensions(places: Sequence[Place], taken: set[str]) -> Iterator[str]:
    """Each is named after its key. Where the cube has that name already, the section's comes before it."""
    for place in places:
        section = "kernel" if place[0] == "family" else place[0]
        names = place[-1], f"{section}_{place[-1]}", "_".join(place)
        name = next((name for name in names if name not in taken), None)
        if name is None:
            raise StudyError(f"{'.'.join(place)}: the cube has a dimension or variable of this name already")
        taken.add(name)
        yield name


def parse_sweep(measure: type[Experiment], given: Mapping[str, Any], where: str) -> Sweep:
    lists = lists_in(given)
    for place, entries in lists.items():
        if not entries:
            raise StudyError(
                f"{where}.{'.'.join(map(str, place))}: the list is empty; give at least one value"
            )
    if (count := count_variants(given)) > MOST_VARIANTS:
        raise StudyError(
            f"{where}: its lists have {count:,} combinations, and the limit is {MOST_VARIANTS:,}"
        )
    experiments = [validate(measure, variant_settings(given, number), where) for number in range(count)]
    dumps = [experiment.model_dump(mode="json") for experiment in experiments]

    resolved, labels, offsets, stride = {}, [], [], count
    for place, entries in lists.items():
        stride //= len(entries)
        own = [setting_at(dumps[k * stride], place) for k in range(len(entries))]
        names = _labels(own)
        if len(set(names)) < len(names):
            raise StudyError(f"{where}.{'.'.join(place)}: a value is listed twice; list each once")
        order = sorted(range(len(own)), key=names.__getitem__)
        resolved[place] = [own[k] for k in order]
        labels.append([names[k] for k in order])
        offsets.append([k * stride for k in order])

    taken = {"replicate"}.union(*({*e.cube_variables(), *e.cube_labels()} for e in experiments))
    dimensions = list(_dimensions(list(lists), taken))
    variants = [
        Variant(dict(zip(dimensions, combination, strict=True)), experiments[sum(steps)])
        for combination, steps in zip(itertools.product(*labels), itertools.product(*offsets), strict=True)
    ]
    # A default that depends on a listed setting is left for each variant to fill in.
    listed = {place[0] for place in lists}
    shared = {key: v for key, v in dumps[0].items() if key in listed or all(dump[key] == v for dump in dumps)}
    return Sweep.model_construct(
        settings=with_settings(shared, resolved),
        labels=dict(zip(dimensions, labels, strict=True)),
        variants=variants,
    )
