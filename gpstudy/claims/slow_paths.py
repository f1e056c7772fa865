"""The limit of estimates on Matérn paths that close in slowly, as they do if the model's σ or λ is wrong.

Their mean misses its limit by c/(level − origin), or by a power of n where the estimator can make up for the wrong
model. Every curve of those two shapes that fits the mean within its Monte Carlo error gives a limit, and the interval
holds them all. Nothing here knows the predicted value.
"""

import math

import numpy as np
import scipy

from gpstudy.claims.base import FAMILY_WISE_ERROR, Measurement
from gpstudy.claims.trajectories import Trajectories
from gpstudy.numerics.arithmetic import Floats

_FEWEST_SIZES, _FEWEST_POINTS = 4, 30
_EARLIEST_ORIGIN = 3.0  # levels before the coarser of the domain and the lengthscale
_POWERS = np.linspace(0.5, 4, 100)  # of the spacing
# Neither shape is exact. They may be off by this share of what they extrapolate, and by this many further steps.
_SHARE, _STEPS = 0.2, 2.0


def _later_sizes(t: Trajectories) -> np.ndarray:
    """The later half of the levels, and at least four, back to the last one at which an estimate is not `ok`."""
    unbroken = np.logical_and.accumulate(t.ok[::-1, t.unit].all(axis=1))[::-1]
    later = t.levels >= min(t.levels[-1] / 2, t.levels[-1] - 3)
    return unbroken & later & (t.n >= _FEWEST_POINTS) & (t.levels + math.log2(t.lengthscale) > 0)


def _shapes(levels: Floats, lengthscale: float) -> Floats:
    """Each column is one way to close in, up to its factor c."""
    since_first = levels[:, None] - levels[0]
    farthest = levels[0] + max(math.log2(lengthscale), 0) + _EARLIEST_ORIGIN
    return np.hstack([1 / (since_first + np.geomspace(0.25, farthest, 200)), 2 ** -(since_first * _POWERS)])


def _steps(n: Floats, values: Floats) -> Floats:
    """From each size to the next, and from the last to zero, scaled to one variance.

    The designs are nested and the variance falls like 1/n, so the steps of an estimate are nearly independent.
    """
    return np.diff(values, axis=0, append=0) / np.sqrt(-np.diff(1 / n, append=0))[:, None]


def _allowed_misfit(steps: Floats, best_shape: Floats, least_misfit: float) -> float:
    """By how much a curve's sum of squares may exceed the least one.

    The variance comes from the paths, each with a factor c of its own. If no curve fits that well, the best one's
    misfit takes its place.
    """
    sizes, paths = steps.shape
    apart = steps - steps.mean(axis=1, keepdims=True)
    apart -= np.outer(best_shape, best_shape @ apart) / (best_shape @ best_shape)
    of_curve, of_paths = sizes - 3, (sizes - 1) * (paths - 1)  # degrees of freedom
    pooled = ((apart**2).sum() / paths + least_misfit) / (of_curve + of_paths)
    return max(
        scipy.special.stdtrit(of_curve + of_paths, FAMILY_WISE_ERROR / 2) ** 2 * pooled,
        scipy.special.stdtrit(of_curve, 0.025) ** 2 * least_misfit / of_curve,
    )


def extrapolated_mean(t: Trajectories) -> Measurement | None:
    """None if too few sizes are in the asymptotic range."""
    used = _later_sizes(t)
    if used.sum() < _FEWEST_SIZES:
        return None
    n, levels, nu = t.n[used].astype(float), t.levels[used], t.nu[used, t.unit]
    shapes, mean = _shapes(levels, t.lengthscale), nu.mean(axis=1)

    # The steps between the sizes decide each shape's factor, and the last mean then gives its limit.
    steps, shape_steps = _steps(n, nu), _steps(n, shapes)
    y, x = steps[:-1].mean(axis=1), shape_steps[:-1]
    factors = y @ x / (x**2).sum(axis=0)
    misfits = ((y[:, None] - factors * x) ** 2).sum(axis=0)
    limits, variances = mean[-1] - factors * shapes[-1], 1 / n[-1] + shapes[-1] ** 2 / (x**2).sum(axis=0)

    best = int(misfits.argmin())
    room = _allowed_misfit(steps, shape_steps[:, best], misfits[best]) - (misfits - misfits[best])
    fits = room >= 0
    last_step = abs(mean[-1] - mean[-2]) / (levels[-1] - levels[-2])
    reach = np.sqrt(room[fits] * variances[fits]) + _SHARE * abs(limits[fits] - mean[-1])
    reach += _STEPS * last_step + t.error[-1, t.unit].mean()
    low, limit, high = (limits[fits] - reach).min(), limits[best], (limits[fits] + reach).max()
    return Measurement(float(limit), float(limit - low), float(high - limit))
