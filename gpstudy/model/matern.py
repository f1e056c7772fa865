"""The Matérn kernel for any ν > 0, in any arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpstudy.model.kernels import Gaussian, Radial
from gpstudy.model.matern_table import LARGEST_NU, tabulated, tabulated_gram
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, Arb, Arithmetic, Floats, Numbers, rounded

_TINY_BITS = 32


@dataclass(frozen=True)
class Matern(Radial):
    """2^(1−ν)/Γ(ν) t^ν K_ν(t) with t = √(2ν) r/λ, to the arithmetic's absolute accuracy. ν may be ∞."""

    nu: float
    lengthscale: float

    def __post_init__(self) -> None:
        if not (self.nu > 0 and 0 < self.lengthscale < math.inf):
            raise ValueError(f"nu and lengthscale must be positive, not {self.nu} and {self.lengthscale}")

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        if self.nu == math.inf:
            return Gaussian(self.lengthscale).correlation(squares, arithmetic)
        if self._is_tabulated(arithmetic):
            return tabulated(self.nu, self.lengthscale, squares, arithmetic)
        precise = arithmetic if isinstance(arithmetic, Arb) else LADDER[2]
        with precise.working():
            return arithmetic.array(self._from_series(precise.array(squares), precise.bits))

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        if self._is_tabulated(arithmetic):
            return tabulated_gram(self.nu, self.lengthscale, x, arithmetic)
        return super().gram(x, arithmetic)

    def _is_tabulated(self, arithmetic: Arithmetic) -> bool:
        return self.nu <= LARGEST_NU and not isinstance(arithmetic, Arb)

    def _from_series(self, squares: Numbers, bits: int) -> Numbers:
        from flint import arb

        values = np.full(squares.shape, arb(0), dtype=object)
        z_rough = rounded(squares) * (self.nu / 2 / self.lengthscale / self.lengthscale)
        # The kernel is E exp(−z/u) with u ~ Gamma(ν), and so negligible where z/u is large for every likely u.
        near = z_rough < bits * (self.nu + 2 * math.sqrt(self.nu * bits) + bits)
        # Tiny distances need only a few terms. A bound is rounded up, so that its series serves again.
        tiny = z_rough < 2.0**-_TINY_BITS
        for group, step in ((near & tiny, _TINY_BITS), (near & ~tiny, 0.25)):
            if group.any():
                z_most = 2.0 ** (step * math.ceil(math.log2(max(z_rough[group].max(), 1e-300)) / step))
                values[group] = _series(self.nu, self.lengthscale, bits, z_most)(squares[group])
        return values


@lru_cache(maxsize=64)
def _series(order: float, lengthscale: float, bits: int, z_most: float) -> Callable[[Numbers], Numbers]:
    """₀F₁(1−ν; z) − Γ(1−ν)/Γ(1+ν) z^ν ₀F₁(1+ν; z), as a function of squared distances, for z = t²/4 ≤ z_most.

    The two terms cancel, by e^(2t) and by the distance of ν from an integer, so they get that many more
    bits. An integer ν is moved by less than the working precision.
    """
    from flint import arb, arb_poly, ctx

    is_integer = order == round(order)
    gap_bits = bits + 16 if is_integer else -math.log2(abs(order - round(order)))
    precision = bits + 48 + int(6 * math.sqrt(z_most) + gap_bits)
    with ctx.workprec(precision):
        negligible = arb(2) ** -(bits + 16)
        nu = arb(order) + (negligible if is_integer else 0)
        factor, stretch = (1 - nu).gamma() / (1 + nu).gamma(), nu / 2 / lengthscale / lengthscale

        def truncated(a: arb, size: arb, falls_from: float) -> arb_poly:
            terms = [arb(1)]
            while len(terms) < falls_from or abs(size).mid() > negligible:
                k = len(terms)
                terms.append(terms[-1] / (k * (a + k - 1)))
                size = size * z_most / (k * (a + k - 1))
            return arb_poly(terms)

        # The first series has a second peak at k ≈ ν, of the size of the second series.
        size, peak = factor * arb(z_most) ** nu, 2 + 2 * math.sqrt(z_most)
        matters = abs(size).mid() * arb(z_most / (1 + order)).exp() > negligible
        regular = truncated(1 - nu, arb(1), order + peak if matters else 2)
        singular = truncated(1 + nu, size, peak) * factor if matters else arb_poly([])

    def at(square: arb) -> arb:
        z = square.mid() * stretch
        return (regular(z) - z**nu * singular(z)).mid() if z > 0 else arb(1)

    def evaluate(squares: Numbers) -> Numbers:
        with ctx.workprec(precision):
            return np.frompyfunc(at, 1, 1)(squares)

    return evaluate
