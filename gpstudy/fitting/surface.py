"""The objective as a function of ν and λ, with σ and the constant mean at their best or at given values."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from gpstudy.engines.base import Whitening
from gpstudy.engines.choice import Method, Sample
from gpstudy.estimators.objectives import Family
from gpstudy.model.data import Stored
from gpstudy.model.matern import Matern
from gpstudy.numerics.arithmetic import FLOAT64, Floats
from gpstudy.numerics.double_double import DoubleDouble

# 1ᵀK⁻¹y comes from the data fits of y, 1 and y + _LIFT, and is most accurate where σ is about _LIFT times y.
_LIFT = 2.0**12
_WIDEST_RATIO = 1e28  # of the data fits of y and 1, beyond which it is lost in their rounding


def with_constant(sample: Sample, y: Floats) -> Sample:
    """The same points with the series y, 1 and y + _LIFT. The sum is exact, given |y| ≤ _LIFT."""
    lifted, zero = y + _LIFT, np.zeros(len(y))
    series = DoubleDouble(
        np.column_stack([y, zero + 1, lifted]), np.column_stack([zero, zero, y - (lifted - _LIFT)])
    )
    return Sample(sample.x, Stored(series), sample.grid)


def _cross(whitening: Whitening) -> float:
    """1ᵀK⁻¹y."""
    yy, ones, lifted = whitening.data_fit.tolist()
    return (lifted - yy - _LIFT**2 * ones) / (2 * _LIFT)


def _data_fit(whitening: Whitening, mean: float) -> float:
    yy, ones, _ = whitening.data_fit.tolist()
    return yy - 2 * mean * _cross(whitening) + mean**2 * ones


@dataclass(frozen=True)
class Point:
    nu: float
    lengthscale: float
    objective: float = math.inf  # infinite beyond the precision ladder
    mean: float = math.nan
    variance: float = math.nan
    log_likelihood: float = math.nan
    gain: float = math.nan  # the share of the data fit that errors of unit variance in y would explain
    bits: int = 0


@dataclass
class Surface:
    sample: Sample  # from `with_constant`
    method: Method
    family: Family
    variance: float | None
    mean: float | None
    _known: dict[tuple[float, float], Point] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return len(self.sample.x)

    def at(self, nu: float, lengthscale: float) -> Point:
        if (nu, lengthscale) not in self._known:
            self._known[nu, lengthscale] = self._evaluate(nu, lengthscale)
        return self._known[nu, lengthscale]

    def fails_near(self, point: Point) -> bool:
        """Whether the search met the end of the precision ladder close to this point."""
        return any(
            other.objective == math.inf
            and abs(math.log(other.nu / point.nu)) < 0.06
            and abs(math.log(other.lengthscale / point.lengthscale)) < 0.25
            for other in self._known.values()
        )

    def scores(self, point: Point) -> Floats:
        """The leave-one-out standard scores, in sequence order."""
        whitening = self._whiten(point.nu, point.lengthscale, True)
        assert whitening is not None
        scores = whitening.leave_one_out()[0]
        return (scores[:, 0] - point.mean * scores[:, 1]) / math.sqrt(point.variance)

    def data_fits(self, nu: float, point: Point, sizes: list[int]) -> tuple[Floats, Floats]:
        """For another ν at the point's λ and mean: the data fit and noise gain by size, or NaN."""
        found = np.full((2, len(sizes)), np.nan)
        for k, w in enumerate(self.sample.whiten(self.method, Matern(nu, point.lengthscale), sizes, False)):
            found[:, k] = _data_fit(w, point.mean), w.noise_gain
        return found[0], found[1]

    def is_uncorrelated(self, point: Point) -> bool:
        """Whether the objective is that of the limit λ → 0, which ML, CV and every ν share."""
        y = self.sample.data.values(self.n, FLOAT64)[:, 0]
        residuals = y - (y.mean() if self.mean is None else self.mean)
        return abs(point.objective - self._objective(float(residuals @ residuals), 0.0)[0]) < 1e-3

    def _whiten(self, nu: float, lengthscale: float, leave_one_out: bool) -> Whitening | None:
        return next(self.sample.whiten(self.method, Matern(nu, lengthscale), [self.n], leave_one_out), None)

    def _objective(
        self, data_fit: float, log_det: float, variance: float | None = None
    ) -> tuple[float, float]:
        variance = variance or self.variance or data_fit / self.n
        return data_fit / variance + log_det + self.n * math.log(variance), variance

    def _evaluate(self, nu: float, lengthscale: float) -> Point:
        whitening = self._whiten(nu, lengthscale, self.family == "cv")
        if whitening is None:
            return Point(nu, lengthscale)
        yy, ones, _ = whitening.data_fit.tolist()
        if yy > _WIDEST_RATIO * ones:
            return Point(nu, lengthscale)
        # Least squares serves CV too, whose own objective hardly depends on the mean.
        mean = _cross(whitening) / ones if self.mean is None else self.mean
        data_fit = _data_fit(whitening, mean)
        terms = data_fit, whitening.log_det
        if self.family == "cv":
            scores, variances = whitening.leave_one_out()
            terms = float(((scores[:, 0] - mean * scores[:, 1]) ** 2).sum()), float(np.log(variances).sum())
        if not (data_fit > 0 and terms[0] > 0):
            return Point(nu, lengthscale)
        objective, variance = self._objective(*terms)
        deviance = self._objective(data_fit, whitening.log_det, variance)[0] + self.n * math.log(2 * math.pi)
        gain = whitening.noise_gain / data_fit
        return Point(nu, lengthscale, objective, mean, variance, -deviance / 2, gain, whitening.bits)
