"""The fast Hartley transform, in any arithmetic.

It is the real form of the Fourier transform, with cas = cos + sin in place of the complex exponential. Applied
twice, it multiplies by the number of points.
"""

from __future__ import annotations

import numpy as np
import scipy

from gpstudy.numerics.arithmetic import FLOAT64, Arb, Arithmetic, Numbers
from gpstudy.numerics.double_double import DoubleDouble

_IN_CACHE = 2**14  # entries


def pi(arithmetic: Arithmetic) -> Numbers:
    """An array of one entry. Call it within `arithmetic.working()`."""
    if isinstance(arithmetic, Arb):
        from flint import arb

        return np.array([arb.pi()], object)
    return arithmetic.array(DoubleDouble([3.141592653589793], [1.2246467991473532e-16]))


def hartley(values: Numbers, d: int, arithmetic: Arithmetic) -> Numbers:
    """Σ_j values[j] Π cas(2π j_i k_i/N) over the first d axes, which have one length N, a power of two."""
    if arithmetic == FLOAT64:
        for axis in range(d):
            waves = scipy.fft.fft(values, axis=axis)
            values = waves.real - waves.imag
        return values
    shape, side = values.shape, values.shape[0]
    with arithmetic.working():
        cosines = np.cos(pi(arithmetic) * (2 * np.arange(side // 2 + 1) / side))
        for axis in range(d):
            lines = values.reshape(side**axis, side, -1).transpose(1, 0, 2).reshape(side, -1)
            lines = _along_columns(lines, cosines, arithmetic)
            values = lines.reshape(side, side**axis, -1).transpose(1, 0, 2)
    return values.reshape(*shape)


def _along_columns(lines: Numbers, cosines: Numbers, arithmetic: Arithmetic) -> Numbers:
    """Doubles the length of the transforms of ever fewer interleaved subsequences, until one is left."""
    side, width = lines.shape
    done = lines.reshape(1, -1)
    while (length := len(done)) < side:
        half = done.shape[1] // 2
        doubled = arithmetic.zeros(2, length, half)
        rows, columns = max(1, _IN_CACHE // half), min(half, _IN_CACHE)
        for first in range(0, length, rows):
            k = np.arange(first, min(first + rows, length))
            steps, own = k * (side // length // 2), slice(first, first + rows)
            cos, sin = cosines[steps][:, None], cosines[abs(side // 4 - steps)][:, None]
            for start in range(0, half, columns):
                left, right = (slice(at + start, at + min(start + columns, half)) for at in (0, half))
                even, odd = done[own, left], done[own, right]
                turned = odd * cos + done[-k % length, right] * sin if length > 1 else odd
                doubled[0, own, left], doubled[1, own, left] = even + turned, even - turned
        done = doubled.reshape(2 * length, half)
    return done.reshape(side, width)
