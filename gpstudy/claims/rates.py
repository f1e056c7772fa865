"""Rates on the sizes that are visited: the limit of the slopes between successive sizes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.claims.base import Measurement
from gpstudy.estimators.inputs import matrix
from gpstudy.numerics.arithmetic import Floats

FEWEST_SIZES = 4
_FLOOR = 0.005  # of a half-width, for the engines' own error
_SLOWEST = 0.9  # the largest ratio of successive changes that is extrapolated
_AHEAD = 1.25  # under a factor log n, the geometric continuation finds a little less than half of the rest


def limit(terms: Floats) -> Measurement:
    """Where three or more terms are heading, judged by the last four.

    If they move one way, their changes are continued geometrically (Aitken). The half-width is what the
    slower of the two ratios would add, or the last change if that is more. If they waver, it is their
    range.
    """
    terms = terms[-4:]
    changes = np.diff(terms)
    if not ((changes > 0).all() or (changes < 0).all()):
        calming = (np.diff(abs(changes)) < 0).all()
        half = float(np.ptp(terms[-3:] if calming else terms)) + _FLOOR
        return Measurement(float(terms[-2:].mean()), half, half)
    ratios = changes[1:] / changes[:-1]
    slowest, steady = min(ratios.max(), _SLOWEST), ratios[-1] < _SLOWEST
    rest = changes[-1] * ratios[-1] / (1 - ratios[-1]) if steady else 0.0
    # A last change that is small by chance must not narrow the interval.
    behind = max(abs(changes[-1]), abs(changes[-2]) * slowest) * max(1, slowest / (1 - slowest))
    ahead = behind * (_AHEAD if steady else 1 + _AHEAD)
    below, above = (behind, ahead) if changes[-1] > 0 else (ahead, behind)
    return Measurement(float(terms[-1] + rest), float(below + _FLOOR), float(above + _FLOOR))


def slope(t: Floats, values: Floats) -> Measurement:
    """The limit of Δvalues/Δt, for values (size, replicate). Replicates are averaged first."""
    slopes = np.diff(values, axis=0) / np.diff(t)[:, None]
    found, count = limit(slopes.mean(axis=1)), values.shape[1]
    if count == 1:
        return found
    return replace(found, standard_error=float(slopes[-1].std(ddof=1) / count**0.5), freedom=count - 1)


def estimate_rate(n: ArrayLike, values: ArrayLike) -> Measurement:
    """The exponent r in values ≈ C n^r, as `.estimate` and `.interval()`.

    `values` has shape (size,) or (size, replicate), at four or more sizes that grow by a steady factor. The
    interval covers the drift of the slopes with n, and the Monte Carlo error.
    """
    sizes, table = matrix("n", n).ravel(), matrix("values", values)
    if len(sizes) != len(table) or len(sizes) < FEWEST_SIZES:
        raise ValueError(f"n and values need the same length, of at least {FEWEST_SIZES}")
    if sizes[0] <= 0 or (np.diff(sizes) <= 0).any() or (table <= 0).any():
        raise ValueError("n must be positive and rising, and values must be positive")
    return slope(np.log(sizes), np.log(table))


def increment_rate(n: Floats, sums: Floats) -> Measurement | None:
    """The rate of what each size adds to a running sum. The sum is bounded if that is negative."""
    added = np.diff(sums, axis=0)[-5:]
    return (
        estimate_rate(n[-len(added) :], added) if len(added) >= FEWEST_SIZES and (added > 0).all() else None
    )


def rate_of_sum(rate_of_increments: Measurement) -> Measurement:
    """A running sum grows as its increments do, and is bounded if they decay.

    Read from the sum itself, the rate would be hidden for long by the constant part.
    """
    found = rate_of_increments
    low, estimate, high = (max(found.estimate + step, 0.0) for step in (-found.below, 0, found.above))
    return replace(found, estimate=estimate, below=estimate - low, above=high - estimate)
