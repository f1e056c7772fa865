"""Passes of a level's stencils over its buffer. Buffers are flat, with the series varying fastest.

`layout` is (runs, starts, shifts) of a `Level`. An empty array of low parts means float64.
"""

import numpy as np

from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.jit import compiled
from gpstudy.numerics.scalar_loops import add_product, divide, fma, two_sum

Layout = tuple[Ints, Ints, Ints]
_PIECE = 512  # numbers that are summed at once, and stay in the first-level cache
u = np.uint64  # an unsigned index needs no check for wrap-around, which would stop vectorisation


@compiled
def apply(
    layout: Layout, series: int, w_hi: Floats, w_lo: Floats, y_hi: Floats, y_lo: Floats, z: Floats
) -> None:
    """z = W y on the level's new points."""
    runs, starts, shifts = layout
    hi, lo = np.empty(_PIECE), np.empty(_PIECE)
    for r in range(len(runs)):
        first, last = starts[runs[r, 2]], starts[runs[r, 2] + 1]
        end = (runs[r, 0] + runs[r, 1]) * series
        for at in range(runs[r, 0] * series, end, _PIECE):
            count = min(_PIECE, end - at)
            for j in range(count):
                hi[j], lo[j] = 0.0, 0.0
            grouped = first if len(y_lo) else last - (last - first) % 4
            for k in range(first, grouped, 4):
                a, b = u(at + shifts[k] * series), u(at + shifts[k + 1] * series)
                c, d = u(at + shifts[k + 2] * series), u(at + shifts[k + 3] * series)
                wa, wb, wc, wd = w_hi[k], w_hi[k + 1], w_hi[k + 2], w_hi[k + 3]
                for j in range(count):
                    pair = fma(wa, y_hi[a + u(j)], wb * y_hi[b + u(j)])
                    hi[j] += fma(wd, y_hi[d + u(j)], fma(wc, y_hi[c + u(j)], pair))
            for k in range(grouped, last):
                a, w = u(at + shifts[k] * series), (w_hi[k], w_lo[k])
                if len(y_lo):
                    for j in range(count):
                        hi[j], lo[j] = add_product((hi[j], lo[j]), w, (y_hi[a + u(j)], y_lo[a + u(j)]))
                else:
                    for j in range(count):
                        hi[j] = fma(w[0], y_hi[a + u(j)], hi[j])
            for j in range(count):
                z[u(at + j)] = hi[j] + lo[j]


@compiled
def add_transposed(layout: Layout, series: int, w: Floats, z: Floats, total: Floats) -> None:
    """total += Wᵀ z."""
    runs, starts, shifts = layout
    for r in range(len(runs)):
        end = (runs[r, 0] + runs[r, 1]) * series
        for at in range(runs[r, 0] * series, end, _PIECE):
            count = min(_PIECE, end - at)
            for k in range(starts[runs[r, 2]], starts[runs[r, 2] + 1]):
                a, weight = u(at + shifts[k] * series), w[k]
                for j in range(count):
                    total[a + u(j)] = fma(weight, z[u(at) + u(j)], total[a + u(j)])


@compiled
def solve(layout: Layout, series: int, w_hi: Floats, w_lo: Floats, y_hi: Floats, y_lo: Floats) -> None:
    """Replace z by W⁻¹ z on the level's new points, one point after another."""
    runs, starts, shifts = layout
    hi, lo = np.empty(series), np.empty(series)
    for r in range(len(runs)):
        first, own = starts[runs[r, 2]], starts[runs[r, 2] + 1] - 1
        for slot in range(runs[r, 0], runs[r, 0] + runs[r, 1]):
            at = slot * series
            for j in range(series):
                hi[j], lo[j] = y_hi[at + j], 0.0
            for k in range(first, own):
                a, w = u(at + shifts[k] * series), (-w_hi[k], -w_lo[k])
                if len(y_lo):
                    for j in range(series):
                        hi[j], lo[j] = add_product((hi[j], lo[j]), w, (y_hi[a + u(j)], y_lo[a + u(j)]))
                else:
                    for j in range(series):
                        hi[j] = fma(w[0], y_hi[a + u(j)], hi[j])
            for j in range(series):
                value = divide(two_sum(hi[j], lo[j]), (w_hi[own], w_lo[own]))
                y_hi[at + j] = value[0]
                if len(y_lo):
                    y_lo[at + j] = value[1]
