"""The exact engine on the torus's lattice, at any size.

Write the data as y(x) = Σ_k a_k Π cas(2π k_i x_i), where cas = cos + sin, on a lattice of N points along each axis.
Under a stationary kernel with eigenvalues e_k the a_k are independent, with variances e_k/n. So the data are
transformed once, and each kernel then costs a pass over them.
The next coarser lattice sees only the sums a_k + a_(k+N/2) along each axis.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from gpstudy.engines.base import Whitening
from gpstudy.engines.spectrum import spectrum, within_reach
from gpstudy.model.data import Data, Stored
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, LADDER, Arithmetic, Floats, Ints, Numbers, rounded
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
        variances = [found[0][..., None] / level.size]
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


class Circulant:
    """The engine for the torus's lattice, on which the kernel matrix is circulant.

    Its leave-one-out `weights` are indexed by frequency, not by point. Every point has the same leave-one-out
    variance here, so the sum of the squared scores is the same either way.
    """

    def __init__(self, grid: Grid, data: Data) -> None:
        self.grid, self.data, self.d = grid, data, len(grid.shape)
        self._transforms: dict[tuple[int, Arithmetic], tuple[Floats, Floats]] = {}

    def _transform(self, level: Grid, arithmetic: Arithmetic) -> tuple[Floats, Floats]:
        """The coefficients, by frequency and series, and their squares."""
        if (level.size, arithmetic) not in self._transforms:
            if isinstance(self.data, Spectral):
                a = self.data.coefficients[level.size].reshape(level.size, -1)
            else:
                y = arithmetic.zeros(level.size, self.data.series)
                y[_places(level)] = self.data.values(level.size, arithmetic)
                sums = hartley(y.reshape(*level.shape, -1), self.d, arithmetic)
                a = rounded(sums).reshape(level.size, -1) / level.size
            self._transforms[level.size, arithmetic] = a, a * a
        return self._transforms[level.size, arithmetic]

    def _coefficients(
        self, level: Grid, precisions: Floats, cheapest: int = 0
    ) -> tuple[Floats, Floats, int] | None:
        """Return the data's coefficients, the data fit and the bits used, or None beyond the ladder.

        They come from the first arithmetic whose rounding is negligible in that data fit.
        """
        exact = isinstance(self.data, Spectral)
        for arithmetic in within_reach(LADDER, level.size):
            if exact or arithmetic.bits >= cheapest:
                a, squares = self._transform(level, arithmetic)
                fit, unit = precisions @ squares, (_TRANSFORM_ERROR * arithmetic.eps) ** 2
                if exact or (unit * squares.mean(axis=0) * precisions.sum() <= _NEGLIGIBLE * fit).all():
                    return a, level.size * fit, arithmetic.bits
        return None

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        for n in sizes:
            level = self.grid.level(n)
            if not (eigenvalues := spectrum(kernel, level.shape[0], self.d)):
                return
            precisions = 1 / eigenvalues[0].ravel()
            if not (found := self._coefficients(level, precisions)):
                return
            a, data_fit, bits = found
            yield Whitening(
                n,
                data_fit,
                -float(np.log(precisions).sum()),
                float(precisions.sum()),
                max(eigenvalues[1], bits),
                a * (math.sqrt(n) * precisions[:, None]) if leave_one_out else None,
                np.full(n, precisions.mean()) if leave_one_out else None,
            )

    def added_fit(self, kernel: Kernel, n: int) -> Floats | None:
        """What a level adds to the data fit of the one before, as a sum of squares. None beyond the ladder."""
        level = self.grid.level(n)
        eigenvalues = spectrum(kernel, level.shape[0], self.d)
        found = eigenvalues and self._coefficients(level, 1 / eigenvalues[0].ravel(), DOUBLE_DOUBLE.bits)
        if not (eigenvalues and found):
            return None
        a, variances = found[0].reshape(*level.shape, -1), eigenvalues[0][..., None] / n
        added = np.zeros(self.data.series)
        for axis in range(self.d):
            (u, v), (first, second) = _halves(a, axis), _halves(variances, axis)
            a, variances = u + v, first + second
            spread = np.sqrt(first / variances * second)
            innovations = (u * (spread / first) - v * (spread / second)).reshape(-1, len(added))
            added += np.einsum("is,is->s", innovations, innovations)
        return added
