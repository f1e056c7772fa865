"""The Sobolev order: the ν at which the data fit grows like n from one nested level to the next."""

from __future__ import annotations

import math

import numpy as np

from gpstudy.estimators.growth import fit_per_point, growth_exponents
from gpstudy.fitting.problem import FEWEST_NESTED, Problem
from gpstudy.fitting.surface import Point
from gpstudy.numerics.arithmetic import Floats

_TOO_FEW = "too few points to compare three levels of detail"
_RATIO = 1.3  # between the values of ν tried
_RANGE = 0.08, 8.0
_FEWEST_NEW = 8  # points that a level must add to count
_ROUNDING_SHARE = 0.2  # up to which the expected part of rounding can be subtracted from a data fit
_COMPARED = 2  # exponents, from the finest levels


def _levels(problem: Problem) -> list[int]:
    sample = problem.surface.sample
    n, d = sample.x.shape
    if sample.grid:
        sizes = [level.size for level in sample.grid.levels()]
    else:
        sizes = sorted({n >> (k * min(d, 2)) for k in range(n.bit_length())} - {0})
    # The first size only starts the increments.
    return [
        size
        for size, following in zip(sizes, [*sizes[1:], math.inf], strict=True)
        if following - size >= _FEWEST_NEW
    ]


def _data_fits(problem: Problem, best: Point, sizes: list[int]) -> dict[float, Floats]:
    """By ν, over a range that brackets the exponents. NaN where rounding drives a level."""
    fits: dict[float, Floats] = {}

    def growth(nu: float) -> Floats:
        if nu not in fits:
            data_fit, gain = problem.surface.data_fits(nu, best, sizes)
            rounding = gain * problem.noise
            fits[nu] = np.where(rounding <= _ROUNDING_SHARE * data_fit, data_fit - rounding, np.nan)
        steps = np.diff(fit_per_point(fits[nu], np.array(sizes))[1:])
        return steps[np.isfinite(steps)][-_COMPARED:]

    low = high = min(max(best.nu, _RANGE[0]), _RANGE[1])
    while low > max(_RANGE[0], best.nu / 4) and (len(growth(low)) < 2 or (growth(low) > 0).any()):
        low /= _RATIO
    while high < _RANGE[1] and (growth(high) <= 0).any():
        high *= _RATIO
    for nu in (low, high, low / _RATIO):
        growth(nu)
    return dict(sorted(fits.items()))


def sobolev_order(problem: Problem, best: Point) -> tuple[float | None, tuple[float, float] | None, str]:
    """The order and its interval, or why there is none.

    The interval allows for the drift from the level before, and for two standard errors as they would
    be for a Gaussian process.
    """
    n, d = problem.surface.sample.x.shape
    sizes = _levels(problem)
    if n < FEWEST_NESTED or len(sizes) < 4:
        return None, None, _TOO_FEW
    fits = _data_fits(problem, best, sizes)
    exponents = growth_exponents(np.array(list(fits)), np.array(sizes), np.column_stack(list(fits.values())))
    found = np.flatnonzero(np.isfinite(exponents[1:]))[-_COMPARED:] + 1
    last = int(found[-1]) if len(found) else 0
    # Finer levels may be passed over for rounding, but not for growing at another rate.
    finer = np.column_stack(list(fits.values()))[last + 2 :]
    if len(found) == 1 and last == len(exponents) - 1:
        return None, None, _TOO_FEW
    if len(found) < 2 or np.isfinite(finer).all(axis=1).any():
        if not np.isfinite(list(fits.values())).all():
            return None, None, "too few levels of detail stand clear of the rounding of the values"
        return None, None, f"the data fit grows like n for no ν from {min(fits):.2g} to {max(fits):.2g}"
    new = np.diff(sizes)[last - 1 : last + 1]
    error = math.sqrt((2 / new).sum()) * d / (2 * math.log(sizes[last + 1] / sizes[last]))
    order = float(exponents[last])
    reach = math.hypot(2 * error, np.ptp(exponents[found]))
    return order, (max(order - reach, 0.0), order + reach), ""
