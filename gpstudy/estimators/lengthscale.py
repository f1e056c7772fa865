"""Estimates of λ, for which ∞ is a proper answer (slides, Theorem 5)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName, Sample
from gpstudy.estimators.inputs import estimator_named, interval, one_of, positive, prepare
from gpstudy.estimators.objectives import Estimator
from gpstudy.estimators.smoothness import minimise, scale_for
from gpstudy.model.data import Stored
from gpstudy.model.geometry import separation_radius
from gpstudy.model.kernels import Cauchy, Gaussian, Radial
from gpstudy.model.matern import Matern
from gpstudy.numerics.arithmetic import FLOAT64, Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

FamilyName = Literal["matern", "gaussian", "cauchy"]

# The default lower bound is the λ at which the closest points have this correlation. Below it the objective is flat.
_UNCORRELATED = 1e-4
_FARTHEST = 1e6  # where a search without an upper bound ends, in widths of the points' bounding box
_REASONS = {
    Status.at_lower_bound: "the objective is least at the shortest lengthscale searched",
    Status.at_upper_bound: "the objective is least at the longest lengthscale searched",
    Status.precision_limited: "the minimum may lie beyond the highest precision",
    Status.data_limited: "the rounding of the values drives the estimate",
    Status.degenerate: "the data are all zero, or a single point",
}
_CONSTANT = "the data are constant, so the objective falls without bound as the lengthscale grows"


def by_lengthscale(family: FamilyName, nu: float | None) -> Callable[[float], Radial]:
    if one_of("family", family, get_args(FamilyName)) == "matern":
        if nu is None:
            raise ValueError("nu is required for the Matérn family")
        return partial(Matern, nu if nu == math.inf else positive("nu", nu))
    if nu is not None:
        raise ValueError(f"the {family} family has no nu; leave it out")
    return Gaussian if family == "gaussian" else Cauchy


def _shortest(kernel_at: Callable[[float], Radial], x: Floats) -> float:
    gap = 2 * separation_radius(x) if len(x) > 1 else 1.0
    multiples = np.geomspace(1, 1e3, 100)
    return gap / multiples[min((kernel_at(1.0)(multiples) > _UNCORRELATED).sum(), len(multiples) - 1)]


def estimate_lengthscale(
    x: ArrayLike,
    y: ArrayLike,
    estimator: str | Estimator = "ml",
    nu: float | None = None,
    scale: float | None = None,
    bounds: tuple[float, float] | None = None,
    sizes: ArrayLike | None = None,
    engine: EngineName = "auto",
    *,
    family: FamilyName = "matern",
    neighbours: int | None = None,
) -> xr.Dataset:
    """Estimate λ for the Matérn kernel of order `nu`, or for the "gaussian" or "cauchy" family.

    By default the search starts where the closest points are all but uncorrelated, and has no upper bound.
    Then constant data give λ = ∞, with status `at_upper_bound`. The other arguments and the result are
    those of `estimate_smoothness`, with the estimate named `lengthscale`, and a `reason` where the status
    is not `ok`.
    """
    kernel_at, chosen = by_lengthscale(family, nu), estimator_named(estimator)
    sigma, prepared = scale_for(chosen, scale), prepare(x, y, sizes, engine, neighbours)
    sample, unit = prepared.sample, prepared.x_unit
    bounds = (_shortest(kernel_at, sample.x) * unit, math.inf) if bounds is None else bounds
    limits = interval(bounds, _FARTHEST * unit * (float(np.ptp(sample.x, axis=0).max()) or 1.0))

    values, counts = sample.data.values(len(sample.x), FLOAT64), np.array(list(prepared.methods))
    level = np.logical_and.accumulate(values == values[0])[counts - 1]
    constant = level & (counts[:, None] > 1) & (values[0] != 0) & (bounds[1] == math.inf)
    if constant[-1].any():
        # The answer for a constant series is known, and its search would climb the whole precision ladder.
        # So it is replaced by zeros, whose search ends at the first step.
        data = Stored(np.where(constant[-1], 0.0, values), sample.data.rounding(len(values)))
        prepared = replace(prepared, sample=Sample(sample.x, data, sample.grid))
    found = minimise(prepared, lambda length: kernel_at(length / unit), "lengthscale", chosen, sigma, limits)

    dims, infinite, _ = prepared.labelled(constant)
    found["lengthscale"].values[infinite], found["status"].values[infinite] = math.inf, Status.at_upper_bound
    found["error"].values[infinite], found["searched_to"].values[infinite] = 0.0, math.nan
    found["scale"].values[infinite] = sigma or math.nan
    reasons = np.array([_REASONS.get(status, "") for status in Status])[found["status"].values - 1]
    return found.assign(reason=(dims, np.where(infinite, _CONSTANT, reasons)))
