"""Nested conditioning sets of one point, which one factorisation solves together.

As a point nears a side of the grid, its stencil loses one layer of neighbours after another. Put those that go first
at the end, and each smaller stencil's Cholesky factor is a corner of the largest one's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudy.numerics.arithmetic import Arithmetic, Ints, Numbers, rounded


@dataclass(frozen=True)
class Chain:
    order: Ints  # the points of the largest set, with the conditioned point last
    used: np.ndarray  # by (place in that order, set): whether the set has this point
    # Where each set's weights lie in a flat array of that shape, set by set and in the points' own order.
    places: Ints

    @classmethod
    def of(cls, sets: np.ndarray) -> Chain:
        """From masks by (set, point), whose last point is the conditioned one."""
        counts = sets[:, :-1].sum(axis=0)
        order = np.append(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)], len(counts))
        rank = np.empty(sets.shape[1], int)
        rank[order] = np.arange(len(order))
        which, points = np.nonzero(sets)
        return cls(order, sets.T[order], rank[points] * len(sets) + which)

    def rows(self, gram: Numbers, arithmetic: Arithmetic) -> Numbers | None:
        """The point's row of W for each set, end to end. None if the factorisation fails."""
        lower = gram.take(self.order, 0).take(self.order, 1)
        if arithmetic.cholesky(lower) < len(lower):
            return None
        # Squared, the factor's last row gives the variance that each neighbour explains, and then what is left.
        # So a set's conditional variance is what is left, plus the shares of the neighbours that it lacks.
        explained = rounded(lower[-1]) ** 2
        deviations = np.sqrt(explained[-1] + explained @ ~self.used)
        with arithmetic.working():
            lower[-1, -1:] = arithmetic.array(np.full(1, -1.0))
            right_sides = lower[-1][:, None] * (self.used / -deviations)
        # A row of W is (−kriging weights, 1) over the conditional standard deviation. The solve gives just that
        # once the factor's last row is replaced by the identity's.
        lower[-1] = arithmetic.array(np.eye(1, len(lower), len(lower) - 1)[0])
        return arithmetic.solve_transposed(lower, right_sides).reshape(-1).take(self.places)


def chains(sets: np.ndarray) -> Iterator[Chain]:
    """Cut masks by (set, point) into runs in which the sets only grow or only shrink."""
    changes = np.diff(sets.astype(np.int8), axis=0)
    grows, shrinks = changes.min(axis=1) >= 0, changes.max(axis=1) <= 0
    start = 0
    while start < len(sets):
        last = start
        nested = grows if start < len(grows) and grows[start] else shrinks
        while last < len(nested) and nested[last]:
            last += 1
        yield Chain.of(sets[start : last + 1])
        start = last + 1
