"""The growth exponent: the ν at which the data fit grows exactly like n.

For a function of Sobolev order β the data fit grows like n^(2(ν − β)/d + 1) (Karvonen 2023, Propositions 3.9 and
3.11), so the exponent tends to β. Its error falls like a power of n, and that of an estimate of ν only like 1/log n.
"""

from __future__ import annotations

import numpy as np

from gpstudy.numerics.arithmetic import Floats
from gpstudy.numerics.interpolation import Interpolants

_WINDOW = 3


def fit_per_point(data_fit: Floats, n: np.ndarray) -> Floats:
    """The logarithm of the data fit per point, by size along the first axis.

    Its constant part would hide the growth, so each size counts only what its new points add.
    """
    n = np.reshape(n, (-1,) + (1,) * (data_fit.ndim - 1))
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


def growth_exponents(nu: Floats, n: np.ndarray, data_fit: Floats) -> Floats:
    """One exponent for each size but the first, against the size before it.

    `data_fit` has shape (size, node, …), at ascending ν that should be within a factor 1.5 of each other.
    NaN marks what is unknown, in it and in the result.
    """
    level = fit_per_point(data_fit, n)
    return last_root(nu, np.moveaxis(np.diff(level, axis=0), 1, 0))
