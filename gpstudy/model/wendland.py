"""Wendland's compactly supported kernels, for any ν up to LARGEST_NU and in any arithmetic.

With κ = ν − ½, the kernel at r < 1 is proportional to the integral of (u² − r²)^κ (1 − u)^(μ−1) from r to 1. That
is a hypergeometric function, which has one quickly converging series near r = 0 and another elsewhere.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gpstudy.model.kernels import Radial
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Numbers, rounded

LARGEST_NU = 8.0  # beyond which the series cancel
_NEAR = 1 / 25  # the r² up to which the series about zero serves
_FAR = (1 - math.sqrt(_NEAR)) / (1 + math.sqrt(_NEAR))


@dataclass(frozen=True)
class Wendland(Radial):
    """The kernel whose support has radius λ and whose RKHS is H^(ν+d/2), for points with d coordinates or fewer.

    Its exponent is μ = max(1, ⌊d/2⌋) + ν + ½. At ν = ½, 3/2, … it is Wendland's polynomial, such as
    (1 − r)⁴(4r + 1) at ν = 3/2 for d ≤ 3.
    """

    nu: float
    lengthscale: float
    d: int = 3

    def __post_init__(self) -> None:
        if not (0 < self.nu <= LARGEST_NU and 0 < self.lengthscale < math.inf):
            raise ValueError(
                f"the Wendland kernel needs 0 < nu ≤ {LARGEST_NU:g} and a positive lengthscale, "
                f"not {self.nu} and {self.lengthscale}"
            )

    def _check(self, x: Any) -> None:
        if x.shape[1] // 2 > max(1, self.d // 2):
            raise ValueError(f"this Wendland kernel is not positive definite here; give it d={x.shape[1]}")

    def matrix(self, x: Any, y: Any, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        self._check(x)
        return super().matrix(x, y, arithmetic)

    def gram(self, x: Any, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        self._check(x)
        return super().gram(x, arithmetic)

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        z = squares.reshape(-1) / self.lengthscale / self.lengthscale
        series, rough = _series(self.nu, max(1, self.d // 2), arithmetic), rounded(z)
        values = arithmetic.array((rough <= 0).astype(float))
        near, far = (rough > 0) & (rough < _NEAR), (rough >= _NEAR) & (rough < 1)
        if near.any():
            values[near] = series.near(z[near])
        if far.any():
            values[far] = series.far(np.sqrt(z[far]))
        return values.reshape(*squares.shape)


@dataclass(frozen=True)
class _Series:
    """Constants are arrays in the arithmetic. ν = m + ε for the nearest whole number m."""

    m: int
    epsilon: Numbers
    powers: Numbers  # of 1 − r and of 1 + r
    regular: Numbers
    singular: Numbers
    exponential: Numbers  # the series of (e^u − 1)/u
    outer: Numbers

    def near(self, z: Numbers) -> Numbers:
        """regular(z) + z^m (z^ε − 1)/ε singular(z), a form that does not cancel when ν is nearly whole."""
        log_z = np.log(z)
        u = log_z * self.epsilon
        ratio, large = _polynomial(self.exponential, u), abs(rounded(u)) > 1
        if large.any():
            ratio[large] = (np.exp(u[large]) - 1.0) / u[large]
        return _polynomial(self.regular, z) + z**self.m * log_z * ratio * _polynomial(self.singular, z)

    def far(self, r: Numbers) -> Numbers:
        envelope = np.exp(np.log(1.0 - r) * self.powers[:1] + np.log(1.0 + r) * self.powers[1:])
        return envelope * _polynomial(self.outer, (1.0 - r) / (1.0 + r))


def _polynomial(coefficients: Numbers, x: Numbers) -> Numbers:
    total = 0.0 * x
    for k in reversed(range(len(coefficients))):
        total *= x
        total += coefficients[k : k + 1]
    return total


def _terms(first: Any, ratio: Callable[[int], Any], count: int) -> list[Any]:
    terms = [first]
    while len(terms) < count:
        terms.append(terms[-1] * ratio(len(terms) - 1))
    return terms


@lru_cache(maxsize=64)
def _series(order: float, half_d: int, arithmetic: Arithmetic) -> _Series:
    from flint import arb, ctx

    bits, m = arithmetic.bits + 8, round(order)
    with ctx.workprec(2 * bits + 128):
        nu = arb(order) + (arb(2) ** -bits if order == m else 0)  # the two series have poles at a whole ν
        kappa, mu = nu - 0.5, nu + 0.5 + half_d
        a, b, c = mu / 2, (mu + 1) / 2, kappa + mu + 1
        inverse_at_zero = (c - a).gamma() * (c - b).gamma() / (c.gamma() * nu.gamma())

        # The kernel is proportional to (1 − z)^(c−1) F(a, b; c; 1 − z), with z = r². About zero that becomes
        # F(1 − b − ν, 1 − a − ν; 1 − ν; z) + factor z^ν F(1 − b, 1 − a; 1 + ν; z).
        count = m + 12 + math.ceil(bits / -math.log2(_NEAR))
        factor = inverse_at_zero * c.gamma() * (-nu).gamma() / (a.gamma() * b.gamma())
        regular = _terms(
            arb(1), lambda k: (1 - b - nu + k) * (1 - a - nu + k) / ((1 - nu + k) * (k + 1)), count
        )
        singular = _terms(factor, lambda k: (1 - b + k) * (1 - a + k) / ((1 + nu + k) * (k + 1)), count - m)
        regular[m:] = [one + other for one, other in zip(regular[m:], singular, strict=True)]

        far_count = math.ceil(bits / -math.log2(_FAR))
        outer = _terms(
            inverse_at_zero * 2**mu, lambda k: (mu + k) * (k - kappa) / ((c + k) * (k + 1)), far_count
        )

        def held(terms: Sequence[Any], reach: float = 0.0) -> Numbers:
            """Without the last terms, if they are negligible at arguments up to `reach`."""
            kept = [term.mid() for term in terms]
            while reach and len(kept) > 1 and abs(kept[-1]) * arb(reach) ** (len(kept) - 1) < arb(2) ** -bits:
                kept.pop()
            return arithmetic.array(np.array(kept, object))

        return _Series(
            m,
            held([nu - m]),
            held([kappa + mu, kappa]),
            held(regular, _NEAR),
            held([term * (nu - m) for term in singular], _NEAR),
            held(_terms(arb(1), lambda k: arb(1) / (k + 2), bits), 1.0),
            held(outer, _FAR),
        )
