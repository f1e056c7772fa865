"""Covariance kernels with σ = 1, evaluated in any arithmetic of the ladder."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, LADDER, Arb, Arithmetic, Floats, Numbers

_SMALL = 1024  # points


def squared_distances(x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
    """From differences of coordinates, so that close points far from the origin keep their distance."""
    with arithmetic.working():
        total = None
        for axis in range(x.shape[1]):
            step = arithmetic.array(x[:, axis, None]) - y[None, :, axis]
            total = step * step if total is None else total + step * step
        return total


class Kernel(ABC):
    """A positive-definite kernel. A new one defines `matrix` in NumPy's notation."""

    @property
    def ladder(self) -> tuple[Arithmetic, ...]:
        """The arithmetics in which the kernel can be evaluated."""
        return LADDER

    @abstractmethod
    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """K(x_i, y_j) for points of shapes (n, d) and (m, d)."""

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """The kernel matrix K(X), of which only the lower triangle need be filled."""
        gram = arithmetic.zeros(len(x), len(x))
        for i in range(0, len(x), 256):
            gram[i : i + 256, : i + 256] = self.matrix(x[i : i + 256], x[: i + 256], arithmetic)
        return gram

    def diagonal(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """K(x_i, x_i)."""
        blocks = np.split(x, range(32, len(x), 32))
        return np.concatenate([self.matrix(b, b, arithmetic)[np.diag_indices(len(b))] for b in blocks])


class Radial(Kernel):
    """An isotropic kernel. A new one defines `correlation`."""

    @abstractmethod
    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """The kernel at an array of squared distances. Called within `arithmetic.working()`."""

    def __call__(self, r: Floats | float) -> Floats:
        """The kernel at distances r, in float64."""
        r = np.asarray(r, dtype=float)
        return self.correlation(r.reshape(-1) ** 2).reshape(r.shape)

    def diagonal(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.matrix(x[:1], x[:1], arithmetic)[0][np.zeros(len(x), int)]

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        """The sparse engine's many small matrices evaluate each pair of points once."""
        if arithmetic != FLOAT64 or len(x) > _SMALL:
            return super().gram(x, arithmetic)
        values = self.correlation(np.append(scipy.spatial.distance.pdist(x, "sqeuclidean"), 0.0))
        gram = scipy.spatial.distance.squareform(values[:-1], checks=False)
        np.fill_diagonal(gram, values[-1])
        return gram

    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        with arithmetic.working():
            if not isinstance(arithmetic, Arb) or x.dtype == object:
                return self.correlation(squared_distances(x, y, arithmetic), arithmetic)
            # Arb is slow enough that each distinct difference is worth evaluating only once.
            steps = abs(DOUBLE_DOUBLE.array(x[:, None, :]) - y[None, :, :]).reshape(-1, x.shape[1])
            keys = np.concatenate([steps.hi, steps.lo], axis=1) + 0.0
            _, first, inverse = np.unique(
                keys.view(f"V{keys[0].nbytes}"), return_index=True, return_inverse=True
            )
            squares = (arithmetic.array(steps[first]) ** 2).sum(axis=1)
            return self.correlation(squares, arithmetic)[inverse].reshape(len(x), len(y))


@dataclass(frozen=True)
class Stretched(Radial):
    """A kernel on points that have been divided by `unit`, a power of two."""

    kernel: Radial
    unit: float

    @property
    def ladder(self) -> tuple[Arithmetic, ...]:
        return self.kernel.ladder

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.correlation(squares * self.unit * self.unit, arithmetic)

    def gram(self, x: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return self.kernel.gram(x * self.unit, arithmetic)


@dataclass(frozen=True)
class Gaussian(Radial):
    """exp(−r²/(2λ²)), the Matérn kernel's limit as ν → ∞."""

    lengthscale: float

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return np.exp(-0.5 * squares / self.lengthscale / self.lengthscale)


@dataclass(frozen=True)
class Cauchy(Radial):
    """1/(1 + r²/λ²)."""

    lengthscale: float

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        return 1.0 / (1.0 + squares / self.lengthscale / self.lengthscale)


@dataclass(frozen=True)
class IntegratedBrownian(Kernel):
    """min(x, y)³/3 + |x − y| min(x, y)²/2, for x, y > 0 in one dimension."""

    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        if x.shape[1] != 1 or min(x.min(), y.min()) <= 0:
            raise ValueError("the integrated Brownian motion kernel takes positive points in one dimension")
        with arithmetic.working():
            least, most = arithmetic.array(np.minimum(x, y.T)), arithmetic.array(np.maximum(x, y.T))
            return least * least * (least / 3.0 + (most - least) / 2.0)


@dataclass(frozen=True)
class Hardy(Kernel):
    """1/(1 − x y), for |x|, |y| < 1 in one dimension."""

    def matrix(self, x: Floats, y: Floats, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        if x.shape[1] != 1 or max(abs(x).max(), abs(y).max()) >= 1:
            raise ValueError("the Hardy kernel takes points of (−1, 1) in one dimension")
        with arithmetic.working():
            return 1.0 / (1.0 - arithmetic.array(x) * y.T)
