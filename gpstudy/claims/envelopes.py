"""The one reading of a limit: the lower and the upper envelope of a sequence's tail, each extrapolated.

An estimate of ν misses its limit by a multiple of 1/t, where t = log₂(λ/h) counts the levels. So t ν̂ lies along a
line whose slope is the limit. A rate is such a slope too, of a logarithm against t = log n. Two lines are laid
against the points of the last two octaves of t, one from below and one from above, so that each touches both
octaves. Their slopes are the lim inf and the lim sup. Nothing here knows the truth or the predicted value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.claims.base import Measurement, Relation
from gpstudy.numerics.arithmetic import Floats

FIRST_LEVEL = 5  # with fewer points along an axis, the smooth part of a function hides its singularities
DECISIVE_LEVEL = 4 * FIRST_LEVEL  # from which the tail spans two octaves, and may count against a claim
GO_DEEPER = (
    "raise max_level, and declare any_precision for a truth of your own"  # the remedy for a wide interval
)
_FEWEST_POINTS = 6
_AHEAD, _BEHIND = 1.3, 0.25  # how many drifts the interval reaches in their direction, and against it


@dataclass(frozen=True)
class Envelopes:
    lim_inf: Measurement
    lim_sup: Measurement


def worst_member(members: Sequence[Envelopes], relation: Relation) -> Measurement:
    """The least lim inf for a lower bound, and the largest lim sup for an upper one. A limit spans the two."""
    lower, upper = (
        np.array([[m.interval()[0], m.estimate, m.interval()[1]] for m in envelopes])
        for envelopes in ([m.lim_inf for m in members], [m.lim_sup for m in members])
    )
    least, most = lower.min(axis=0), upper.max(axis=0)
    both = min(least[0], upper[:, 0].min()), (least[1] + most[1]) / 2, max(most[2], lower[:, 2].max())
    low, estimate, high = map(float, {">=": least, "<=": most, "=": both}[relation])
    return Measurement(estimate, estimate - low, high - estimate)


def _drift(t: Floats, y: Floats) -> float:
    """How far the tail's slope may still move, with its sign.

    Slopes close in at least like 1/t, even under a logarithmic factor. So what is left is at most the change in the
    least-squares slope since t was half as large. Points that span less than three octaves take a shorter step back.
    """
    t, y = t[t > t[-1] / 8], y[t > t[-1] / 8]
    step = (t[-1] / t[0]) ** (1 / 3)
    earlier, later = t <= max(t[-1] / step, t[2]), t >= min(t[0] * step, t[-3])
    before, now = (np.polyfit(t[part], y[part], 1)[0] for part in (earlier, later))
    return float(now - before) / (step - 1)


def envelope_slopes(t: Floats, y: Floats, errors: Floats, doubt_in_t: float = 0.0) -> Envelopes | None:
    """The lim inf and lim sup of y/t, for positive, rising t. None if there are too few points.

    `errors` are the numerical errors of y, and `doubt_in_t` is how far the origin of t may be misplaced. Points
    that span less than two octaves are split at their geometric middle.
    """
    tail = t > t.max(initial=0) / 4
    if tail.sum() < _FEWEST_POINTS:
        return None
    drift = _drift(t, y)
    t, y, errors = t[tail], y[tail], errors[tail]
    split = int(np.clip(np.searchsorted(t, math.sqrt(t[0] * t[-1])), 2, len(t) - 2))
    earlier, later = slice(split), slice(split, None)
    chords = (y[later] - y[earlier, None]) / (t[later] - t[earlier, None])
    lower, upper = float(chords.max(axis=0).min()), float(chords.min(axis=0).max())

    # A slope is uncertain by the unevenness and the error of y, over the distance between the two octaves.
    unevenness = np.quantile(abs(np.diff(np.diff(y) / np.diff(t)) * np.diff(t)[1:]), 0.9)
    scatter = (unevenness / 4 + 2 * errors.mean()) / ((t[-1] - t[0]) / 2)

    def measured(slope: float) -> Measurement:
        # The origin of t itself moves with y/t, and so is less sure where that is still far from its limit.
        distance = abs(y / t - slope).max()
        misplaced = distance * (1 + distance) * doubt_in_t / t[split]
        ahead, behind = (math.hypot(share * drift, scatter) + float(misplaced) for share in (_AHEAD, _BEHIND))
        return Measurement(slope, behind, ahead) if drift > 0 else Measurement(slope, ahead, behind)

    return Envelopes(measured(lower), measured(upper))
