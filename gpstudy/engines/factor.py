"""Cholesky factors in the cheapest arithmetic that leaves them right."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Floats, Ints, Numbers, rounded

TOLERANCE = 1e-5  # on the relative error of every conditional variance


@dataclass(frozen=True)
class Factor:
    arithmetic: Arithmetic
    lower: Numbers  # only the lower triangle is defined
    deviations: Floats  # its diagonal: the conditional standard deviations
    gains: Floats  # estimates of ‖row of W‖²

    def __len__(self) -> int:
        return len(self.deviations)

    def whiten(self, y: Numbers) -> Floats:
        """Return W y, rounded to float64."""
        return rounded(self.arithmetic.solve(self.lower, y))

    def rows(self, which: Ints) -> Numbers:
        """Return the given rows of W, as the columns of a matrix."""
        return self.arithmetic.inverse_rows(self.lower, which)


@cache
def probes() -> Floats:
    """Standard normal columns p, for which the mean of (uᵀp)² estimates ‖u‖²."""
    return np.random.default_rng(0).standard_normal((FLOAT64.largest, 4))


def _leading(a: Numbers, n: int, arithmetic: Arithmetic) -> Numbers:
    if n == len(a):
        return a
    block = arithmetic.zeros(n, n)
    block[:] = a[:n, :n]
    return block


def _gains(probed: Floats, level: Floats, deviations: Floats) -> Floats:
    """Estimates of ‖w‖² for each row w of W, relative to the level of the errors in K."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        return np.maximum(np.einsum("ip,ip->i", probed, probed) / probed.shape[1], level / deviations**2)


def factorise(
    gram: Callable[[int, Arithmetic], Numbers],
    sizes: Sequence[int],
    ladder: Sequence[Arithmetic],
    size_of_terms: float = 0.0,
) -> Iterator[tuple[Factor, list[int]]]:
    """Climb the ladder until every size is served, and yield each factor with the sizes that it serves.

    An error E in K moves a conditional variance by the fraction wᵀEw, where w is its row of W. So a prefix is
    trusted when eps ‖w‖² is small for all its rows, which a few random right-hand sides reveal. That depends
    on the prefix alone. Errors in K are taken relative to its diagonal, or to `size_of_terms` if that is larger.
    """
    left = sorted(sizes)
    for arithmetic in ladder:
        within = [n for n in left if n <= arithmetic.largest]
        if not within:
            return
        lower = gram(within[-1], arithmetic)
        diagonal = np.diag_indices(len(lower))
        level = np.maximum(rounded(lower[diagonal]), size_of_terms)
        done = arithmetic.cholesky(lower)
        within = [n for n in within if n <= done]
        if not within:
            continue
        n = within[-1]
        lower = _leading(lower, n, arithmetic)
        deviations = rounded(lower[diagonal[0][:n], diagonal[1][:n]])
        probed = arithmetic.solve(lower, arithmetic.array(probes()[:n] * np.sqrt(level[:n, None])))
        gains = _gains(rounded(probed), level[:n], deviations)
        worst = np.maximum.accumulate(gains)
        served = [n for n in within if worst[n - 1] * arithmetic.eps <= TOLERANCE]
        if served:
            n, left = served[-1], left[len(served) :]
            lower = _leading(lower, n, arithmetic)
            yield Factor(arithmetic, lower, deviations[:n], gains[:n] / level[:n]), served


def factorise_points(kernel: Kernel, x: Floats, sizes: Sequence[int]) -> Iterator[tuple[Factor, list[int]]]:
    return factorise(lambda n, arithmetic: kernel.gram(x[:n], arithmetic), sizes, kernel.ladder)


def factorise_in_float64(kernel: Kernel, point_sets: Sequence[Floats]) -> list[Factor | None]:
    """Factorise many small sets of points in float64, and apply the test of `factorise` to all at once.

    A set that needs more precision gets None.
    """
    lowers = [kernel.gram(points) for points in point_sets]
    starts = np.cumsum([0, *map(len, lowers)])
    level = np.concatenate([lower.diagonal() for lower in lowers])
    probed = np.concatenate([probes()[: len(lower)] for lower in lowers]) * np.sqrt(level[:, None])
    spans = [slice(*pair) for pair in itertools.pairwise(starts.tolist())]
    for lower, span in zip(lowers, spans, strict=True):
        probed[span] = FLOAT64.solve(lower, probed[span]) if FLOAT64.cholesky(lower) == len(lower) else np.inf
    deviations = np.concatenate([lower.diagonal() for lower in lowers])
    gains = _gains(probed, level, deviations)
    trusted, gains = np.maximum.reduceat(gains, starts[:-1]) * FLOAT64.eps <= TOLERANCE, gains / level
    return [
        Factor(FLOAT64, lower, deviations[span], gains[span]) if good else None
        for lower, span, good in zip(lowers, spans, trusted, strict=True)
    ]


def only(factors: Iterator[tuple[Factor, list[int]]]) -> Factor | None:
    """Take the one factor from a call of `factorise` with a single size, or None if no precision was enough."""
    return next((factor for factor, _ in factors), None)
