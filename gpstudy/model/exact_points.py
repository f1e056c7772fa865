"""Points with more digits than float64 has.

Every float64 is a point of the dyadic lattice from about level 53 on. A singularity placed there would not be the
one that was meant, so on deep levels its position is a fraction.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from gpstudy.numerics.arithmetic import Floats, Numbers

_SIMPLE_DENOMINATOR = 10**6
_RANDOM_BYTES = 128  # more binary digits than there can be levels


def as_written(values: Floats) -> np.ndarray:
    """The fractions that these numbers stand for: 1/3 for the float nearest a third, and 41/100 for 0.41."""

    def fraction(value: float) -> Fraction:
        simple = Fraction(value).limit_denominator(_SIMPLE_DENOMINATOR)
        return simple if float(simple) == value else Fraction(repr(float(value)))

    return np.vectorize(fraction, [object])(values)


def continued_at_random(values: Floats, rng: np.random.Generator) -> np.ndarray:
    """Fractions that round to these random numbers of (1/8, 1), and whose further digits are random too."""

    def fraction(value: float) -> Fraction:
        return Fraction(value) + Fraction(
            int.from_bytes(rng.bytes(_RANDOM_BYTES)), 2 ** (57 + 8 * _RANDOM_BYTES)
        )

    return np.vectorize(fraction, [object])(values)


def like(x: Numbers, fractions: np.ndarray) -> Numbers:
    """The fractions in the form of the points x: as float64, or as Arb numbers of the working precision."""
    if x.dtype != object:
        return fractions.astype(float)
    from flint import arb

    return np.frompyfunc(lambda value: (arb(value.numerator) / value.denominator).mid(), 1, 1)(fractions)
