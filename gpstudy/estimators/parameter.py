"""Estimates of the parameter of any family of kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName
from gpstudy.estimators.inputs import a_kernel, estimator_named, interval, prepare
from gpstudy.estimators.objectives import Estimator
from gpstudy.estimators.smoothness import minimise, scale_for
from gpstudy.model.kernels import Kernel, Radial

if TYPE_CHECKING:
    import xarray as xr


def estimate_parameter(
    x: ArrayLike,
    y: ArrayLike,
    family: Callable[[float], Kernel],
    bounds: tuple[float, float],
    estimator: str | Estimator = "ml",
    scale: float | None = None,
    sizes: ArrayLike | None = None,
    engine: EngineName = "auto",
    *,
    neighbours: int | None = None,
) -> xr.Dataset:
    """Minimise an objective over family(θ), for θ within positive, finite bounds.

    The search steps up from the lower bound and stops once the objective has clearly risen, so larger θ
    should mean smoother kernels. The other arguments and the result are those of `estimate_smoothness`,
    with the estimate named `parameter`.
    """
    if isinstance(family, Kernel) or not callable(family):
        raise ValueError(f"family must be a function from a number to a kernel, not {family!r}")
    limits, chosen = interval(bounds), estimator_named(estimator)
    sigma, first = scale_for(chosen, scale), a_kernel("what family returns", family(limits[0]))
    prepared = prepare(x, y, sizes, engine, neighbours, isotropic=isinstance(first, Radial))
    return minimise(
        prepared, lambda theta: prepared.in_own_units(family(theta)), "parameter", chosen, sigma, limits
    )
