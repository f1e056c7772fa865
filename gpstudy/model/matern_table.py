"""The Matérn kernel in float64 and double-double, as a piecewise polynomial in r².

The kernel is a mixture of Gaussians: E exp(−r²/(2λ²v)) with v ~ Gamma(ν, 1/ν). The trapezoid rule in log v
converges exponentially, has positive terms only, and treats integer ν like any other. With a step that
divides log 2, doubling r² shifts the rule by whole steps. So the Gaussians' Taylor coefficients on sixteen
pieces of one binade serve every binade and every ν, and a table costs one small matrix product.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpstudy.model.kernels import squared_distances
from gpstudy.model.polynomial_loops import polynomial
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Floats, Numbers, parts, rounded

LARGEST_NU = 1024.0
PIECES = 16  # per binade: the top four bits of the mantissa
_DEPTH = 40  # binades in a table, unless closer points ask for more
_numpy_allowance = 4 * 10**6  # float64 entries that NumPy evaluates in the time that Numba takes to load


@dataclass(frozen=True)
class _Table:
    first: int  # the piece of row 0, counted as the top sixteen bits of a float64
    coefficients: Numbers  # (piece, power) in τ ∈ [−1, 1]; the last row is zero and serves beyond


def _cutoff(arithmetic: Arithmetic) -> float:
    return (arithmetic.bits + 8) * math.log(2)


def _steps_per_binade(nu: float, arithmetic: Arithmetic) -> int:
    """The trapezoid rule's error is |Γ(ν + iy)|/Γ(ν) with y = 2π/step; Stirling's formula estimates it."""
    for steps in (3, 4, 5, 6, 8, 12, 16, 24, 32, 48):
        y = 2 * math.pi * steps / math.log(2)
        error = (nu - 0.5) * math.log(math.hypot(nu, y)) - y * math.atan2(y, nu) - nu + 0.92 - math.lgamma(nu)
        if error < 3 - _cutoff(arithmetic):
            return steps
    return 64


@lru_cache(maxsize=16)
def _gaussians(steps: int, arithmetic: Arithmetic) -> tuple[int, Numbers]:
    """For rates 2^(i/steps) from i = first: the Taylor coefficients of exp(−rate r²) on each piece of [1, 2).

    A last column per piece holds 1 − exp at the centre, which is accurate where the kernel is near 1.
    """
    first, last = -(arithmetic.bits + 8) * steps, math.ceil(math.log2(_cutoff(arithmetic)) * steps)
    i = np.arange(first, last)
    roots = np.exp(np.log(arithmetic.array([2.0])) * np.arange(steps) / steps)
    rate = (roots[i % steps] * 2.0 ** (i // steps))[:, None]
    columns = [np.exp(-rate * (1 + (np.arange(PIECES) + 0.5) / PIECES))]
    for k in range(1, 11 if arithmetic == FLOAT64 else 21):  # terms fall by a factor of 33 or more
        columns.append(columns[-1] * rate / (-2.0 * PIECES * k))
    columns.append(1.0 - columns[0])
    return first, np.stack(columns, axis=2).reshape(len(i), -1)


@lru_cache(maxsize=8)
def _table(nu: float, lengthscale: float, arithmetic: Arithmetic, depth: int) -> _Table:
    steps, cutoff = _steps_per_binade(nu, arithmetic), _cutoff(arithmetic)
    first, gaussians = _gaussians(steps, arithmetic)
    log2_unit = 1 + 2 * math.log2(lengthscale)  # of 2λ²
    v_most = 1 + math.sqrt(2 * cutoff / nu) + 1.1 * cutoff / nu
    top = math.ceil(log2_unit + math.log2(v_most * cutoff))
    binades = np.arange(max(top - depth, -1023), top)

    # Node j has 2λ²v = 2^(j/steps). Below the least, the weights are a geometric series.
    node = binades[:, None] * steps - first - np.arange(len(gaussians))
    least = min(int(node.min()) - 1, math.floor((log2_unit - arithmetic.bits - 8 - math.log2(nu)) * steps))
    most = math.ceil((log2_unit + math.log2(v_most)) * steps)
    mantissa, exponent = math.frexp(lengthscale)
    step = np.log(arithmetic.array([2.0])) / steps
    log_v = step * (np.arange(least, most + 1) - (2 * exponent + 1) * steps) - 2 * np.log(
        arithmetic.array([mantissa])
    )
    weights = np.exp((log_v + 1.0 - np.exp(log_v)) * nu)
    weights[0] = weights[:1][0] / (1.0 - np.exp(step * -nu))[0]
    weights[-1] = 0.0
    mass = np.cumsum(weights)
    node = np.minimum(node, most) - least

    sums = ((weights / mass[-1])[node] @ gaussians).reshape(len(binades), PIECES, -1)
    complement = sums[:, :, -1] + (mass / mass[-1])[node[:, -1] - 1][:, None]
    sums[:, :, 0] = np.where(rounded(complement) < 0.5, 1.0 - complement, sums[:, :, 0])
    rows = sums[:, :, :-1].reshape(len(binades) * PIECES, -1)
    return _Table(PIECES * (int(binades[0]) + 1023), np.concatenate([rows, np.zeros((1, rows.shape[1]))]))


def _suits_numpy(entries: int, arithmetic: Arithmetic) -> bool:
    """Small jobs never load Numba. Since the bits are the same, it does not matter when a process switches."""
    loaded = "gpstudy.model.matern_loops" in sys.modules
    return arithmetic == FLOAT64 and not loaded and entries <= _numpy_allowance // 32


def tabulated(nu: float, lengthscale: float, squares: Numbers, arithmetic: Arithmetic) -> Numbers:
    """The kernel at squared distances."""
    flat = squares.reshape(-1)
    bits = np.ascontiguousarray(rounded(flat)).view(np.int64)
    piece, depth = bits >> 48, _DEPTH
    lowest = piece.min(where=bits > 0, initial=1 << 15)
    while (table := _table(nu, lengthscale, arithmetic, depth)).first > lowest:
        depth *= 2
    if _suits_numpy(len(flat), arithmetic):
        global _numpy_allowance
        _numpy_allowance -= len(flat)
        rows = table.coefficients.take(piece - table.first, axis=0, mode="clip")
        values = polynomial(rows, slice(None), (bits & (2**48 - 1)) * 2.0**-47 - 1)
        return np.where(bits > 0, values, 1.0).reshape(squares.shape)
    from gpstudy.model import matern_loops

    values = arithmetic.zeros(len(flat))
    matern_loops.evaluate(table.first, *parts(table.coefficients), *parts(flat), *parts(values))
    return values.reshape(squares.shape)


def tabulated_gram(nu: float, lengthscale: float, x: Floats, arithmetic: Arithmetic) -> Numbers:
    """The lower triangle of the kernel matrix, without a matrix of distances."""
    if _suits_numpy(len(x) * (len(x) + 1) // 2, arithmetic):
        gram, lower = squared_distances(x, x), np.tri(len(x), dtype=bool)
        gram[lower] = tabulated(nu, lengthscale, gram[lower], arithmetic)
        return gram
    from gpstudy.model import matern_loops

    gram, depth, axes = arithmetic.zeros(len(x), len(x)), _DEPTH, np.array(x.T, order="C")
    while True:
        table = _table(nu, lengthscale, arithmetic, depth)
        if matern_loops.fill_gram(table.first, *parts(table.coefficients), axes, *parts(gram)):
            return gram
        depth *= 2
