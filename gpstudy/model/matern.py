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

_TINY = [2.0**-bits for bits in (512, 256, 128, 64, 32)]  # the bounds on z of the classes of tiny distances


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
        # The smaller z is, the fewer terms it needs, so each class of distances has a series of its own.
        classes = np.searchsorted(_TINY, z_rough)
        for k in np.unique(classes[near]).tolist():
            group = near & (classes == k)
            z_most = _TINY[k] if k < len(_TINY) else _rounded_up(z_rough[group].max())
            values[group] = _series(self.nu, self.lengthscale, bits, z_most)(squares[group])
        return values


def _rounded_up(z: float) -> float:
    """Round a bound up to a power of 2^¼, so that its series can serve again."""
    return 2.0 ** (math.ceil(4 * math.log2(z)) / 4)


@lru_cache(maxsize=64)
def _series(order: float, lengthscale: float, bits: int, z_most: float) -> Callable[[Numbers], Numbers]:
    """₀F₁(1−ν; z) − Γ(1−ν)/Γ(1+ν) z^ν ₀F₁(1+ν; z), as a function of squared distances, for z = t²/4 ≤ z_most.

    The two terms cancel, by e^(2t) and by the distance of ν from an integer, so they get that many more
    bits. An integer ν is moved by an ε below the working precision. Then z^ε is 1 + ε log z, and the poles of
    the two terms cancel once and for all, in their coefficients.
    """
    from flint import arb, arb_poly, ctx

    is_integer = order == round(order)
    precision = bits + 48 + int(6 * math.sqrt(z_most))
    gap_bits = precision if is_integer else int(-math.log2(abs(order - round(order))))
    with ctx.workprec(precision + gap_bits):
        negligible, epsilon = arb(2) ** -(bits + 16), arb(2) ** -gap_bits
        nu = arb(order) + (epsilon if is_integer else 0)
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
        if is_integer:
            # Once the poles have cancelled, the last terms are negligible, and so are dropped.
            length = int(order) + len(truncated(1 + nu, size * epsilon, peak)) + 2
            regular = (regular - singular.left_shift(int(order))).truncate(length)
            singular = (singular * epsilon).truncate(length)
        else:  # The two terms still cancel at every z, so the values need the extra bits too.
            precision += gap_bits

    def power(z: arb) -> arb:
        return z ** int(order) * z.log() if is_integer else z**nu

    # The power of z is the costly part, and where it is small it needs fewer bits.
    bits_of_power = max(precision + int(order * min(math.log2(z_most), 0)), 64)

    def evaluate(squares: Numbers) -> Numbers:
        with ctx.workprec(precision):
            z = [square.mid() * stretch for square in squares]
            with ctx.workprec(bits_of_power):
                second = [power(each) * singular(each) if each > 0 else 0 for each in z]
            return np.fromiter(
                ((regular(a) - b).mid() for a, b in zip(z, second, strict=True)), object, len(z)
            )

    return evaluate
