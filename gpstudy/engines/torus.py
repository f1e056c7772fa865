"""The exact engine on the torus's lattice, at any size.

Write the data as y(x) = Σ_k a_k Π cas(2π k_i x_i), where cas = cos + sin, on a lattice of N points along each axis.
Under a stationary kernel with eigenvalues e_k the a_k are independent, with variances e_k/n. So the data are
transformed once, and each kernel then costs a pass over them.
The next coarser lattice sees only the sums a_k + a_(k+N/2) along each axis.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpstudy.engines.base import ByPoint, Whitening
from gpstudy.engines.spectrum import Spectrum, folded, spectrum, within_reach
from gpstudy.model.data import Data, Stored
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import (
    DOUBLE_DOUBLE,
    FLOAT64,
    LADDER,
    Arithmetic,
    Floats,
    Ints,
    Numbers,
    rounded,
)
from gpstudy.numerics.hartley import hartley

_TRANSFORM_ERROR = 8.0  # of a coefficient, in units of eps times their root mean square
_NEGLIGIBLE = 1e-11  # of the data fit; an error that adds this much changes it by less than 1e-5 of itself


def _places(level: Grid) -> Ints:
    """Return the flat index of each point of the sequence, in an array that is laid out like the lattice."""
    return np.ravel_multi_index(tuple(level.indices().T), level.shape, mode="wrap")


def _halves(array: Floats, axis: int) -> list[Floats]:
    """Split an array into its lower and upper frequencies, which alias in pairs on the next coarser lattice."""
    return np.split(array, 2, axis)


class Spectral(Data):
    """Paths that are known by their coefficients on each level. Their values are found when first asked for."""

    def __init__(self, grid: Grid, coefficients: dict[int, Floats]) -> None:
        self.grid, self.coefficients, self.series = grid, coefficients, coefficients[1].shape[-1]

    @classmethod
    def side_by_side(cls, parts: Sequence[Spectral]) -> Spectral:
        if len(parts) == 1:
            return parts[0]
        sizes = parts[0].coefficients
        return cls(parts[0].grid, {n: np.concatenate([p.coefficients[n] for p in parts], -1) for n in sizes})

    @cached_property
    def _stored(self) -> Stored:
        finest = DOUBLE_DOUBLE.array(self.coefficients[self.grid.size])
        values = hartley(finest, len(self.grid.shape), DOUBLE_DOUBLE)
        return Stored(values.reshape(self.grid.size, -1).take(_places(self.grid), axis=0))

    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        return self._stored.values(n, arithmetic)

    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        return self._stored.rows(which, arithmetic)


def sample_spectral(kernel: Kernel, grid: Grid, z: Floats) -> Spectral | None:
    """One path for each column of standard normal z, or None beyond the precision ladder.

    Each level splits the coefficients of the one before, axis by axis, so a longer path extends a shorter one.
    """
    d, coefficients, used = len(grid.shape), {}, 1
    for level in grid.levels():
        if not (found := spectrum(kernel, level.shape[0], d)):
            return None
        variances = [found.whole()[..., None] / level.size]
        if level.size == 1:
            a = coefficients[1] = np.sqrt(variances[0]) * z[0]
            continue
        for axis in range(d - 1):
            variances.append(np.add(*_halves(variances[-1], axis)))
        for axis in reversed(range(d)):
            count = math.prod(a.shape[:-1])
            a = _split(a, variances[axis], axis, z[used : used + count].reshape(a.shape))
            used += count
        coefficients[level.size] = a
    return Spectral(grid, coefficients)


def _split(sums: Floats, variances: Floats, axis: int, z: Floats) -> Floats:
    """Draw pairs of independent normal numbers with these variances, given the sum of each pair.

    The one with the smaller variance is drawn and the other found by subtraction, so the small one keeps its
    digits.
    """
    first, second = _halves(variances, axis)
    share = np.minimum(first, second) / (first + second)
    lesser = share * sums + np.sqrt(share * np.maximum(first, second)) * z
    greater, first_is_lesser = sums - lesser, first < second
    pair = np.where(first_is_lesser, lesser, greater), np.where(first_is_lesser, greater, lesser)
    return np.concatenate(pair, axis)


@dataclass(frozen=True)
class _Transform:
    coefficients: Floats  # with an axis for each of the torus's, and one for the series
    squares: Floats  # (distinct frequency, series)
    total: Floats  # of those, by series
    bits: int


class Circulant:
    """The engine for the torus's lattice, on which the kernel matrix is circulant.

    Its innovations and leave-one-out weights are indexed by frequency, not by point. Every point has the same
    leave-one-out variance here, so the sums of squares are the same either way. Unless the data are `ByPoint`, one
    row of weights stands for them all.
    """

    def __init__(self, grid: Grid, data: Data) -> None:
        self.grid, self.data, self.d = grid, data, len(grid.shape)
        self._transforms: dict[tuple[int, Arithmetic], _Transform] = {}

    def _transform(self, level: Grid, arithmetic: Arithmetic) -> _Transform:
        if (level.size, arithmetic) not in self._transforms:
            if isinstance(self.data, Spectral):
                a = self.data.coefficients[level.size]
            else:
                y = arithmetic.zeros(level.size, self.data.series)
                y[_places(level)] = self.data.values(level.size, arithmetic)
                a = rounded(hartley(y.reshape(*level.shape, -1), self.d, arithmetic)) / level.size
            squares = folded(a * a, self.d).reshape(-1, self.data.series)
            self._transforms[level.size, arithmetic] = _Transform(
                a, squares, squares.sum(axis=0), arithmetic.bits
            )
        return self._transforms[level.size, arithmetic]

    def _accurate(self, level: Grid, precisions: Floats, gain: float, cheapest: int = 0) -> _Transform | None:
        """In the first arithmetic whose rounding is negligible in the data fit, or None beyond the ladder.

        `precisions` are the inverses of the distinct eigenvalues, and `gain` is the sum of them all.
        """
        if isinstance(self.data, Spectral):
            return self._transform(level, FLOAT64)
        for arithmetic in within_reach(LADDER, level.size):
            if arithmetic.bits >= cheapest:
                found = self._transform(level, arithmetic)
                rounding = (_TRANSFORM_ERROR * arithmetic.eps) ** 2 * found.total / level.size
                if (rounding * gain <= _NEGLIGIBLE * (precisions.ravel() @ found.squares)).all():
                    return found
        return None

    def _whiten(self, level: Grid, eigenvalues: Spectrum, leave_one_out: bool) -> Whitening | None:
        n, precisions = level.size, 1 / eigenvalues.distinct
        gain, log_det = eigenvalues.total(precisions), eigenvalues.total(np.log(eigenvalues.distinct))
        if not (found := self._accurate(level, precisions, gain)):
            return None
        weights = innovations = deviations = None
        if isinstance(self.data, ByPoint):
            deviations = np.sqrt(eigenvalues.whole()).ravel()
            innovations = found.coefficients.reshape(n, -1) * (math.sqrt(n) / deviations[:, None])
            weights = innovations / deviations[:, None] if leave_one_out else None
        elif leave_one_out:  # scaled by the gain, since the squares of the precisions could overflow
            weights = gain * np.sqrt(n * (precisions.ravel() / gain) ** 2 @ found.squares)[None]
        return Whitening(
            n,
            n * (precisions.ravel() @ found.squares),
            log_det,
            gain,
            max(eigenvalues.bits, found.bits),
            weights,
            None if weights is None else np.full(len(weights), gain / n),
            innovations,
            deviations,
        )

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        for level in map(self.grid.level, sizes):
            eigenvalues = spectrum(kernel, level.shape[0], self.d)
            if not (found := eigenvalues and self._whiten(level, eigenvalues, leave_one_out)):
                return
            yield found

    def added_fit(self, kernel: Kernel, n: int) -> Floats | None:
        """What a level adds to the data fit of the one before, as a sum of squares. None beyond the ladder."""
        level = self.grid.level(n)
        if not (eigenvalues := spectrum(kernel, level.shape[0], self.d)):
            return None
        precisions = 1 / eigenvalues.distinct
        if not (
            found := self._accurate(level, precisions, eigenvalues.total(precisions), DOUBLE_DOUBLE.bits)
        ):
            return None
        a, variances = found.coefficients, eigenvalues.whole()[..., None] / n
        added = np.zeros(self.data.series)
        for axis in range(self.d):
            (u, v), (first, second) = _halves(a, axis), _halves(variances, axis)
            a, variances = u + v, first + second
            spread = np.sqrt(first / variances * second)
            innovations = (u * (spread / first) - v * (spread / second)).reshape(-1, len(added))
            added += np.einsum("is,is->s", innovations, innovations)
        return added
