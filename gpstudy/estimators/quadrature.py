"""Bayesian quadrature over the cube or the torus: the conditional distribution of the integral."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.factor import factorise_points
from gpstudy.model.data import Data
from gpstudy.model.kernels import Kernel
from gpstudy.model.matern import Matern
from gpstudy.model.mixture import Mixture, mixture
from gpstudy.model.regions import Region, Torus
from gpstudy.numerics.arithmetic import FLOAT64, Floats, rounded

_ROUNDING = 4 * FLOAT64.eps  # of a kernel mean, relative to the largest
RESOLVED = 0.01  # the share of a variance or an error that rounding may have


@dataclass(frozen=True)
class KernelMeans:
    at_points: Floats  # ∫ K(x_i, t) dt
    overall: float  # ∫∫ K, the integral's prior variance
    error: float  # the numerical error of any one of these


def _gaussians(kernel: Matern, d: int) -> Mixture:
    """Write the kernel as a mixture of Gaussians, leaving out those too narrow to add to an integral."""
    return mixture(kernel, d, (1 + kernel.nu) / kernel.lengthscale**2 * 2 ** (4 + 64 / (kernel.nu + d / 2)))


def _on_the_torus(kernel: Matern, n: int, d: int) -> KernelMeans:
    gaussians = _gaussians(kernel, d)
    mean = float(gaussians.weights @ scipy.special.i0e(gaussians.rates / (2 * np.pi**2)) ** d)
    return KernelMeans(np.full(n, mean), mean, _ROUNDING * mean)


def _in_the_cube(kernel: Matern, x: Floats) -> KernelMeans:
    gaussians = _gaussians(kernel, d := x.shape[1])
    root, erf = np.sqrt(gaussians.rates), scipy.special.erf
    width, products = math.sqrt(math.pi) / root, np.ones((len(x), len(root)))
    for column in x.T:
        places, which = np.unique(column, return_inverse=True)
        products *= (width / 2 * (erf(places[:, None] * root) + erf((1 - places[:, None]) * root)))[which]
    means = (products * gaussians.weights).sum(axis=1)
    overall = gaussians.weights @ (width * erf(root) + np.expm1(-(root**2)) / root**2) ** d
    return KernelMeans(means, float(overall), _ROUNDING * means.max())


def _tanh_sinh(breaks: Sequence[float]) -> tuple[Floats, Floats]:
    """Nodes in (0, 1) and two rows of weights, the second for twice the step. The integrand may be rough at breaks."""
    t = np.arange(-52, 53) / 16
    u = scipy.special.expit(np.pi * np.sinh(t))
    weights = np.pi / 16 * np.cosh(t) * u * u[::-1] * np.stack([np.ones(len(t)), 2.0 * (t * 16 % 2 == 0)])
    pieces = list(itertools.pairwise(sorted({0.0, 1.0, *(b for b in breaks if 0 < b < 1)})))
    nodes = np.concatenate([low + (high - low) * u for low, high in pieces])
    return nodes.clip(max=1 - 2.0**-53)[:, None], np.hstack([(high - low) * weights for low, high in pieces])


def _on_a_line(kernel: Kernel, x: Floats) -> KernelMeans:
    """Integrate the kernel numerically, splitting the interval at each point and at a distance λ from it.

    The kernel may be rough at both: the second is where a compact support of radius λ ends.
    """
    reach = getattr(kernel, "lengthscale", 1.0)

    def means(points: Floats) -> Floats:
        rules = (_tanh_sinh([at - reach, at, at + reach]) for at in points[:, 0].tolist())
        return np.array(
            [w @ kernel.matrix(t, at[None])[:, 0] for at, (t, w) in zip(points, rules, strict=True)]
        )

    nodes, weights = _tanh_sinh([reach, 1 - reach])
    fine, coarse = np.vstack([means(x), (weights.T * means(nodes)).sum(axis=0)]).T
    return KernelMeans(fine[:-1], float(fine[-1]), _ROUNDING * abs(fine).max() + abs(fine - coarse).max())


def kernel_means(kernel: Kernel, x: Floats, region: Region) -> KernelMeans:
    """For the Matérn kernel on the cube or the torus, and for any kernel on an interval."""
    if not isinstance(kernel, Matern):
        return _on_a_line(kernel, x)
    return _on_the_torus(kernel, len(x), region.d) if isinstance(region, Torus) else _in_the_cube(kernel, x)


@dataclass(frozen=True)
class Integrals:
    """For σ = 1, by size and series. NaN beyond the precision ladder."""

    mean: Floats
    rounding: Floats  # about what the kernel means' error adds to the mean
    data_fit: Floats
    variance: Floats  # by size; NaN also where the kernel means' error would show in it
    noise_gain: Floats  # by size: tr K⁻¹


def integrate(kernel: Kernel, region: Region, x: Floats, data: Data, sizes: Sequence[int]) -> Integrals:
    """The integral is one more row of the kernel matrix, whose entries are the kernel means."""
    means = kernel_means(kernel, x[: sizes[-1]], region)
    mean, rounding, data_fit = np.full((3, len(sizes), data.series), np.nan)
    variance, gain = np.full((2, len(sizes)), np.nan)
    for factor, served in factorise_points(kernel, x, sizes):
        a = factor.arithmetic
        columns = [a.array(means.at_points[: len(factor), None]), data.values(len(factor), a)]
        whitened = a.solve(factor.lower, np.concatenate(columns, axis=1))
        for n in served:
            k, u, z = sizes.index(n), rounded(whitened[:n, 0]), rounded(whitened[:n, 1:])
            weights = rounded(a.solve_transposed(factor.lower[:n, :n], whitened[:n]))
            mean[k], data_fit[k], gain[k] = u @ z, sum_of_squares(z), factor.gains[:n].sum()
            rounding[k] = means.error * np.sqrt(sum_of_squares(weights[:, 1:])) + _ROUNDING * abs(u) @ abs(z)
            left = means.overall - math.fsum(u * u)
            error = means.error * (1 + 2 * abs(weights[:, 0]).sum()) + means.error**2 * gain[k]
            variance[k] = left if error <= RESOLVED * left else np.nan
    return Integrals(mean, rounding, data_fit, variance, gain)
