"""A model of data: a Gaussian process with a scale for each input, a mean and independent noise."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gpstudy.model.domain import Domain
from gpstudy.model.kernels import Kernel, Radial
from gpstudy.model.matern import Matern
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Floats, Numbers, rounded

Basis = Literal["zero", "constant", "linear"]


@dataclass(frozen=True)
class Model:
    """y(x) = mean(x) + σ f(x) + noise, where f has a kernel of the scaled distance, by default Matérn's.

    Input j has the lengthscale `lengthscale` × `input_scales[j]`, along an axis turned anticlockwise by
    `rotation`. The coefficients of the mean are always those of generalised least squares.
    """

    nu: float
    lengthscale: float
    scale: float = 1.0
    noise: float = 0.0  # a standard deviation, which may be exactly 0
    input_scales: tuple[float, ...] = ()  # empty where all are 1
    rotation: float = 0.0  # in radians
    basis: Basis = "zero"
    kernel_of: Callable[[float, float], Kernel] = field(default=Matern, repr=False)  # from ν and λ

    @property
    def nugget(self) -> float:
        """The variance of the noise over that of the process."""
        return (self.noise / self.scale) ** 2

    def metric(self, domain: Domain) -> Floats:
        """The matrix that takes embedded points, as rows, to where the kernel is isotropic."""
        stretch = np.diag(np.exp(-domain.shares @ np.log(self.input_scales or np.ones(domain.d))))
        if self.rotation:
            c, s = math.cos(self.rotation), math.sin(self.rotation)
            stretch[:2] = np.array([[c, -s], [s, c]]) @ stretch[:2]
        return stretch

    def kernel(self, unit: float = 1.0) -> Kernel:
        """For σ = 1, on points that were multiplied by the metric and divided by `unit`."""
        noiseless = self.kernel_of(self.nu, self.lengthscale / unit)
        return Noisy(noiseless, self.nugget) if self.noise else noiseless


@dataclass(frozen=True)
class Noisy(Radial):
    """The covariance of observations. `matrix` and `diagonal` stay those of the function without the noise."""

    kernel: Kernel
    nugget: float

    @property
    def ladder(self) -> tuple[Arithmetic, ...]:
        return self.kernel.ladder

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """For a grid, where only an observation itself is at distance zero."""
        assert isinstance(self.kernel, Radial)
        return self.kernel.correlation(squares, arithmetic) + self.nugget * (rounded(squares) == 0)

    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.matrix(x, y, arithmetic)

    def diagonal(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.diagonal(x, arithmetic)

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        gram = self.kernel.gram(x, arithmetic)
        flat, diagonal = gram.reshape(-1), slice(None, None, len(x) + 1)
        with arithmetic.working():
            flat[diagonal] = flat[diagonal] + self.nugget
        return gram


@dataclass(frozen=True, eq=False)
class Anisotropic(Kernel):
    """An isotropic kernel of points times a matrix. Engines find neighbours among the points as they are."""

    kernel: Radial
    transform: Floats
    most_bits: float = math.inf

    @property
    def ladder(self) -> tuple[Arithmetic, ...]:
        return tuple(arithmetic for arithmetic in self.kernel.ladder if arithmetic.bits <= self.most_bits)

    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.matrix(x @ self.transform, y @ self.transform, arithmetic)

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.gram(x @ self.transform, arithmetic)

    @property
    def is_turned(self) -> bool:
        """Whether reflecting an axis changes the kernel."""
        return bool(np.count_nonzero(self.transform) > len(self.transform))


class Regression:
    """The columns of the mean basis, scaled to the range of the given points."""

    def __init__(self, domain: Domain, x: Floats) -> None:
        linear = domain.linear(x)
        self.domain, self.varies = domain, np.ptp(linear, axis=0) > 0
        self.centre = linear.min(axis=0) / 2 + linear.max(axis=0) / 2
        self.width = np.ptp(linear, axis=0)[self.varies]

    def count(self, basis: Basis) -> int:
        """Each basis consists of the first columns of the next."""
        return {"zero": 0, "constant": 1, "linear": 1 + len(self.width)}[basis]

    def columns(self, x: Floats, basis: Basis) -> Floats:
        sloped = (self.domain.linear(x) - self.centre)[:, self.varies] / self.width
        return np.column_stack([np.ones(len(x)), sloped])[:, : self.count(basis)]

    def coefficients(self, x: Floats, y: Floats, basis: Basis) -> Floats:
        """Of ordinary least squares."""
        return np.asarray(np.linalg.lstsq(self.columns(x, basis), y)[0], float)

    def residuals(self, x: Floats, y: Floats, basis: Basis) -> Floats:
        return y - self.columns(x, basis) @ self.coefficients(x, y, basis)

    def slopes(self, coefficients: Floats) -> Floats:
        """Per unit of each input, from the coefficients of the linear basis."""
        slopes = np.zeros(len(self.varies))
        slopes[self.varies] = coefficients[1:] / self.width
        return slopes
