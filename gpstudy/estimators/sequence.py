"""The sequence model, in which the coefficients of a function are observed (slides, eq. 22)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import ArrayLike

from gpstudy.estimators.inputs import matrix, prefixes
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr


def decay(coefficients: Floats) -> tuple[float, Status]:
    """argmin over α ≥ 0 of Σ i^(2α) f_i² − 2α log n!.

    The objective is convex, and its derivative vanishes where Σ i^(2α) f_i² log i = log n!.
    """
    i = np.flatnonzero(coefficients[1:]) + 2
    if not len(i):
        falls = len(coefficients) > 1 and coefficients[0] != 0
        return (math.inf, Status.at_upper_bound) if falls else (math.nan, Status.degenerate)
    log_i = np.log(i)
    terms = 2 * np.log(abs(coefficients[i - 1])) + np.log(log_i / math.lgamma(len(coefficients) + 1))

    def excess(alpha: float) -> float:
        return float(scipy.special.logsumexp(terms + 2 * alpha * log_i))

    if excess(0.0) >= 0:
        return 0.0, Status.at_lower_bound
    beyond = float((-terms / (2 * log_i)).min()) + 1  # where one term alone is too large
    return scipy.optimize.brentq(excess, 0.0, beyond, xtol=1e-13), Status.ok


def estimate_sequence(coefficients: ArrayLike, sizes: ArrayLike | None = None) -> xr.Dataset:
    """The ML estimate `alpha` of a Sobolev order, with its `status`, from each prefix f_1, …, f_n."""
    import xarray as xr

    if np.ndim(coefficients) != 1:
        raise ValueError(f"coefficients must have one dimension; their shape is {np.shape(coefficients)}")
    f = matrix("coefficients", coefficients)[:, 0]
    asked = prefixes(sizes, len(f))
    alpha, status = zip(*(decay(f[:n]) for n in asked), strict=True)
    return xr.Dataset(
        {"alpha": ("n", list(alpha)), "status": ("n", np.array(status, np.int8), flag_attributes())},
        {"n": asked},
    )
