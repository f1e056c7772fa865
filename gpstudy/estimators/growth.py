"""The growth exponent: the ν at which the data fit grows exactly like n.

For a function of Sobolev order β the data fit grows like n^(2(ν − β)/d + 1) (Karvonen 2023, Propositions 3.9 and
3.11), so the exponent tends to β. It does so polynomially, where an estimate of ν takes logarithmic time.
"""

from __future__ import annotations

import numpy as np

from gpstudy.numerics.arithmetic import Floats
from gpstudy.numerics.interpolation import Interpolants

_WINDOW = 3
_STEADY_STEPS = 3
_SETTLED = 1e-3  # a step below the error of interpolating in ν
_SLOWEST = 0.7  # ratio of successive steps that still counts as geometric convergence


def fit_per_point(data_fit: Floats, n: np.ndarray, cumulative: bool = True) -> Floats:
    """The logarithm of the data fit per point, by size along the first axis.

    The likelihood's data fit is `cumulative`. Its constant part would hide the growth, so each size counts only
    what its new points add.
    """
    n = np.reshape(n, (-1,) + (1,) * (data_fit.ndim - 1))
    if cumulative:
        data_fit, n = np.diff(data_fit, axis=0, prepend=0), np.diff(n, axis=0, prepend=0)
    return np.log(np.where(data_fit > 0, data_fit, np.nan) / n)


def last_root(nu: Floats, values: Floats) -> Floats:
    """Where values (node, …) last rise through zero, by quadratic interpolation in ν. NaN where they never do.

    The third node is the one above, where there is one: far below the root, a function's smooth part takes over.
    """
    flat = values.reshape(len(nu), values[0].size)
    columns, rising = np.arange(flat.shape[1]), (flat[:-1] <= 0) & (flat[1:] > 0)
    below = len(nu) - 2 - rising[::-1].argmax(axis=0)
    distance = np.where(np.isnan(flat), np.inf, abs(np.arange(len(nu))[:, None] - below - 0.9))
    window = np.argsort(distance, axis=0)[:_WINDOW]
    known = flat[window, columns]
    curves = Interpolants.through(np.where(np.isnan(known), np.nan, nu[window]), known[:, None])
    low, high = nu[below], nu[below + 1]
    for _ in range(30):
        middle = (low + high) / 2
        positive = curves(middle[None])[0, 0] > 0
        low, high = np.where(positive, low, middle), np.where(positive, middle, high)
    return np.where(rising.any(axis=0), (low + high) / 2, np.nan).reshape(values.shape[1:])


def growth_exponents(
    nu: Floats, n: np.ndarray, data_fit: Floats, cumulative: bool = True, span: int = 1
) -> Floats:
    """One exponent for each size from the `span`-th on, against the size `span` before it.

    `data_fit` has shape (size, node, …), at ascending ν that should be within a factor 1.5 of each other.
    NaN marks what is unknown, in it and in the result.
    """
    level = fit_per_point(data_fit, n, cumulative)
    return last_root(nu, np.moveaxis(level[span:] - level[:-span], 1, 0))


def steady_exponent(exponents: Floats) -> tuple[float, float] | None:
    """The last of a sequence of exponents, with a bound on its error from its last steps."""
    steps = np.diff(exponents)[-_STEADY_STEPS:]
    steps = steps[np.flatnonzero(np.isnan(steps)).max(initial=-1) + 1 :]
    if len(steps) < 2 or (len(steps) < 3 and abs(steps).max() > _SETTLED):
        return None
    moving = abs(steps[1:]) > _SETTLED
    ratios = (steps[1:] / np.where(steps[:-1] == 0, _SETTLED, steps[:-1]))[moving]
    if ((ratios < 0) | (ratios > _SLOWEST)).any():
        return float(exponents[-1]), float(abs(steps).sum() + _SETTLED)
    # In the end the error halves with the mesh, and then equals the last step.
    ratio = ratios[-1] if moving[-1] else 0.0
    return float(exponents[-1]), float(abs(steps[-1]) * max(1.5, ratio / (1 - ratio)) + _SETTLED)


def fitted_exponent(
    nu: Floats, n: np.ndarray, level: Floats, wobble: float = 0.0
) -> tuple[float, Floats, float]:
    """Where the least-squares slope of `fit_per_point` (size, node, series) against log n vanishes on average.

    Also returns each series' own exponent, to first order, and the standard error of one such exponent that the
    scatter about the lines implies. A singularity near a point of the design can mimic a straight line for
    several levels, so the scatter is never taken to be below `wobble`.
    """
    t = np.log(n) - np.log(n).mean()
    slope = np.tensordot(t, level, 1) / (t @ t)
    root = float(last_root(nu, slope.mean(axis=1)))
    upper = int(np.clip(np.searchsorted(nu, root), 1, len(nu) - 1))
    width = nu[upper] - nu[upper - 1]
    weights, pair = np.array([nu[upper] - root, root - nu[upper - 1]]) / width, slice(upper - 1, upper + 1)
    steepness = (slope[upper] - slope[upper - 1]).mean() / width
    shifts = weights @ slope[pair] / steepness
    scatter = ((level - level.mean(axis=0) - np.multiply.outer(t, slope)) ** 2).sum(axis=0)
    spread = np.maximum(np.sqrt(weights @ scatter[pair].mean(axis=1) / max(len(n) - 2, 1)), wobble)
    return root, root + shifts.mean() - shifts, float(spread / np.sqrt(t @ t) / steepness)
