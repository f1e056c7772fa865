"""The Matérn kernel as a sum of Gaussians with positive weights.

The kernel is E exp(−r²/(2λ²v)) with v ~ Gamma(ν, 1/ν), and the trapezoid rule in log v converges exponentially.
A Gaussian is a product over the axes, so its integrals and its spectrum are too. Sums of those have no
cancellation, and keep their relative accuracy in float64 however small they are.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpstudy.model.matern import Matern
from gpstudy.numerics.arithmetic import Floats

_NEGLIGIBLE = 42.0  # exp(−42) is below the rounding of float64


@dataclass(frozen=True)
class Mixture:
    """Σ weights exp(−rates r²), and `rest` for all the narrower Gaussians. The rates fill whole binades."""

    binades: range
    steps: int  # in each binade
    weights: Floats
    rest: float

    @property
    def rates(self) -> Floats:
        return np.concatenate([rates_in(binade, self.steps) for binade in self.binades])


def rates_in(binade: int, steps: int) -> Floats:
    return 2.0**binade * 2.0 ** (np.arange(steps) / steps)


def mixture(kernel: Matern, d: int, largest_rate: float) -> Mixture:
    """For a finite ν. Transforms in d dimensions sharpen the integrand as if ν were ν + d/2."""
    nu, unit = kernel.nu, 0.5 / kernel.lengthscale**2  # the rate at v = 1
    steps = 4 * math.ceil(math.sqrt((nu + d / 2) / 8))
    widest = 1 + math.sqrt(2 * _NEGLIGIBLE / nu) + 1.1 * _NEGLIGIBLE / nu
    first = math.floor(math.log2(unit / widest))
    binades = range(first, max(first + 1, math.ceil(math.log2(largest_rate))))
    # Once ν v is negligible, the weights are a geometric series.
    end = max(binades.stop + 1, math.ceil(math.log2(unit * nu) + _NEGLIGIBLE / math.log(2)))
    log_v = math.log(2) * (math.log2(unit) - np.arange(first * steps, end * steps) / steps)
    weights = np.exp(nu * (log_v - np.expm1(log_v)))
    weights[-1] /= -math.expm1(-nu * math.log(2) / steps)
    weights /= weights.sum()
    count = len(binades) * steps
    return Mixture(binades, steps, weights[:count], float(weights[count:].sum()))
