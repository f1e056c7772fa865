"""Prediction from a model with noise, a metric and an estimated mean (universal kriging)."""

from __future__ import annotations

import numpy as np

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.choice import EngineName
from gpstudy.estimators.inputs import power_of_two
from gpstudy.estimators.objectives import Mean
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.prediction import conditioned
from gpstudy.model.data import Stored
from gpstudy.model.process import Model, Regression
from gpstudy.numerics.arithmetic import Floats


def krige(data: Observed, model: Model, mean: Mean, at: Floats, engine: EngineName) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of the function without the noise. NaN beyond the precision ladder."""
    domain, regression = data.domain, Regression(data.domain, data.x)
    points, new, metric = domain.embed(data.x), domain.embed(at), model.metric(domain)
    if model.input_scales or model.rotation:
        # Unlike BLAS, this gives a point the same bits among the data as among the new points.
        points, new = (np.einsum("ij,jk->ik", x - points.min(axis=0), metric) for x in (points, new))
    series = np.column_stack([data.y / model.scale, regression.columns(data.x, model.basis)])
    unit, values = float(power_of_two(np.ptp(points, axis=0).max())), Stored(np.ascontiguousarray(series))
    found, _ = conditioned(model.kernel(unit), points / unit, values, new / unit, None, engine, None)
    # What kriging misses of the mean basis is made up by the coefficients, whose own error adds to the variance.
    missed = regression.columns(at, model.basis) - found.mean[:, 1:]
    variance = found.variance + sum_of_squares((missed @ mean.root).T)
    return model.scale * found.mean[:, 0] + missed @ mean.coefficients, model.scale * np.sqrt(variance)
