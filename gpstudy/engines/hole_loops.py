"""Rows of W for points whose stencil has holes.

With P the inverse of the whole stencil's kernel matrix, leaving out the holes H turns the last row of P into
P[last] − P[last, H] P[H, H]⁻¹ P[H]. That costs little beside a factorisation for each point.
"""

import math

import numpy as np

from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.jit import compiled

u = np.uint64  # an unsigned index needs no check for wrap-around, which would stop vectorisation
# An inverse variance keeps about six digits if it is at least this share of the terms that cancel in it.
_LEAST_LEFT = 1e-10


@compiled
def mend(
    precision: Floats,
    shifts: Ints,
    points: Ints,
    slots: Ints,
    marks: Floats,
    y: Floats,
    z: Floats,
    deviations: Floats,
) -> None:
    """Overwrite the innovations z and the deviations of these points, leaving the holes out of their stencil.

    `precision` is P, and `marks` is 1 in a hole. A point gets NaN if too many digits cancel.
    """
    m = len(shifts)
    holes, block, weights, row = np.empty(m, np.int64), np.empty((m, m)), np.empty(m), np.empty(m)
    for point in points:
        slot, k = slots[point], 0
        for j in range(m - 1):
            holes[k] = j
            k += marks[u(slot + shifts[j])] > 0
        holes[k] = m - 1
        for a in range(k + 1):
            for b in range(a, k + 1):
                block[a, u(b)] = precision[holes[a], u(holes[u(b)])]
        # Eliminate the holes from the upper triangle, then substitute back.
        for a in range(k):
            for b in range(a, k + 1):
                row[u(b)] = block[a, u(b)]
            for b in range(a + 1, k + 1):
                factor = row[b] / row[a]
                for c in range(b, k + 1):
                    block[b, u(c)] -= factor * row[u(c)]
        weights[k], cancelled = 1.0, precision[m - 1, m - 1]
        for a in range(k - 1, -1, -1):
            total = 0.0
            for b in range(a + 1, k + 1):
                total -= block[a, u(b)] * weights[u(b)]
            weights[a] = total / block[a, a] if block[a, a] > 0 else np.nan
            cancelled += weights[a] ** 2 * precision[holes[a], holes[a]]
        deviations[point] = 1 / math.sqrt(block[k, k]) if block[k, k] > _LEAST_LEFT * cancelled else np.nan
        row[:] = 0.0
        for a in range(k + 1):
            weight, source = weights[a] * deviations[point], precision[holes[a]]
            for j in range(m):
                row[j] += weight * source[j]
        for s in range(y.shape[1]):
            total = 0.0
            for j in range(m):
                total += row[j] * y[u(slot + shifts[j]), s]
            z[point, s] = total
