"""The objective functions. Each is made of a data-fit term and a log-determinant term."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpstudy.engines.base import Whitening, sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats

Family = Literal["ml", "cv"]
FAMILIES: tuple[Family, ...] = ("ml", "cv")


@dataclass(frozen=True)
class Terms:
    """For one kernel with σ = 1 and one n. The first axis follows FAMILIES; NaN marks what was not asked for.

    For ML they are Q = yᵀK⁻¹y and log det K. For CV they are the sums of the squared leave-one-out standard
    scores and of the logarithms of the leave-one-out variances.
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
    """The same at the best σ², which is data_fit / n."""
    return n * np.log(data_fit / n) + n + log_det


ESTIMATORS: dict[str, Estimator] = {
    "ml": Estimator("ml", fixed_scale),
    "cv": Estimator("cv", fixed_scale),
    "ml_profiled": Estimator("ml", profiled_scale, profiled=True),
    "cv_profiled": Estimator("cv", profiled_scale, profiled=True),
}


def terms_of(whitening: Whitening, rounding: Floats) -> Terms:
    cv_fit, cv_log_det = np.full_like(whitening.data_fit, np.nan), np.nan
    if whitening.weights is not None:
        scores, variances = whitening.leave_one_out()
        cv_fit, cv_log_det = sum_of_squares(scores), np.log(variances).sum()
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
