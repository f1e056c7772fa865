"""The objective functions. Each is made of a data-fit term and a log-determinant term."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gpstudy.engines.base import Whitening, sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats

Family = Literal["ml", "cv"]
FAMILIES: tuple[Family, ...] = ("ml", "cv")
_DEPENDENT = 1e-13  # an eigenvalue of the mean basis's correlation matrix that is only rounding


@dataclass(frozen=True)
class Terms:
    """The two terms of the objectives, for one kernel with σ = 1 and one n.

    For ML they are Q = yᵀK⁻¹y and log det K. For CV they are the sums of the squared leave-one-out standard
    scores and of the logarithms of the leave-one-out variances. The first axis follows FAMILIES, and NaN marks
    what was not asked for.
    """

    data_fit: Floats  # (family, series)
    log_det: Floats  # (family,)
    rounding_fit: Floats  # (series,): the part of the data fit that the rounding of the values explains
    bits: int


@dataclass(frozen=True)
class Estimator:
    """Minimises objective(data_fit / σ², log_det, n, parameter), a function of arrays."""

    family: Family
    objective: Callable[[Floats, Floats, np.ndarray, Floats], Floats]
    profiled: bool = False

    def at(self, terms: Terms, n: int, parameter: float, amplitude: float = 1.0) -> Floats:
        """The objective per series, for data multiplied by `amplitude`."""
        k = FAMILIES.index(self.family)
        return self.objective(
            amplitude**2 * terms.data_fit[k], terms.log_det[k], np.array(n), np.array(parameter)
        )


def fixed_scale(data_fit: Floats, log_det: Floats, n: Floats, parameter: Floats) -> Floats:
    """Twice the negative log-likelihood up to a constant (Karvonen 2023, eq. 2.8), or its CV counterpart."""
    return data_fit + log_det


def profiled_scale(data_fit: Floats, log_det: Floats, n: Floats, parameter: Floats) -> Floats:
    """The objective `fixed_scale` at the best σ², which is data_fit / n."""
    return n * np.log(data_fit / n) + n + log_det


ESTIMATORS: dict[str, Estimator] = {
    "ml": Estimator("ml", fixed_scale),
    "cv": Estimator("cv", fixed_scale),
    "ml_profiled": Estimator("ml", profiled_scale, profiled=True),
    "cv_profiled": Estimator("cv", profiled_scale, profiled=True),
}


@dataclass(frozen=True)
class Mean:
    """The generalised least-squares fit of a mean basis H."""

    coefficients: Floats
    root: Floats  # R with R Rᵀ = (HᵀK⁻¹H)⁻¹, the coefficients' covariance for σ = 1
    log_det: float  # of HᵀK⁻¹H


def without_mean(whitening: Whitening, count: int) -> tuple[Whitening, Mean]:
    """Fit a mean to the first series, and return the whitening of what is left, with that fit.

    The mean's basis is the next `count` series. The leave-one-out terms are those of fitting the mean again
    without each point (Dubrule 1983).
    """
    assert whitening.innovations is not None
    z, basis = whitening.innovations[:, :1], whitening.innovations[:, 1 : 1 + count]
    # Whitened columns differ in size by many orders, and inputs that move together make them dependent.
    products = basis.T @ basis
    sizes = np.sqrt(products.diagonal())
    values, vectors = np.linalg.eigh(products / sizes / sizes[:, None])
    root = vectors[:, values > _DEPENDENT] / np.sqrt(values[values > _DEPENDENT]) / sizes[:, None]
    coefficients = root @ (root.T @ (basis.T @ z))
    z, weights, precisions = z - basis @ coefficients, whitening.weights, whitening.precisions
    if weights is not None and precisions is not None:
        precisions = precisions - sum_of_squares((weights[:, 1 : 1 + count] @ root).T)
        weights = weights[:, :1] - weights[:, 1 : 1 + count] @ coefficients
    rest = replace(
        whitening, data_fit=sum_of_squares(z), weights=weights, precisions=precisions, innovations=z
    )
    log_det = np.log(values[values > _DEPENDENT]).sum() + 2 * np.log(sizes).sum()
    return rest, Mean(coefficients[:, 0], root, float(log_det))


def terms_of(whitening: Whitening, rounding: Floats) -> Terms:
    cv_fit, cv_log_det = np.full_like(whitening.data_fit, np.nan), np.nan
    if whitening.weights is not None:
        scores, variances = whitening.leave_one_out()
        cv_fit, cv_log_det = sum_of_squares(scores), whitening.n * np.log(variances).mean()
    return Terms(
        np.stack([whitening.data_fit, cv_fit]),
        np.array([whitening.log_det, cv_log_det]),
        rounding * whitening.noise_gain,
        whitening.bits,
    )


def evaluate(
    sample: Sample, method: Method, kernel: Kernel, sizes: Sequence[int], cv: bool
) -> dict[int, Terms]:
    """The terms at each of the ascending sizes that the precision ladder reaches."""
    whitenings = sample.whiten(method, kernel, sizes, cv)
    return {w.n: terms_of(w, sample.data.rounding(w.n)) for w in whitenings}
