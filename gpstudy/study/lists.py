"""The lists among an experiment's settings, and the plain settings for each combination of their entries.

The simulate jobs use this, so it loads no numerical code.
"""

import copy
import functools
import math
import operator
from collections.abc import Iterator, Mapping
from typing import Any

SECTIONS = ("kernel", "family", "truth", "design", "domain")  # whose settings can be lists

Place = tuple[str, ...]  # the keys that lead to a setting


def _lists_under(place: Place, value: Any) -> Iterator[tuple[Place, list[Any]]]:
    if isinstance(value, list | tuple):
        yield place, list(value)
    elif isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from _lists_under((*place, key), value[key])


def lists_in(settings: Mapping[str, Any]) -> dict[Place, list[Any]]:
    """An entry that is itself a list, such as a point, stays whole."""
    return dict(found for key in SECTIONS for found in _lists_under((key,), settings.get(key)))


def setting_at(settings: Mapping[str, Any], place: Place) -> Any:
    return functools.reduce(operator.getitem, place, settings)


def with_settings(settings: Mapping[str, Any], changes: Mapping[Place, Any]) -> dict[str, Any]:
    changed = dict(settings)
    for place, value in changes.items():
        inner = changed
        for key in place[:-1]:
            inner[key] = copy.copy(inner[key])
            inner = inner[key]
        inner[place[-1]] = value
    return changed


def count_variants(settings: Mapping[str, Any]) -> int:
    return math.prod(map(len, lists_in(settings).values()))


def variant_settings(settings: Mapping[str, Any], number: int) -> dict[str, Any]:
    """The combinations are numbered with the last list running fastest."""
    chosen = {}
    for place, entries in reversed(lists_in(settings).items()):
        number, k = divmod(number, len(entries))
        chosen[place] = entries[k]
    return with_settings(settings, chosen)
