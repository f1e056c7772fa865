"""Bayesian quadrature over the cube or the torus: the conditional distribution of the integral."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.factor import factorise_points
from gpstudy.estimators.kernel_means import ROUNDING, kernel_means
from gpstudy.model.data import Data
from gpstudy.model.kernels import Kernel
from gpstudy.model.regions import Region
from gpstudy.numerics.arithmetic import Floats, rounded

RESOLVED = 0.01  # the share of a variance or an error that rounding may have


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
            rounding[k] = means.error * np.sqrt(sum_of_squares(weights[:, 1:])) + ROUNDING * abs(u) @ abs(z)
            left = means.overall - math.fsum(u * u)
            error = means.error * (1 + 2 * abs(weights[:, 0]).sum()) + means.error**2 * gain[k]
            variance[k] = left if error <= RESOLVED * left else np.nan
    return Integrals(mean, rounding, data_fit, variance, gain)
