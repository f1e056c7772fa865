"""Estimates of σ for a fixed kernel. They have a closed form: σ² = data fit / n (slides, eq. 12)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName, Method, Sample, by_method
from gpstudy.estimators.inputs import a_kernel, one_of, prepare
from gpstudy.estimators.judging import ROUNDING_SHARE
from gpstudy.estimators.objectives import FAMILIES, Family, evaluate
from gpstudy.model.kernels import Kernel, Radial
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Scales:
    """Arrays of shape (family, size, series). Without leave-one-out, the only family is ML."""

    scale: Floats
    data_fit: Floats  # for σ = 1
    status: np.ndarray
    log_det: Floats  # (family, size)


def scales(sample: Sample, methods: Mapping[int, Method], kernel: Kernel, cv: bool) -> Scales:
    sizes, families = list(methods), 1 + cv
    fit = np.full((families, len(sizes), sample.data.series), np.nan)
    rounding, log_det = np.zeros(fit.shape[1:]), np.full(fit.shape[:2], np.nan)
    for method, own in by_method(methods).items():
        for n, terms in evaluate(sample, method, kernel, own, cv).items():
            k = sizes.index(n)
            fit[:, k], log_det[:, k] = terms.data_fit[:families], terms.log_det[:families]
            rounding[k] = terms.rounding_fit
    status = np.select(
        [np.isnan(fit), fit == 0, rounding > ROUNDING_SHARE * fit],
        [Status.precision_limited, Status.degenerate, Status.data_limited],
        Status.ok,
    )
    scale = np.where(fit > 0, np.sqrt(fit / np.array(sizes)[:, None]), np.nan)
    return Scales(scale, fit, status.astype(np.int8), log_det)


def estimate_scale(
    x: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    estimator: Family = "ml",
    sizes: ArrayLike | None = None,
    engine: EngineName = "auto",
    *,
    neighbours: int | None = None,
) -> xr.Dataset:
    """Estimate σ by "ml" or "cv". The other arguments are those of `estimate_smoothness`.

    Returns:
        `scale` with its `status`, and the `data_fit` for σ = 1, by n and, where y has it, by series.
    """
    import xarray as xr

    k = FAMILIES.index(one_of("estimator", estimator, FAMILIES))
    prepared = prepare(
        x, y, sizes, engine, neighbours, isotropic=isinstance(a_kernel("kernel", kernel), Radial)
    )
    found = scales(prepared.sample, prepared.methods, prepared.in_own_units(kernel), estimator == "cv")
    with np.errstate(over="ignore"):
        data_fit = found.data_fit[k] * prepared.y_unit**2
    return xr.Dataset(
        {
            "scale": prepared.labelled(found.scale[k] * prepared.y_unit),
            "status": prepared.labelled(found.status[k], **flag_attributes()),
            "data_fit": prepared.labelled(data_fit),
        },
        coords=prepared.coordinates,
    )
