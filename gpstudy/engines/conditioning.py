"""The conditional mean and variance at new points, each in the cheapest arithmetic that leaves it right."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from gpstudy.engines.choice import SCATTERED_NEIGHBOURS, Method
from gpstudy.engines.factor import TOLERANCE, factorise, only, probes
from gpstudy.model.kernels import Kernel
from gpstudy.model.process import Noisy
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, Arithmetic, Floats, Ints, Numbers, rounded

Values = Callable[[Ints, Arithmetic], Numbers]  # some rows → their values, of shape (rows, series)

_BLOCK = 2**20  # kernel entries between data and new points that are held at once
_BATCH = 2**15  # new points whose neighbours are held at once


@dataclass(frozen=True)
class Posterior:
    """The conditional distribution at each new point, for σ = 1. NaN marks points beyond the precision ladder."""

    mean: Floats  # (point, series)
    error: Floats  # truth − mean, subtracted before either is rounded
    rounding: Floats  # (point, series): about what the arithmetic adds to the error
    variance: Floats
    gain: Floats  # about 1 + ‖K⁻¹k‖²: the variance that errors of unit variance in the values give the error
    bits: Ints

    def scores(self) -> Floats:
        """|error|/√variance. At a data point, 0/0 is 0: the interval is a point, and holds the truth."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.error == 0, 0.0, abs(self.error) / np.sqrt(self.variance)[:, None])


def neighbours_for(method: Method, d: int) -> int:
    """Return the least number of data points on which a new point is conditioned. Zero means all of them."""
    return method.neighbours and max(24, SCATTERED_NEIGHBOURS[min(d, 6)])


def condition(
    kernel: Kernel,
    x: Floats,
    y: Values,
    at: Floats,
    truth: Values | None = None,
    neighbours: int = 0,
    cheapest: int = 0,
) -> Posterior:
    """Condition on the values y at points x, or on those among each new point's nearest neighbours.

    The points are distinct, unless the kernel is `Noisy`. No arithmetic of fewer than `cheapest` bits is used.
    """
    shape = len(at), y(np.arange(1), FLOAT64).shape[1]
    (mean, error, rounding), (variance, gain) = np.full((3, *shape), np.nan), np.full((2, len(at)), np.nan)
    found = Posterior(mean, error, rounding, variance, gain, np.zeros(len(at), int))
    tree = scipy.spatial.KDTree(x)
    nearest = tree.query(at, p=np.inf)[1]
    seen = (x[nearest] == at).all(axis=1) & (not isinstance(kernel, Noisy))
    if seen.any():
        data = y(nearest[seen], DOUBLE_DOUBLE)
        found.mean[seen], found.bits[seen] = rounded(data), FLOAT64.bits
        found.variance[seen] = found.gain[seen] = found.rounding[seen] = 0.0
        if truth:
            found.error[seen] = rounded(truth(np.flatnonzero(seen), DOUBLE_DOUBLE) - data)
    new = np.flatnonzero(~seen)
    fill = partial(
        _fill, found, kernel, tuple(a for a in kernel.ladder if a.bits >= cheapest), x, y, at, truth
    )
    if 0 < neighbours < len(x):
        for batch in _halves(at, new, lambda places: len(places) <= _BATCH):
            for rows, own in _neighbourhoods(tree, at[batch], neighbours):
                fill(rows, batch[own])
    else:
        fill(np.arange(len(x)), new)
    return found


def _halves(at: Floats, places: Ints, small: Callable[[Ints], bool]) -> Iterator[Ints]:
    """Halve a set of points across its widest axis until every part is small."""
    if len(places) > 1 and not small(places):
        order = np.argsort(at[places, np.ptp(at[places], axis=0).argmax()], kind="stable")
        for half in np.array_split(places[order], 2):
            yield from _halves(at, half, small)
    elif len(places):
        yield places


def _neighbourhoods(tree: scipy.spatial.KDTree, at: Floats, m: int) -> Iterator[tuple[Ints, Ints]]:
    """Split the new points into groups that pool their m nearest neighbours and share a factorisation.

    Each group is yielded as the rows of the data that it uses, and its own rows of `at`.
    """
    near, most = tree.query(at, k=m)[1], 4 * m + 32

    def small(places: Ints) -> bool:
        return len(np.unique(near[places, 0])) <= most and len(np.unique(near[places])) <= most

    for places in _halves(at, np.arange(len(at)), small):
        yield np.unique(near[places]), places


def _fill(
    found: Posterior,
    kernel: Kernel,
    ladder: tuple[Arithmetic, ...],
    x: Floats,
    y: Values,
    at: Floats,
    truth: Values | None,
    rows: Ints,
    left: Ints,
) -> None:
    """Climb the ladder until every point of `left` is served.

    A new point is one more row of the factor, and is trusted by the same rule: an error E in the kernel moves
    its variance by uᵀEu, where u holds its weights K⁻¹k and a −1. The mean moves by uᵀE K⁻¹y.
    """
    points, n = x[rows], len(rows)
    while len(left):
        factor = only(factorise(lambda _, a: kernel.gram(points, a), [n], ladder))
        if factor is None:
            return
        a, level = factor.arithmetic, np.sqrt(kernel.diagonal(points))[:, None]
        ladder = ladder[ladder.index(a) + 1 :]
        with a.working():
            values = y(rows, a)
            z = a.solve(factor.lower, np.concatenate([values, a.array(probes()[:n] * level)], axis=1))
            series = found.mean.shape[1]
            size = np.hypot.reduce(
                rounded(a.solve_transposed(factor.lower, z[:, :series])) * level, initial=0
            )
            size += abs(rounded(values)).max(axis=0)
            for own in np.array_split(left, -(-len(left) * n // _BLOCK)):
                v = a.solve(factor.lower, kernel.matrix(points, at[own], a))
                prior = kernel.diagonal(at[own], a)
                variance = rounded(prior - a.product(a.array(np.ones((1, n))), v * v)[0])
                sums = a.product(z.T, v).T
                gain = rounded(prior) + (rounded(sums[:, series:]) ** 2).mean(axis=1)
                good = gain * a.eps <= TOLERANCE * variance
                if not good.any():
                    continue
                served, mean = own[good], sums[good][:, :series]
                found.mean[served], found.variance[served] = rounded(mean), variance[good]
                found.gain[served], found.bits[served] = (gain / rounded(prior))[good], a.bits
                found.rounding[served] = a.eps * np.sqrt(gain[good, None]) * size
                if truth:
                    found.error[served] = rounded(truth(served, a) - mean)
        left = left[found.bits[left] == 0]
