"""Evaluation of a Matérn table. An empty array of low parts means float64."""

import numpy as np

from gpstudy.model.polynomial_loops import polynomial
from gpstudy.numerics.jit import compiled, inner
from gpstudy.numerics.scalar_loops import Floats, Pair, add_product, fma, two_sum

_polynomial = inner(polynomial)


@inner
def _long_polynomial(hi: Floats, lo: Floats, row: np.uint64, t: Pair) -> Pair:
    """Degree twenty. Terms above the tenth are below 2^-53 of the first and need no low parts."""
    tail = 0.0
    for k in range(20, 10, -1):
        tail = fma(tail, t[0], hi[row, k])
    value = (tail, 0.0)
    for k in range(10, -1, -1):
        value = add_product((hi[row, k], lo[row, k]), value, t)
    return two_sum(value[0], value[1])


@compiled
def evaluate(
    first: int, c_hi: Floats, c_lo: Floats, r_hi: Floats, r_lo: Floats, hi: Floats, lo: Floats
) -> bool:
    """The kernel at squared distances r. Returns whether the table reached down to all of them."""
    covered, last, extended = True, len(c_hi) - 1, len(c_lo) > 0
    for i in range(len(hi)):
        bits = np.float64(r_hi[i]).view(np.int64)
        row = min(int(bits >> 48) - first, last)
        t = (bits & (2**48 - 1)) * 2.0**-47 - 1.0
        if row < 0 or bits == 0:
            covered &= bits == 0
            hi[i] = 1.0
            if extended:
                lo[i] = 0.0
        elif extended:
            binade = np.int64(bits >> 52 << 52).view(np.float64)
            shift = 32.0 * r_lo[i] / binade if binade > 0 else 0.0
            hi[i], lo[i] = _long_polynomial(c_hi, c_lo, np.uint64(row), two_sum(t, shift))
        else:
            hi[i] = _polynomial(c_hi, np.uint64(row), t)
    return covered


@compiled
def fill_gram(first: int, c_hi: Floats, c_lo: Floats, axes: Floats, hi: Floats, lo: Floats) -> bool:
    """The lower triangle of the kernel matrix of points with coordinates axes[0], axes[1], …"""
    n, extended = len(hi), len(c_lo) > 0
    r_hi, r_lo = np.empty(n), np.empty(n)
    for i in range(n):
        for j in range(i + 1):
            r_hi[j], r_lo[j] = 0.0, 0.0
        for axis in range(len(axes)):
            x = axes[axis]
            here = x[i]
            if extended:
                for j in range(i):
                    step = two_sum(here, -x[j])
                    total = add_product((r_hi[j], r_lo[j]), step, step)
                    r_hi[j], r_lo[j] = two_sum(total[0], total[1])
            else:
                for j in range(i):
                    r_hi[j] += (here - x[j]) * (here - x[j])
        if not evaluate(first, c_hi, c_lo, r_hi, r_lo, hi[i, : i + 1], lo[i] if extended else r_lo):
            return False
    return True
