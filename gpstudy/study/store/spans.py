"""Ranges of replicates or of points: what is covered, and what is left."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def stretches(held: Iterable[tuple[range, Item]], wanted: range) -> Iterator[tuple[range, frozenset[Item]]]:
    """The wanted range, cut wherever a held one starts or stops. Each stretch comes with the items that cover it."""
    changes: dict[int, Counter[Item]] = defaultdict(
        Counter, {wanted.start: Counter(), wanted.stop: Counter()}
    )
    for span, item in held:
        if span.start < wanted.stop and wanted.start < span.stop:
            changes[max(span.start, wanted.start)][item] += 1
            changes[min(span.stop, wanted.stop)][item] -= 1
    covering: Counter[Item] = Counter()
    for start, stop in pairwise(sorted(changes)):
        covering += changes[start]
        yield range(start, stop), frozenset(covering)


def joined(spans: Iterable[range]) -> list[range]:
    """Ascending ranges, with those that touch made one."""
    whole: list[range] = []
    for span in spans:
        whole.append(range(whole.pop().start, span.stop) if whole and whole[-1].stop == span.start else span)
    return whole


def cut(span: range, step: int) -> Iterator[range]:
    """The range, cut at the multiples of the step."""
    for start in range(span.start - span.start % step, span.stop, step):
        yield range(max(start, span.start), min(start + step, span.stop))


def gaps(held: Iterable[range], wanted: range) -> list[range]:
    return joined(span for span, covered in stretches(((span, True) for span in held), wanted) if not covered)
