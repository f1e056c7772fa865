"""Sums of squared standard scores on every deep level of one function, for any ν."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gpstudy.engines.deep.descent import LevelSample
from gpstudy.engines.deep.patch import Patch
from gpstudy.engines.deep.reader import Measured
from gpstudy.engines.deep.stencils import objective_stencils, prediction_stencil
from gpstudy.numerics.arithmetic import Floats


class _OnePatch:
    """The measured cells that share a patch, from all the levels."""

    def __init__(self, shape: Patch, by_level: dict[int, Measured]) -> None:
        groups = by_level.values()
        self.shape, self.levels = shape, list(by_level)
        self._log_units = np.array([group.log_unit for group in groups])
        self._starts = np.cumsum([0, *(len(group.residuals) for group in groups)])
        self._residuals = np.concatenate([group.residuals for group in groups])
        weights = np.concatenate([group.weights for group in groups], axis=1)
        in_place = ~np.concatenate([group.stood_in_for for group in groups])
        self._weights = {False: weights.mean(axis=0), True: weights[0] * in_place}

    def log_sums(self, nu: float, cruder: bool) -> Floats:
        """By (family, level), at unit spacing."""
        stencils = objective_stencils(self.shape, nu, cruder)
        squares = np.array([((self._residuals @ own.weights) ** 2).sum(axis=1) for own in stencils])
        sums = np.add.reduceat(squares * self._weights[cruder], self._starts[:-1], axis=1)
        with np.errstate(divide="ignore"):
            return np.log(sums) + 2 * self._log_units

    def log_largest(self, nu: float, level: int) -> tuple[float, float]:
        """The largest error at the cells' centres, and the largest standard score at unit spacing."""
        k, stencil = self.levels.index(level), prediction_stencil(self.shape, nu)
        scores = self._residuals[self._starts[k] : self._starts[k + 1]] @ stencil.weights
        if not scores.any():
            return -math.inf, -math.inf
        score = math.log(abs(scores).max()) + self._log_units[k]
        return score + stencil.log_variances[0] / 2, score


class DeepLevels:
    """The samples of successive levels, from `first` on. Every result is a logarithm, for σ = 1."""

    def __init__(self, first: int, samples: Sequence[LevelSample], lengthscale: float) -> None:
        self.count = len(samples)
        self._log_spacing = -math.log(2) * np.arange(first, first + self.count) - math.log(lengthscale)  # h/λ
        self.log_rounding = np.array([sample.log_rounding for sample in samples])
        self.lost_cusps = np.array([sample.lost_cusps for sample in samples])
        by_patch: dict[Patch, dict[int, Measured]] = defaultdict(dict)
        for k, sample in enumerate(samples):
            for group in sample.groups:
                by_patch[group.patch][k] = group
        self._patches = [_OnePatch(shape, by_level) for shape, by_level in by_patch.items()]
        self.log_sums = lru_cache(maxsize=512)(self._log_sums)

    def _log_sums(self, nu: float, cruder: bool) -> Floats:
        """Estimate, by (family, level), the sum of the squared scores over all the level's cells.

        The cruder sum has smaller stencils, only one of the two samples, and no cell that stands in for another.
        """
        sums = np.full((2, self.count), -np.inf)
        for own in self._patches:
            sums[:, own.levels] = np.logaddexp(sums[:, own.levels], own.log_sums(nu, cruder))
        return sums - 2 * nu * self._log_spacing

    def log_largest(self, nu: float, k: int) -> Floats:
        """The same as a patch's, over all the measured cells of the k-th level."""
        found = [own.log_largest(nu, k) for own in self._patches if k in own.levels]
        return np.reshape(found, (-1, 2)).max(axis=0, initial=-np.inf)
