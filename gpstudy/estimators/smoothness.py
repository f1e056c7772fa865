"""Estimates of a kernel parameter from a caller's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName
from gpstudy.estimators.inputs import Prepared, estimator_named, interval, positive, prepare
from gpstudy.estimators.kernel_flow import KERNEL_FLOW, estimate_by_flow
from gpstudy.estimators.objectives import Estimator
from gpstudy.estimators.search import evaluator_for, markov_smoothnesses, search
from gpstudy.model.kernels import Kernel
from gpstudy.model.matern import Matern
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

DEFAULT_BOUNDS = (0.2, 6.0)
LARGEST_NU = 400.0  # where a search without an upper bound ends


def estimate_smoothness(
    x: ArrayLike,
    y: ArrayLike,
    estimator: str | Estimator = "ml",
    lengthscale: float | None = None,
    scale: float | None = None,
    bounds: tuple[float, float] | None = DEFAULT_BOUNDS,
    sizes: ArrayLike | None = None,
    engine: EngineName = "auto",
    *,
    neighbours: int | None = None,
    resolution: float = 0.0,
) -> xr.Dataset:
    """Estimate the Matérn smoothness ν from noiseless data: the global minimiser of the objective within bounds.

    Args:
        x: points, of shape (n,) or (n, d).
        y: values, of shape (n,) or (n, series).
        estimator: "ml", "cv", "ml_profiled", "cv_profiled" or "kernel_flow".
        lengthscale: λ, in t = √(2ν) r/λ. Required.
        scale: σ. Required for "ml" and "cv".
        bounds: the interval searched. An infinite upper end searches to ν = 400.
        sizes: lengths of the prefixes of x on which to estimate. By default, all the points.
        engine: "auto", "exact" or "sparse".
        neighbours: overrides the sparse engine's neighbour count.
        resolution: the step to which y was rounded, if that is coarser than its floating-point type.

    Returns:
        `nu` with its `status`, its numerical `error`, the `scale` σ, how far the search went (`searched_to`) and
        the precision used (`bits`), by n and, where y has it, by series.
    """
    if lengthscale is None:
        raise ValueError("lengthscale is required: it has no default, since it has the units of x")
    reach = positive("lengthscale", lengthscale)
    limits = interval(DEFAULT_BOUNDS if bounds is None else bounds, LARGEST_NU)
    chosen = None if estimator == KERNEL_FLOW else estimator_named(estimator)
    sigma = scale_for(chosen, scale) if chosen else None
    prepared = prepare(
        x, y, sizes, engine, neighbours, positive("resolution", resolution) if resolution else 0.0
    )

    def family(nu: float) -> Kernel:
        return Matern(nu, reach / prepared.x_unit)

    if chosen is None:
        return estimate_by_flow(prepared, family, limits)
    return minimise(prepared, family, "nu", chosen, sigma, limits)


def scale_for(estimator: Estimator, scale: float | None) -> float | None:
    """The checked σ, or None where it is profiled."""
    if scale is None and not estimator.profiled:
        raise ValueError("scale is required unless the estimator is profiled: it has the units of y")
    sigma = None if scale is None else positive("scale", scale)
    return None if estimator.profiled else sigma


def minimise(
    prepared: Prepared,
    family: Callable[[float], Kernel],
    name: str,
    estimator: Estimator,
    scale: float | None,
    bounds: tuple[float, float],
) -> xr.Dataset:
    """Estimate the parameter of a family of kernels, which take points in the units of `prepared.sample`."""
    import xarray as xr

    log_weights = (
        np.zeros_like(prepared.y_unit) if scale is None else 2 * (np.log(prepared.y_unit) - np.log(scale))
    )
    evaluator = evaluator_for(prepared.sample, family, [estimator])
    landmarks = markov_smoothnesses(prepared.sample.x.shape[1], bounds) if name == "nu" else ()
    found = search(evaluator, prepared.methods, [estimator], log_weights[None], bounds, landmarks)
    best_scale = np.sqrt(found.data_fit / np.array(list(prepared.methods))[:, None, None]) * prepared.y_unit
    best_scale[found.status > Status.at_upper_bound] = np.nan

    def labelled(array: np.ndarray, **attributes: Any) -> tuple[Any, ...]:
        return prepared.labelled(array[0, :, 0], **attributes)

    return xr.Dataset(
        {
            name: labelled(found.value),
            "status": labelled(found.status, **flag_attributes()),
            "error": labelled(found.error),
            "scale": labelled(best_scale if scale is None else np.full_like(best_scale, scale)),
            "searched_to": labelled(found.searched_to),
            "bits": labelled(found.bits),
        },
        coords=prepared.coordinates,
    )
