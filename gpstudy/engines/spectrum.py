"""The eigenvalues of a kernel matrix on the torus's lattice, where it is circulant.

The kernel sees the chordal distance, r² = Σ sin²(π x_i)/π². Eigenvalues are indexed by frequency, with one axis
for each of the torus's.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
import scipy

from gpstudy.engines.factor import TOLERANCE
from gpstudy.model.kernels import Kernel, Radial
from gpstudy.model.matern import Matern
from gpstudy.model.mixture import mixture, rates_in
from gpstudy.model.process import Noisy
from gpstudy.numerics.arithmetic import FLOAT64, Arb, Arithmetic, Floats, Ints, rounded
from gpstudy.numerics.hartley import hartley, pi

LARGEST_IN_ARB = 2**14  # the most points that are transformed in Arb
_LEAST = 1e-250  # the least eigenvalue whose inverse can be summed over the lattice without overflow
_ALL_UP_TO = 2048  # frequencies that are computed one by one; on a line, higher ones are interpolated
_PER_OCTAVE = 256
_FFT_ERROR = 8.0  # in units of eps √n


@dataclass(frozen=True)
class Spectrum:
    """A frequency and its negative have the same eigenvalue, so only those from 0 to side/2 are held."""

    distinct: Floats
    side: int
    bits: int  # the precision that they took

    def whole(self) -> Floats:
        return _mirrored(self.distinct, self.side, self.distinct.ndim)

    def total(self, values: Floats) -> float:
        """The sum over all the frequencies of some values that are given at the distinct ones."""
        repeats = np.full(len(values), 2.0)
        repeats[[0, -1]] = 1
        return float(reduce(lambda left, _: left @ repeats, range(values.ndim), values))


def spectrum(kernel: Kernel, side: int, d: int) -> Spectrum | None:
    """None beyond the ladder."""
    assert isinstance(kernel, Radial)
    noiseless, nugget = (kernel.kernel, kernel.nugget) if isinstance(kernel, Noisy) else (kernel, 0.0)
    if isinstance(noiseless, Matern) and noiseless.nu < math.inf:
        eigenvalues = _of_matern(noiseless, side, d) + nugget
        return Spectrum(eigenvalues, side, FLOAT64.bits) if eigenvalues.min() > _LEAST else None
    for arithmetic in within_reach(kernel.ladder, side**d):
        eigenvalues = _by_transform(kernel, side, d, arithmetic)[(slice(side // 2 + 1),) * d]
        error = _FFT_ERROR * arithmetic.eps * math.sqrt(side**d)
        if eigenvalues.min() > max(error / TOLERANCE, _LEAST):
            return Spectrum(eigenvalues.copy(), side, arithmetic.bits)
    return None


def folded(values: Floats, d: int) -> Floats:
    """Over the first d axes, add the values at each negative frequency to those at the positive one."""
    side = len(values)
    for axis in range(d):
        lines = np.moveaxis(values, axis, 0)
        sums = lines[: side // 2 + 1].copy(order="K")
        sums[1 : (side + 1) // 2] += lines[: side // 2 : -1]
        values = np.moveaxis(sums, 0, axis)
    return values


def within_reach(ladder: tuple[Arithmetic, ...], n: int) -> list[Arithmetic]:
    return [arithmetic for arithmetic in ladder if n <= LARGEST_IN_ARB or not isinstance(arithmetic, Arb)]


def _mirrored(half: Floats, side: int, d: int) -> Floats:
    """An even, periodic table, from its entries 0 to N/2 along each axis."""
    for axis in range(d):
        half = np.concatenate([half, half[(slice(None),) * axis + (slice((side - 1) // 2, 0, -1),)]], axis)
    return half


def _by_transform(kernel: Radial, side: int, d: int, arithmetic: Arithmetic) -> Floats:
    with arithmetic.working():
        chords = np.sin(pi(arithmetic) * (np.arange(side // 2 + 1) / side)) / pi(arithmetic)
        squares = np.concatenate([arithmetic.zeros(1), (chords * chords)[1:]])
        squares = reduce(lambda total, _: total[..., None] + squares, range(d - 1), squares)
        table = kernel.correlation(squares.reshape(-1), arithmetic).reshape(*squares.shape)
    return rounded(hartley(_mirrored(table, side, d), d, arithmetic))


def _of_matern(kernel: Matern, side: int, d: int) -> Floats:
    """Find the eigenvalues at the frequencies 0 to side/2, by writing the kernel as a mixture of Gaussians.

    A transform of the kernel's own values would lose a factor of up to (λ/h)^(2ν) to cancellation.
    """
    gaussians = mixture(kernel, d, largest_rate=128.0 * side**2)  # narrower ones vanish at every other point
    along_axis = np.concatenate([_of_gaussians(side, b, gaussians.steps) for b in gaussians.binades])
    weighted = gaussians.weights[:, None]
    for _ in range(d - 1):
        weighted = (weighted[:, :, None] * along_axis[:, None, :]).reshape(len(along_axis), -1)
    found = (weighted.T @ along_axis + gaussians.rest).reshape((along_axis.shape[1],) * d)
    known = _frequencies(side)
    if len(known) == side // 2 + 1:
        return found
    # In logarithms the spectrum is nearly a line, and a quintic spline is right to about 1e-12.
    first = _ALL_UP_TO // 2
    curve = scipy.interpolate.make_interp_spline(np.log(known[first:]), np.log(found[first:] + 1e-300), k=5)
    higher = scipy.interpolate.PPoly.from_spline(curve)(np.log(np.arange(_ALL_UP_TO, side // 2 + 1)))
    return np.concatenate([found[:_ALL_UP_TO], np.exp(higher)])


def _frequencies(side: int) -> Ints:
    octaves = max(0, side.bit_length() - 1 - _ALL_UP_TO.bit_length())
    higher = _ALL_UP_TO * 2.0 ** (np.arange(1, octaves * _PER_OCTAVE + 1) / _PER_OCTAVE)
    return np.concatenate([np.arange(min(side // 2, _ALL_UP_TO) + 1), np.rint(higher).astype(int)])


@lru_cache(maxsize=2048)
def _of_gaussians(side: int, binade: int, steps: int) -> Floats:
    """By rate and frequency, the eigenvalues of exp(−rate r²) along one axis. They serve every ν and λ."""
    rates, k = rates_in(binade, steps)[:, None], _frequencies(side)
    if rates[0, 0] >= side**2:  # few neighbours matter, and their sum cancels little
        j = np.arange(side) if side <= 16 else np.arange(-8, 9)
        values = np.exp(-rates * (np.sin(np.pi * j / side) / np.pi) ** 2)
        return values @ np.cos(2 * np.pi * j[:, None] * k / side)
    # On the circle this Gaussian is exp(−κ(1 − cos θ)), whose Fourier coefficients alias onto the lattice.
    aliases = max(3, 48 // side)
    orders = abs(k + side * np.arange(-aliases, aliases + 1)[:, None, None])
    return side * _scaled_bessel(orders, rates / (2 * np.pi**2)).sum(axis=0)


def _scaled_bessel(order: Ints, x: Floats) -> Floats:
    """exp(−x) I_order(x). SciPy's loses digits at large arguments, where Debye's expansion is right to 1e-13."""
    k, x = np.broadcast_arrays(order.astype(float), x)
    radius = np.hypot(k, x)
    p = (k / radius) ** 2
    third = (30375 + p * (-369603 + p * (765765 - 425425 * p))) / 414720
    series = 1 + ((3 - 5 * p) / 24 + ((81 + p * (385 * p - 462)) / 1152 + third / radius) / radius) / radius
    values = np.exp(k * k / (radius + x) - k * np.arcsinh(k / x)) / np.sqrt(2 * np.pi * radius) * series
    small = radius < 1000
    values[small] = scipy.special.ive(k[small], x[small])
    return values
