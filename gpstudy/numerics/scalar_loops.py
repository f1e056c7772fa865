"""Double-double scalars, as pairs (high, low), and elementwise loops over them."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gpstudy.numerics.jit import compiled, inner

Pair = tuple[float, float]
Floats = NDArray[np.float64]

LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)
TWO_PI = (6.283185307179586, 2.4492935982947064e-16)
_PIECE = 512  # elements that stay in the first-level cache


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


fma: Any = _fma


@inner
def two_sum(a: float, b: float) -> Pair:
    s = a + b
    v = s - a
    return s, (a - (s - v)) + (b - v)


@inner
def normalise(high: float, low: float) -> Pair:
    s = high + low
    return s, low - (s - high)


@inner
def add(a: Pair, b: Pair) -> Pair:
    """The error is 2^-105 of the larger operand."""
    s, e = two_sum(a[0], b[0])
    return two_sum(s, e + (a[1] + b[1]))


@inner
def subtract(a: Pair, b: Pair) -> Pair:
    return add(a, (-b[0], -b[1]))


@inner
def multiply(a: Pair, b: Pair) -> Pair:
    p = a[0] * b[0]
    return normalise(p, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -p))))


@inner
def add_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total + a b, left unnormalised so that a long sum waits on one addition a term."""
    p = a[0] * b[0]
    s, e = two_sum(total[0], p)
    return s, total[1] + (e + fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -p))))


@inner
def divide(a: Pair, b: Pair) -> Pair:
    q = a[0] / b[0]
    return normalise(q, (fma(-q, b[0], a[0]) + fma(-q, b[1], a[1])) / b[0])


@inner
def sqrt(a: Pair) -> Pair:
    if a[0] == 0.0:
        return 0.0, 0.0
    root = math.sqrt(a[0])
    return normalise(root, (fma(-root, root, a[0]) + a[1]) / (2.0 * root))


@compiled
def _exp(a_hi: Floats, a_lo: Floats, hi: Floats, lo: Floats) -> None:
    """Each step is taken for all elements before the next, since for one element it waits on the last."""
    k, r_hi, r_lo = np.empty(len(hi)), np.empty(len(hi)), np.empty(len(hi))
    for i in range(len(hi)):
        k[i], hi[i], lo[i] = np.rint(a_hi[i] / LOG_2[0]), 0.0, 0.0
        rest = subtract((a_hi[i], a_lo[i]), multiply((k[i], 0.0), LOG_2))
        r_hi[i], r_lo[i] = multiply(rest, (2.0**-6, 0.0))
    for j in range(11, 0, -1):  # exp(r) − 1, by Horner's rule
        for i in range(len(hi)):
            hi[i], lo[i] = multiply(
                divide((r_hi[i], r_lo[i]), (float(j), 0.0)), add((1.0, 0.0), (hi[i], lo[i]))
            )
    for _ in range(6):
        for i in range(len(hi)):
            hi[i], lo[i] = multiply((hi[i], lo[i]), add((2.0, 0.0), (hi[i], lo[i])))
    for i in range(len(hi)):
        if -746.0 < a_hi[i] < 709.0:
            e = add((1.0, 0.0), (hi[i], lo[i]))
            hi[i], lo[i] = math.ldexp(e[0], int(k[i])), math.ldexp(e[1], int(k[i]))
        else:
            hi[i], lo[i] = math.exp(a_hi[i]), 0.0


@inner
def _log(a_hi: Floats, a_lo: Floats, hi: Floats, lo: Floats) -> None:
    """A Newton step from the float64 logarithm."""
    y, zero = np.empty(len(hi)), np.empty(len(hi))
    for i in range(len(hi)):
        y[i], zero[i] = math.log(a_hi[i]), 0.0
    _exp(y, zero, hi, lo)
    for i in range(len(hi)):
        e = subtract(divide((a_hi[i], a_lo[i]), (hi[i], lo[i])), (1.0, 0.0))
        better = add((y[i], 0.0), subtract(e, (0.5 * e[0] * e[0], 0.0)))
        hi[i], lo[i] = better if math.isfinite(y[i]) else (y[i], 0.0)


@inner
def _cos(a: Pair) -> Pair:
    r = subtract(a, multiply((np.rint(a[0] / TWO_PI[0]), 0.0), TWO_PI))
    square = multiply(multiply(r, r), (-(4.0**-3), 0.0))
    e = (0.0, 0.0)  # cos(r/8) − 1
    for j in range(24, 0, -2):
        e = multiply(divide(square, (float(j * (j - 1)), 0.0)), add((1.0, 0.0), e))
    for _ in range(3):
        e = multiply((2.0 * e[0], 2.0 * e[1]), add((2.0, 0.0), e))
    return add((1.0, 0.0), e)


@compiled
def binary(name: int, a_hi: Floats, a_lo: Floats, b_hi: Floats, b_lo: Floats, hi: Floats, lo: Floats) -> None:
    """Add, subtract, multiply or divide, for `name` 0 to 3. An operand of length one is repeated."""
    a_step, b_step = int(len(a_hi) > 1), int(len(b_hi) > 1)
    for i in range(len(hi)):
        j, k = np.uint64(i * a_step), np.uint64(i * b_step)
        a, b = (a_hi[j], a_lo[j]), (b_hi[k], b_lo[k])
        if name == 0:
            hi[i], lo[i] = add(a, b)
        elif name == 1:
            hi[i], lo[i] = subtract(a, b)
        elif name == 2:
            hi[i], lo[i] = multiply(a, b)
        else:
            hi[i], lo[i] = divide(a, b)


@compiled
def unary(name: int, a_hi: Floats, a_lo: Floats, hi: Floats, lo: Floats) -> None:
    """Square root, exp, log, cos or running sum, for `name` 0 to 4."""
    if name in (1, 2):
        for i in range(0, len(hi), _PIECE):
            piece = a_hi[i : i + _PIECE], a_lo[i : i + _PIECE], hi[i : i + _PIECE], lo[i : i + _PIECE]
            if name == 1:
                _exp(*piece)
            else:
                _log(*piece)
        return
    last = (0.0, 0.0)
    for i in range(len(hi)):
        a = (a_hi[i], a_lo[i])
        if name == 0:
            last = sqrt(a)
        elif name == 3:
            last = _cos(a)
        else:
            last = add(last, a)
        hi[i], lo[i] = last
