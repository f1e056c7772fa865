"""The Sobolev order: the ν at which the data fit grows like n from one nested level to the next."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.holes import Perforated
from gpstudy.estimators.growth import fit_per_point, growth_exponents
from gpstudy.estimators.joint import Joint
from gpstudy.estimators.surface import Surface
from gpstudy.model.designs import farthest_first
from gpstudy.numerics.arithmetic import Floats

FEWEST_NESTED = 200  # points
_TOO_FEW = "too few points to compare three levels of detail"
_RATIO = 1.3  # between the values of ν tried
_RANGE = 0.08, 8.0
_FEWEST_NEW = 8  # points that a level must add to count
_FEWEST_SIZES = 5  # which give two exponents
_ROUNDING_SHARE = 0.2  # up to which the expected part of rounding can be subtracted from a data fit
_COMPARED = 2  # exponents, from the finest levels


def _counted(sizes: list[int]) -> list[int]:
    """The first size only starts the increments."""
    following = [*sizes[1:], math.inf]
    return [size for size, after in zip(sizes, following, strict=True) if after - size >= _FEWEST_NEW]


def _nested(joint: Joint) -> tuple[Surface, list[int]]:
    """The points from coarse to fine, and their levels: a grid's own if it has enough, or else ever more points."""
    surface, (n, d) = joint.cruder[0] if joint.cruder else joint.surface, joint.surface.data.x.shape
    sample, method = surface.sample, surface.method
    if isinstance(sample, Perforated):
        return surface, _counted(sample.level_sizes())
    if method.on_grid and sample.grid:
        sizes = _counted([level.size for level in sample.grid.levels()])
        if len(sizes) >= _FEWEST_SIZES:
            return surface, sizes
    if sample.grid or not method.neighbours:
        order = farthest_first(sample.x, sample.x[:0], n)
        data = type(sample.data)(sample.data.y[order], sample.data.noise)  # type: ignore[attr-defined, call-arg]
        method = Method(False, min(method.neighbours, 30))
        surface = replace(surface, sample=Sample(sample.x[order], data), method=method)
    halvings = [
        _counted(sorted({n >> (k * step) for k in range(n.bit_length())} - {0})) for step in (min(d, 2), 1)
    ]
    return surface, halvings[len(halvings[0]) < _FEWEST_SIZES]


def _data_fits(joint: Joint, surface: Surface, sizes: list[int]) -> dict[float, Floats]:
    """By ν, over a range that brackets the exponents. NaN where rounding drives a level."""
    model, mean, fits = joint.model, joint.optimum.value.mean, {}
    assert mean is not None
    residual = np.append(1, -mean.coefficients / surface.y_unit)

    def growth(nu: float) -> Floats:
        if nu not in fits:
            fits[nu], kernel = np.full(len(sizes), np.nan), surface.kernel(replace(model, nu=nu, noise=0.0))
            for k, w in enumerate(surface.sample.whiten(surface.method, kernel, sizes, False)):
                assert w.innovations is not None
                data_fit = sum_of_squares(w.innovations[:, : len(residual)] @ residual[:, None])[0]
                if (rounding := w.noise_gain * surface.rounding[0]) <= _ROUNDING_SHARE * data_fit:
                    fits[nu][k] = data_fit - rounding
        steps = np.diff(fit_per_point(fits[nu], np.array(sizes))[1:])
        return steps[np.isfinite(steps)][-_COMPARED:]

    low = high = min(max(model.nu, _RANGE[0]), _RANGE[1])
    while low > max(_RANGE[0], model.nu / 4) and (len(growth(low)) < 2 or (growth(low) > 0).any()):
        low /= _RATIO
    while high < _RANGE[1] and (growth(high) <= 0).any():
        high *= _RATIO
    for nu in (low, high, low / _RATIO):
        growth(nu)
    return dict(sorted(fits.items()))


def sobolev_order(joint: Joint) -> tuple[float | None, tuple[float, float] | None, str]:
    """The order and its interval, or why there is none.

    The interval allows for the drift from the level before, and for two standard errors as they would
    be for a Gaussian process.
    """
    n, d = joint.surface.data.x.shape
    if n < FEWEST_NESTED:
        return None, None, _TOO_FEW
    if joint.model.noise > 2 * math.sqrt(joint.surface.rounding[0]) * joint.surface.y_unit:
        return None, None, "noise hides the finest levels of detail"
    surface, sizes = _nested(joint)
    fits = _data_fits(joint, surface, sizes)
    exponents = growth_exponents(np.array(list(fits)), np.array(sizes), np.column_stack(list(fits.values())))
    found = np.flatnonzero(np.isfinite(exponents[1:]))[-_COMPARED:] + 1
    last = int(found[-1]) if len(found) else 0
    # Finer levels may be passed over for rounding, but not for growing at another rate.
    finer = np.column_stack(list(fits.values()))[last + 2 :]
    if len(found) < 2 or np.isfinite(finer).all(axis=1).any():
        if not np.isfinite(list(fits.values())).all():
            return None, None, "too few levels of detail stand clear of the rounding of the values"
        return None, None, f"the data fit grows like n for no ν from {min(fits):.2g} to {max(fits):.2g}"
    new = np.diff(sizes)[last - 1 : last + 1]
    error = math.sqrt((2 / new).sum()) * d / (2 * math.log(sizes[last + 1] / sizes[last]))
    order = float(exponents[last])
    reach = math.hypot(2 * error, np.ptp(exponents[found]))
    return order, (max(order - reach, 0.0), order + reach), ""
