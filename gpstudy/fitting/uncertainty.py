"""Intervals that allow for the estimated parameters, and for the choices that the data leave in doubt."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from gpstudy.estimators.intervals import interval
from gpstudy.estimators.joint import ROUGH, Joint
from gpstudy.estimators.scoring import Optimum, descend
from gpstudy.estimators.surface import Surface
from gpstudy.fitting.choices import Choice
from gpstudy.model.process import Model


def intervals(joint: Joint, choice: Choice) -> dict[str, tuple[float, float]]:
    """For ν and the noise, each spanning the estimate and the intervals of all the models that are in question."""
    if joint.cruder:
        # Half the neighbours give nearly the same estimate, and so the same profile around it.
        ends = list(_ends(*joint.cruder, centre=joint.model))
    else:
        ends = list(_ends(joint.surface, joint.optimum, settled=True))
    for feature, other in choice.doubts.items():
        ends += _ends(choice.surface, other, sides=(1,) if feature == "noise" else (-1, 1))  # noise raises ν
    found = {}
    for name in {name for name, _ in ends}:
        values = [getattr(joint.model, name), *(end for own, end in ends if own == name)]
        found[f"{name}_interval"] = min(values), max(values)
    return found


def _ends(
    surface: Surface,
    start: Optimum,
    sides: tuple[int, ...] = (-1, 1),
    centre: Model | None = None,
    settled: bool = False,
) -> Iterator[tuple[str, float]]:
    """The ends of one model's intervals, moved to lie around `centre` if that is given.

    Estimated slopes take up part of the process, which makes ν look larger. The restricted likelihood allows for that.
    """
    surface, best = replace(surface, restricted=start.model.basis == "linear"), start
    if surface.restricted or not settled:
        best = descend(surface, start.chart, start.model, ROUGH)
    for name in ("nu", "noise"):
        if name in best.chart.free and best.objective < math.inf:
            shift = getattr(centre or start.model, name) / getattr(start.model, name)
            low, high = best.chart.bounds if name == "nu" else (0.0, math.inf)
            for end in interval(surface, best, name, sides):
                yield name, end if end in (low, high) else min(max(end * shift, low), high)
