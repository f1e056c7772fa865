"""Exact integer combinations of very long numbers, at the speed of float64.

A number is held as its digits in base 2^16, most significant first, along an array's last axis. A combination
with integer weights is taken digit by digit, with no carries. It stays exact while the weights sum to less than
2^36 in absolute value.
"""

from __future__ import annotations

import numpy as np

from gpstudy.numerics.arithmetic import Floats, Numbers, parts

DIGIT_BITS = 16


def digits(values: Numbers, exponent: int, count: int) -> Floats:
    """Digits of values below 2^(exponent + 15), the first of them in units of 2^exponent."""
    if isinstance(values, np.ndarray) and values.dtype == object:
        return _digits_of_arb(values, exponent, count)
    found = np.zeros((len(values), count))
    for part in filter(len, parts(values)):
        rest = np.ldexp(part, -exponent)
        for k in range(count):
            digit = np.rint(rest)
            found[:, k] += digit
            rest = (rest - digit) * 2.0**DIGIT_BITS
    return found


def _digits_of_arb(values: Numbers, exponent: int, count: int) -> Floats:
    last = exponent - DIGIT_BITS * (count - 1)

    def as_bytes(value: Numbers) -> bytes:
        mantissa, power = value.mid().man_exp()
        shift = int(power) - last
        whole = int(mantissa) << shift if shift >= 0 else int(mantissa) >> -shift
        return whole.to_bytes(2 * count, "big", signed=True)

    found = np.frombuffer(b"".join(map(as_bytes, values)), ">u2").reshape(-1, count).astype(float)
    found[:, 0] -= (found[:, 0] >= 2 ** (DIGIT_BITS - 1)) * 2.0**DIGIT_BITS  # the sign
    return found


def in_last_units(combination: Floats) -> Floats:
    """The value, in units of the last digit. The leading digits cancel exactly, and so it is right to rounding."""
    total = combination[..., 0].copy()
    for k in range(1, combination.shape[-1]):
        total *= 2.0**DIGIT_BITS
        total += combination[..., k]
    return total
