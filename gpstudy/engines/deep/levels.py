"""Sums of squared standard scores on every deep level of one function, for any ν."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gpstudy.engines.deep.descent import LevelSample
from gpstudy.engines.deep.stencils import Stencils
from gpstudy.numerics.arithmetic import Floats


class DeepLevels:
    """The samples of successive levels, from `first` on. Every result is a logarithm, by level, for σ = 1."""

    def __init__(self, first: int, samples: Sequence[LevelSample], lengthscale: float) -> None:
        self.count = len(samples)
        self._log_spacing = -math.log(2) * np.arange(first, first + self.count) - math.log(
            lengthscale
        )  # of h/λ
        self.log_rounding = np.array([sample.log_rounding for sample in samples])
        self.lost_cusps = np.array([sample.lost_cusps for sample in samples])
        self._log_unit = np.array([sample.log_unit for sample in samples])
        self._residuals = np.concatenate([sample.residuals for sample in samples])
        self._level = np.repeat(np.arange(self.count), [len(sample.residuals) for sample in samples])
        weights = np.concatenate([sample.weights for sample in samples], axis=1)
        inside = ~np.concatenate([sample.at_boundary for sample in samples])
        self._weights, self._cruder_weights = weights.mean(axis=0), weights[0] * inside

    def log_sum(self, stencils: Stencils, nu: float, cruder: bool = False) -> Floats:
        """Estimate, for each level, the logarithm of the sum of the squared scores over all its cells.

        The cruder sum uses only one of the two samples, and leaves out the cells at the boundary.
        """
        squares = ((self._residuals @ stencils.weights) ** 2).sum(axis=1)
        sums = np.bincount(
            self._level, squares * (self._cruder_weights if cruder else self._weights), self.count
        )
        with np.errstate(divide="ignore"):
            return np.log(sums) + 2 * self._log_unit - 2 * nu * self._log_spacing

    def log_largest_square(self, stencils: Stencils, k: int) -> float:
        """Return the logarithm of the largest squared score, at unit spacing, in the k-th level's measured cells."""
        start, end = np.searchsorted(self._level, [k, k + 1])
        largest = float(abs(self._residuals[start:end] @ stencils.weights).max(initial=0))
        return 2 * (math.log(largest) + float(self._log_unit[k])) if largest else -math.inf
