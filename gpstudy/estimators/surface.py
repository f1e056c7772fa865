"""The objective of one series of values, as a function of the model."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpstudy.engines.base import ByPoint, Whitening
from gpstudy.engines.choice import EngineName, Method, Sample, choose
from gpstudy.engines.holes import Perforated, perforation
from gpstudy.estimators.inputs import prepare
from gpstudy.estimators.objectives import (
    ESTIMATORS,
    FAMILIES,
    Family,
    Mean,
    Terms,
    terms_of,
    without_mean,
)
from gpstudy.estimators.observed import Observed, Sequenced
from gpstudy.model.grid import PeriodicGrid
from gpstudy.model.kernels import Kernel, Radial
from gpstudy.model.process import Anisotropic, Basis, Model, Regression
from gpstudy.numerics.arithmetic import FLOAT64, Floats, Ints

log = logging.getLogger("gpstudy.fit")  # for progress
_MARGIN = 1.25  # by which an estimate of the noise may fall short of the rounding that causes it
_DISTORTION = 1.5  # of the metric, up to which the neighbours found under another one still serve


@dataclass(frozen=True)
class Value:
    """The objective at a model, in the units of y. For ML it is −2 log-likelihood."""

    model: Model  # with σ and the noise at their best, where σ is profiled
    objective: float = math.inf  # infinite beyond the precision ladder
    log_likelihood: float = math.nan
    rounding_share: float = math.nan  # of the data fit, as far as the model's noise does not allow for it
    noise_gain: float = math.nan  # per point
    bits: int = 0
    mean: Mean | None = None
    # The objective is Σ score² + 2 Σ log deviation, up to a constant.
    scores: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    log_deviations: Floats = field(default_factory=lambda: np.empty(0), repr=False)


@dataclass(frozen=True)
class Surface:
    """Points arranged under one metric, and a method.

    The conditioning sets stay the same for every model, so the objective is smooth, and its values can be compared.
    """

    data: Observed
    family: Family
    method: Method
    basis: Basis  # the widest that a model may have
    regression: Regression
    sample: Sample  # its series are y, then the columns of the mean basis
    rows: Ints  # of the data, in sequence order
    metric: Floats
    x_unit: float
    y_unit: float
    restricted: bool = False  # to the contrasts that the mean does not enter, as in REML

    @classmethod
    def arranged(
        cls, data: Observed, family: Family, model: Model, basis: Basis, sparse: bool = False
    ) -> Surface:
        """For models near this one, with a mean within `basis`, on the exact engine or on the sparse one."""
        metric, n = _short(model.metric(data.domain)), len(data.y)
        regression = Regression(data.domain, data.x)
        engine: EngineName = "sparse" if sparse else "exact"
        if isinstance(data, Sequenced):
            grid = data.sample.grid  # the torus's exact engine is quicker than any sparse one
            method = choose(n, data.domain.d, grid, "exact" if isinstance(grid, PeriodicGrid) else engine)
            return cls(
                data, family, method, basis, regression, data.sample, np.arange(n), metric, 1.0, data.y_unit
            )
        points = _moved(data, metric)
        holes = perforation(points) if sparse else None
        order = holes.order if holes else None
        prepared = prepare(points, data.y, None, engine, None, data.resolution, noisy=True, order=order)
        sample = prepared.sample
        series = np.column_stack(
            [sample.data.values(n, FLOAT64), regression.columns(data.x[prepared.rows], basis)]
        )
        values = ByPoint(np.ascontiguousarray(series), sample.data.noise)  # type: ignore[attr-defined]
        sample = Perforated(sample.x, values, holes=holes) if holes else Sample(sample.x, values, sample.grid)
        units = prepared.x_unit, float(prepared.y_unit[0])
        return cls(
            data, family, prepared.methods[n], basis, regression, sample, prepared.rows, metric, *units
        )

    @property
    def n(self) -> int:
        return len(self.rows)

    def using(self, method: Method) -> Surface:
        return replace(self, method=method)

    def suits(self, model: Model) -> bool:
        """Whether the neighbours are about those of the model's own metric."""
        return not self.method.neighbours or np.linalg.cond(self._transform(model)) <= _DISTORTION

    def _transform(self, model: Model) -> Floats:
        return np.asarray(np.linalg.solve(self.metric, model.metric(self.data.domain)), float)

    def kernel(self, model: Model, most_bits: float = math.inf) -> Kernel:
        """For the points of `sample`."""
        transform = self._transform(model)
        size = float(abs(transform).max())
        transform, kernel = transform / size, model.kernel(self.x_unit * size)
        if most_bits == math.inf and (transform == np.eye(len(transform))).all():
            return kernel
        assert isinstance(kernel, Radial)
        return Anisotropic(kernel, transform, most_bits)

    def whiten(
        self, model: Model, leave_one_out: bool, most_bits: float = math.inf
    ) -> tuple[Whitening, Mean] | None:
        """Of the values less their mean, or None beyond the precision ladder."""
        log.debug("one pass over %d points", self.n)
        found = next(
            self.sample.whiten(self.method, self.kernel(model, most_bits), [self.n], leave_one_out), None
        )
        return without_mean(found, self.regression.count(model.basis)) if found else None

    def terms(self, whitening: Whitening) -> Terms:
        return terms_of(whitening, self.rounding)

    @cached_property
    def rounding(self) -> Floats:
        return self.sample.data.rounding(self.n)[:1]

    def at(self, model: Model, profiled: bool, most_bits: float = math.inf) -> Value:
        """Where σ is `profiled`, the noise keeps its ratio to σ."""
        found = self.whiten(model, self.family == "cv", most_bits)
        if found is None:
            return Value(model)
        (whitening, mean), n = found, self.n
        if not whitening.data_fit[0] > 0 or (
            whitening.precisions is not None and whitening.precisions.min() <= 0
        ):
            return Value(model)
        terms = self.terms(whitening)
        if self.restricted:
            terms, n = replace(terms, log_det=terms.log_det + mean.log_det), n - mean.root.shape[1]
        if profiled:
            scale = self.y_unit * math.sqrt(terms.data_fit[FAMILIES.index(self.family), 0] / n)
            model = replace(model, scale=scale, noise=model.noise / model.scale * scale)
        amplitude, constant = (
            self.y_unit / model.scale,
            n * (math.log(2 * math.pi) + 2 * math.log(model.scale)),
        )
        own, ml = (
            float(ESTIMATORS[family].at(terms, n, model.nu, amplitude)[0]) + constant
            for family in (self.family, "ml")
        )
        share = float(terms.rounding_fit[0] / terms.data_fit[0, 0])
        if model.noise and share:
            share *= max(1 - (_MARGIN * model.noise / self.y_unit) ** 2 / self.rounding[0], 0)
        scores, deviations = whitening.innovations, whitening.deviations
        if self.family == "cv":
            scores, variances = whitening.leave_one_out()
            deviations = np.sqrt(variances)
        assert scores is not None and deviations is not None
        return Value(
            model,
            own,
            -ml / 2,
            share,
            whitening.noise_gain / n,
            terms.bits,
            replace(mean, coefficients=mean.coefficients * self.y_unit),
            amplitude * scores[:, 0],
            np.log(deviations) + math.log(model.scale),
        )

    def leave_one_out(self, model: Model) -> Floats:
        """The standard scores, in the order of the data. NaN beyond the precision ladder."""
        scores, found = np.full(self.n, np.nan), self.whiten(model, True)
        if found:
            with np.errstate(invalid="ignore", divide="ignore"):  # where one point alone fixes a slope
                scores[self.rows] = found[0].leave_one_out()[0][:, 0] * self.y_unit / model.scale
        return scores


def _short(metric: Floats) -> Floats:
    """Near the metric, with mantissas so short that an exact grid stays one."""
    mantissas, exponents = np.frexp(metric)
    return (
        metric
        if np.count_nonzero(metric) > len(metric)
        else np.ldexp(np.round(16 * mantissas) / 16, exponents)
    )


def _moved(data: Observed, metric: Floats) -> Floats:
    points = data.domain.embed(data.x)
    # Differences of coordinates lose nothing, whereas a needless shift or product would round them.
    return points if (metric == np.eye(len(metric))).all() else (points - points.min(axis=0)) @ metric
