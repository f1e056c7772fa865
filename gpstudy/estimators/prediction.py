"""The conditional process at new points, from a caller's arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName, choose
from gpstudy.engines.conditioning import Posterior, condition, neighbours_for
from gpstudy.estimators.inputs import a_kernel, check_engine, distinct_rows, matrix, observations, positive
from gpstudy.estimators.judging import ROUNDING_SHARE
from gpstudy.model.data import Stored
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.threads import threads_for
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

_LARGEST = 1e100


def a_level(level: Any) -> float:
    if not positive("level", level) < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level!r}")
    return float(level)


def critical_value(level: Any) -> Any:
    """The multiple of the standard deviation within which a normal variable lies with probability `level`."""
    return np.sqrt(2) * scipy.special.erfinv(level)


def score_status(posterior: Posterior, rounding: Floats, scale: float) -> np.ndarray:
    """Return the status of each standard score, by point and series.

    `rounding` is the variance of the errors in the values.
    """
    signal = np.fmax(posterior.error**2, scale**2 * posterior.variance[:, None])
    status = np.where(
        posterior.gain[:, None] * rounding > ROUNDING_SHARE * signal, Status.data_limited, Status.ok
    )
    status[posterior.bits == 0] = Status.precision_limited
    return status.astype(np.int8)


def conditioned(
    kernel: Kernel,
    x: Floats,
    data: Stored,
    new: Floats,
    known: Stored | None,
    engine: EngineName,
    neighbours: int | None,
) -> tuple[Posterior, Ints]:
    """Choose an engine and condition on the data.

    Returns the posterior and each new point's neighbour count, which is zero where all the data were used.
    """
    d = x.shape[1]
    method = choose(len(x), d, None, engine)
    sparse = neighbours or neighbours_for(choose(len(x), d, None, "sparse"), d)
    used = np.full(len(new), sparse if method.neighbours and sparse < len(x) else 0)
    with threads_for(used[0] or len(x)):
        found = condition(kernel, x, data.rows, new, known.rows if known else None, int(used[0]))
    left = np.flatnonzero(found.bits == 0)
    if len(left) and engine == "auto" and not method.neighbours and sparse < len(x):
        # The highest precisions take only small matrices, so the points that failed try again on their neighbours.
        rest = Stored(known.y[left]).rows if known else None
        for name, array in vars(condition(kernel, x, data.rows, new[left], rest, sparse)).items():
            getattr(found, name)[left] = array
        used[left] = sparse
    return found, used


def predict(
    x: ArrayLike,
    y: ArrayLike,
    at: ArrayLike,
    kernel: Kernel,
    scale: float = 1.0,
    level: float = 0.95,
    truth: ArrayLike | None = None,
    engine: EngineName = "auto",
    *,
    neighbours: int | None = None,
) -> xr.Dataset:
    """The conditional mean and variance given noiseless data, with credible intervals and standard scores.

    Args:
        x: points, of shape (n,) or (n, d).
        y: values, of shape (n,) or (n, series).
        at: new points, of shape (m,) or (m, d).
        kernel: such as `Matern(nu=1.5, lengthscale=0.2)`.
        scale: σ.
        level: the probability that a credible interval holds.
        truth: the function's values at the new points, for standard scores.
        engine: "exact" conditions on all the data, "sparse" on nearest neighbours, and "auto" chooses.
        neighbours: overrides the sparse engine's neighbour count.

    Returns:
        `mean`, `variance`, the interval's `lower` and `upper` ends, `status`, the precision used (`bits`)
        and the `neighbours` (zero for all the data), by point and, where y has it, by series. With `truth`,
        also the `standard_score` |truth − mean|/√variance, where 0/0 is 0, and its `score_status`.
    """
    import xarray as xr

    check_engine(engine, neighbours)
    kernel, sigma = a_kernel("kernel", kernel), positive("scale", scale)
    a_level(level)
    (points, values), new = observations(x, y), matrix("at", at)
    d, rows = points.shape[1], distinct_rows(points, values)
    if new.shape[1] != d:
        raise ValueError(f"at must have shape (m, {d}), like x, not {np.shape(at)}")
    known = None if truth is None else Stored(matrix("truth", truth))
    if known and known.y.shape != (len(new), values.shape[1]):
        raise ValueError(
            f"truth must have a row for each point and a column for each series, not shape {known.y.shape}"
        )
    data = Stored.from_array(np.asarray(y).reshape(values.shape)[rows])
    if max(sigma, abs(values).max(), abs(known.y).max() if known else 0) > _LARGEST:
        raise ValueError(
            f"y, truth and scale must stay below {_LARGEST:g}, or their squares overflow; change units"
        )
    found, used = conditioned(kernel, points[rows], data, new, known, engine, neighbours)

    def by_series(array: np.ndarray, **attributes: Any) -> tuple[Any, ...]:
        return (
            (("point", "series"), array, attributes)
            if np.ndim(y) == 2
            else ("point", array[:, 0], attributes)
        )

    reach = critical_value(level) * sigma * np.sqrt(found.variance)[:, None]
    status = np.where(found.bits > 0, Status.ok, Status.precision_limited).astype(np.int8)
    variables = {
        "mean": by_series(found.mean),
        "variance": ("point", sigma**2 * found.variance),
        "lower": by_series(found.mean - reach),
        "upper": by_series(found.mean + reach),
        "status": ("point", status, flag_attributes()),
        "bits": ("point", found.bits),
        "neighbours": ("point", used),
    }
    if known:
        trust = score_status(found, data.rounding(len(rows)), sigma)
        variables["standard_score"] = by_series(found.scores() / sigma)
        variables["score_status"] = by_series(trust, **flag_attributes())
    return xr.Dataset(variables)
