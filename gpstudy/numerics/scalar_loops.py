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
def _exp(a: Pair) -> Pair:
    if not -746.0 < a[0] < 709.0:
        return math.exp(a[0]), 0.0
    k = np.rint(a[0] / LOG_2[0])
    r = multiply(subtract(a, multiply((k, 0.0), LOG_2)), (2.0**-6, 0.0))
    e = (0.0, 0.0)  # exp(r) − 1, by Horner's rule
    for j in range(11, 0, -1):
        e = multiply(divide(r, (float(j), 0.0)), add((1.0, 0.0), e))
    for _ in range(6):
        e = multiply(e, add((2.0, 0.0), e))
    e = add((1.0, 0.0), e)
    return math.ldexp(e[0], int(k)), math.ldexp(e[1], int(k))


@inner
def _log(a: Pair) -> Pair:
    y = math.log(a[0])
    if not math.isfinite(y):
        return y, 0.0
    e = subtract(divide(a, _exp((y, 0.0))), (1.0, 0.0))
    return add((y, 0.0), subtract(e, (0.5 * e[0] * e[0], 0.0)))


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
    last = (0.0, 0.0)
    for i in range(len(hi)):
        a = (a_hi[i], a_lo[i])
        if name == 0:
            last = sqrt(a)
        elif name == 1:
            last = _exp(a)
        elif name == 2:
            last = _log(a)
        elif name == 3:
            last = _cos(a)
        else:
            last = add(last, a)
        hi[i], lo[i] = last
