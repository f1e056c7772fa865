"""Empirical Bayes in the white-noise model X_i = f_i + Z_i/√n, with prior variances i^(−1−2α) (slides, eq. 2).

About n^(1/(1+2α)) coefficients matter, which is far too many to draw. So the indices are taken in blocks, within
which f_i and the prior variance are held at their values in the middle. Two numbers then say all that a block's
observations do, and their joint distribution is known.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.estimators.judging import status_of
from gpstudy.numerics.arithmetic import Floats

_PER_OCTAVE = 8  # blocks; the first dozen indices have one each
# With more degrees of freedom than this a χ² is drawn as normal, since subtracting its mean would lose digits.
_NORMAL_FROM = 1e8
_SCAN_STEP = 0.01
_HALVINGS = 12
CREDIBILITY = 0.95


@dataclass(frozen=True)
class Blocks:
    first: Floats  # the first index of each block
    count: Floats

    @classmethod
    def up_to(cls, octaves: int) -> Blocks:
        edges = np.unique(np.ceil(2.0 ** (np.arange(octaves * _PER_OCTAVE + 1) / _PER_OCTAVE)))
        return cls(edges[:-1], np.diff(edges))

    @property
    def log_index(self) -> Floats:
        """The logarithm of each block's middle index, which is the geometric mean of its first and last."""
        return (np.log(self.first) + np.log(self.first + self.count - 1)) / 2

    def noise(self, rng: np.random.Generator) -> Floats:
        """For each block, ΣZ/√count and ΣZ² − count."""
        along, normal = rng.standard_normal((2, len(self.count)))
        freedom = self.count - 1
        across = 2 * rng.standard_gamma(np.minimum(freedom, _NORMAL_FROM) / 2) - freedom
        return np.stack(
            [along, along**2 - 1 + np.where(freedom > _NORMAL_FROM, np.sqrt(2 * freedom) * normal, across)]
        )


@dataclass(frozen=True)
class Observations:
    """Arrays are by series and block."""

    blocks: Blocks
    n: float
    signal: Floats  # √(n Σf²)
    along: Floats  # ΣZ/√count
    surplus: Floats  # ΣZ² − count

    @property
    def excess(self) -> Floats:
        """n ΣX² − count."""
        return self.signal**2 + 2 * self.signal * self.along + self.surplus

    def log_ratio(self, alpha: Floats) -> Floats:
        """Return the logarithm of the prior variance over the noise variance, by α and block."""
        return np.log(self.n) - (1 + 2 * alpha[:, None]) * self.blocks.log_index


def _objective(data: Observations, alpha: Floats) -> Floats:
    """−2 log of the marginal likelihood, by series and α, less constants that would swamp its changes."""
    log_ratio, excess = data.log_ratio(alpha), data.excess
    kept, lost = scipy.special.expit(log_ratio), scipy.special.expit(-log_ratio)
    complexity = np.where(kept < 1e-5, kept**2 / 2 + kept**3 / 3, np.logaddexp(0, log_ratio) - kept)
    strong = excess > data.blocks.count
    fit = np.where(strong, excess, 0) @ lost.T - np.where(strong, 0, excess) @ kept.T
    return complexity @ data.blocks.count + fit


def estimate_regularity(data: Observations, bounds: tuple[float, float]) -> tuple[Floats, np.ndarray]:
    """By series, the α that maximises the marginal likelihood, and its status."""
    scan = np.linspace(*bounds, int((bounds[1] - bounds[0]) / _SCAN_STEP) + 2)
    best, excess = _objective(data, scan).argmin(axis=1), data.excess
    low, high = scan[np.maximum(best - 1, 0)], scan[np.minimum(best + 1, len(scan) - 1)]
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        ratio = np.exp(data.log_ratio(middle))
        rising = ((excess - data.blocks.count * ratio) * ratio / (1 + ratio) ** 2) @ data.blocks.log_index > 0
        low, high = np.where(rising, low, middle), np.where(rising, middle, high)
    at_lower, at_upper = low == bounds[0], high == bounds[1]
    return np.select([at_lower, at_upper], [low, high], (low + high) / 2), status_of(at_lower, at_upper)


def credible_ball(data: Observations, alpha: Floats) -> tuple[Floats, Floats]:
    """By series, the ball's radius and the truth's distance from its centre, both in ℓ².

    The posterior's squared norm is a weighted sum of χ², taken as the gamma variable with its mean and variance.
    """
    log_ratio, count = data.log_ratio(alpha), data.blocks.count
    kept, lost = scipy.special.expit(log_ratio), scipy.special.expit(-log_ratio)
    mean, variance = kept @ count, 2 * kept**2 @ count
    radius = scipy.special.gammaincinv(mean**2 / variance, CREDIBILITY) * variance / mean
    bias = lost * data.signal
    error = (bias**2 - 2 * bias * kept * data.along + kept**2 * (count + data.surplus)).sum(axis=1)
    return np.sqrt(radius / data.n), np.sqrt(error / data.n)
