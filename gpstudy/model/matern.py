"""The Matérn kernel for any ν > 0, in any arithmetic."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpstudy.model.kernels import Gaussian, Radial
from gpstudy.model.matern_table import LARGEST_NU, tabulated, tabulated_gram
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, Arb, Arithmetic, Floats, Numbers, rounded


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
        """₀F₁(1−ν; z) − Γ(1−ν)/Γ(1+ν) z^ν ₀F₁(1+ν; z) with z = t²/4.

        The two terms cancel, by e^(2t) and by the distance of ν from an integer, so they get that many more
        bits. An integer ν is moved by less than the working precision.
        """
        from flint import arb, arb_poly, ctx

        values = np.full(squares.shape, arb(0), dtype=object)
        z_rough = rounded(squares) * (self.nu / 2 / self.lengthscale / self.lengthscale)
        # The kernel is E exp(−z/u) with u ~ Gamma(ν), and so negligible where z/u is large for every likely u.
        near = z_rough < bits * (self.nu + 2 * math.sqrt(self.nu * bits) + bits)
        if not near.any():
            return values
        z_most = max(float(z_rough[near].max()), 1e-300)
        gap = abs(self.nu - round(self.nu)) or 2.0 ** -(bits + 16)
        with ctx.workprec(bits + 48 + int(6 * math.sqrt(z_most) - math.log2(gap))):
            nu = arb(self.nu) + (gap if self.nu == round(self.nu) else 0)
            factor = (1 - nu).gamma() / (1 + nu).gamma()
            negligible = arb(2) ** -(bits + 16)

            def series(a: arb, size: arb, falls_from: float) -> arb_poly:
                terms = [arb(1)]
                while len(terms) < falls_from or abs(size).mid() > negligible:
                    k = len(terms)
                    terms.append(terms[-1] / (k * (a + k - 1)))
                    size = size * z_most / (k * (a + k - 1))
                return arb_poly(terms)

            # The first series has a second peak at k ≈ ν, of the size of the second series.
            size, peak = factor * arb(z_most) ** nu, 2 + 2 * math.sqrt(z_most)
            matters = abs(size).mid() * arb(z_most / (1 + self.nu)).exp() > negligible
            regular = series(1 - nu, arb(1), self.nu + peak if matters else 2)
            singular = series(1 + nu, size, peak) if matters else arb_poly([])
            stretch = nu / 2 / self.lengthscale / self.lengthscale

            def at(square: arb) -> arb:
                z = square.mid() * stretch
                return (regular(z) - factor * z**nu * singular(z)).mid() if z > 0 else arb(1)

            values[near] = np.frompyfunc(at, 1, 1)(squares[near])
        return values
