"""The sparse engine for any points: each is conditioned on its nearest predecessors (Vecchia).

Nearby points of one generation pool their neighbours and share a factorisation, which is both cheaper and more
accurate than one factorisation each. A point's conditioning set depends on earlier points only.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.engines.base import ByPoint, Whitening, sum_of_squares
from gpstudy.engines.factor import Factor, factorise, factorise_in_float64
from gpstudy.model.data import Data
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Arb, Floats, Ints, rounded

_MEMBERS = 32  # the average number of points that share a factorisation
_BATCH = 16
_ARB_WORK = 2e8  # Σ size³ over the groups that need Arb, beyond which one kernel would take minutes


@dataclass(frozen=True)
class Group:
    points: np.ndarray  # rows of the design, in the order of conditioning
    members: Ints  # the places in `points` of those whose rows of W this group gives


def _generation(x: Floats, first: int, m: int) -> list[Group]:
    """Group the points from `first` on, so that those of a group are close together and pool their neighbours."""
    from gpstudy.engines import group_loops
    from gpstudy.numerics import tree_loops

    neighbours = tree_loops.predecessors(tree_loops.build(x), m, first)
    cells = scipy.spatial.KDTree(x[: max(1, first // _MEMBERS)]).query(x[first:])[1]
    order = np.argsort(cells, kind="stable")
    entries, starts, places = group_loops.unite(neighbours, first, order, cells[order], 4 * (m + _MEMBERS))
    members = np.split(places, np.searchsorted(places, starts[1:-1]))
    return [Group(entries[a:b], own - a) for a, b, own in zip(starts[:-1], starts[1:], members, strict=True)]


def generations(x: Floats, first: int, m: int) -> Iterator[list[Group]]:
    """Yield the groups of each generation: the points from `first` to 2 `first`, then to 4 `first`, and so on."""
    while first < len(x):
        yield _generation(x[: 2 * first], first, m)
        first *= 2


def _tried_in_float64(
    kernel: Kernel, x: Floats, groups: Sequence[Group], ends: Sequence[int]
) -> Iterator[tuple[Group, Factor | None]]:
    """Yield each group with its float64 factor, or with None if it has to go through `factorise` alone.

    Most groups lie wholly before the last of `ends` and need only float64, and those are quicker in batches. Once a
    whole batch has failed no more are tried, because later points lie closer together still.
    """
    hopeful = True
    for start in range(0, len(groups), _BATCH):
        batch = groups[start : start + _BATCH]
        whole = [hopeful and group.points[-1] < ends[-1] for group in batch]
        sets = [x.take(group.points, axis=0) for group in itertools.compress(batch, whole)]
        factors = factorise_in_float64(kernel, sets) if sets else []
        hopeful = hopeful and (not sets or any(factors))  # later generations are denser still
        remaining = iter(factors)
        yield from (
            (group, next(remaining) if tried else None) for group, tried in zip(batch, whole, strict=True)
        )


def factorise_groups(
    kernel: Kernel, x: Floats, groups: Sequence[Group], ends: Sequence[int]
) -> Iterator[tuple[Group, Factor | None]]:
    """Factorise each group, leaving out the points from the last of `ends` on.

    `ends` are ascending numbers of points, and the caller may remove some from the list between groups. The members
    before each end get the precision that they would get if the later ones did not exist, so a group may be yielded
    in several parts. Members beyond the precision ladder come with None in place of a factor.
    """
    arb_work = 0.0
    for group, quick in _tried_in_float64(kernel, x, groups, ends):
        if quick and group.points[-1] < ends[-1]:
            yield group, quick
            continue
        counts = np.searchsorted(group.points[group.members], ends)
        lengths = sorted({int(group.members[count - 1]) + 1 for count in counts if count})
        if not lengths:
            continue
        points, done = x[group.points[: lengths[-1]]], 0
        ladder = [a for a in kernel.ladder if arb_work < _ARB_WORK or not isinstance(a, Arb)]
        for factor, _ in factorise(lambda n, a, at=points: kernel.gram(at[:n], a), lengths, ladder):  # type: ignore[misc]
            count = int(np.searchsorted(group.members, len(factor)))
            yield Group(group.points[: len(factor)], group.members[done:count]), factor
            done = count
            arb_work += len(factor) ** 3 * isinstance(factor.arithmetic, Arb)
        if done < counts[-1]:
            yield Group(group.points, group.members[done:]), None


class Groups:
    def __init__(self, x: Floats, data: Data, m: int) -> None:
        self.x, self.data, self.m = np.ascontiguousarray(x), data, m
        self.grouped = min(1 << (2 * m).bit_length(), len(x))
        start = np.arange(self.grouped)
        self.groups = [Group(start, start)]

    def reach(self, n: int) -> None:
        """Group at least the first n points."""
        while self.grouped < n:
            self.groups += _generation(self.x[: 2 * self.grouped], self.grouped, self.m)
            self.grouped *= 2

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        self.reach(sizes[-1])
        # Sums are split at every power of two, so that their rounding does not depend on the sizes asked for.
        last, series = max(sizes[-1], len(self.groups[0].points)), self.data.series
        ends = sorted({*sizes, last, *(2**k for k in range(last.bit_length()))})
        z, deviations, gains = np.zeros((ends[-1], series)), np.ones(ends[-1]), np.zeros(ends[-1])
        bits = np.zeros(ends[-1], np.int16)
        # For leave-one-out: what the rows between two sizes add to Wᵀz and, in a last column, to the diagonal of WᵀW.
        added = [np.zeros((n if leave_one_out else 0, series + 1)) for n in ends]
        for group, factor in factorise_groups(kernel, self.x, self.groups, ends):
            own = group.points[group.members]
            if factor is None:
                ends[:] = [n for n in ends if n <= own[0]]
                if not ends:
                    return
                continue
            y = self.data.rows(group.points, factor.arithmetic)
            z[own], bits[own] = factor.whiten(y)[group.members], factor.arithmetic.bits
            deviations[own], gains[own] = factor.deviations[group.members], factor.gains[group.members]
            if leave_one_out:
                w, segments = rounded(factor.rows(group.members)), np.searchsorted(ends, own, side="right")
                for segment in range(segments[0], segments[-1] + 1):
                    inside = segments == segment
                    if inside.any():
                        part = w[: group.members[inside][-1] + 1, inside]
                        sums = np.column_stack([part @ z[own[inside]], sum_of_squares(part.T)])
                        added[segment][group.points[: len(part)]] += sums
        for k, n in enumerate(ends):
            if k and leave_one_out:
                added[k][: ends[k - 1]] += added[k - 1]
            if n not in sizes:
                continue
            yield Whitening(
                n,
                sum_of_squares(z[:n]),
                2 * float(np.log(deviations[:n]).sum()),
                float(gains[:n].sum()),
                int(bits[:n].max()),
                added[k][:, :-1] if leave_one_out else None,
                added[k][:, -1] if leave_one_out else None,
                *((z[:n], deviations[:n]) if isinstance(self.data, ByPoint) else ()),
            )
