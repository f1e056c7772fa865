"""Profile-likelihood intervals, with every other free parameter at its best."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from gpstudy.estimators.scoring import Optimum, descend, inverse
from gpstudy.estimators.surface import Surface
from gpstudy.numerics.arithmetic import Floats

CRITICAL = 3.841459  # the 95% point of χ² on one degree of freedom
# Within this shift of the logarithm, the best values of the other parameters are taken to move in a straight line.
_NARROW = 0.06
_LONGEST_STEP = 0.7
_MOST_STEPS = 14


class Profile:
    """The rise of the objective above its minimum, by the shift of the logarithm of ν or of the noise."""

    def __init__(self, surface: Surface, best: Optimum, name: Literal["nu", "noise"]) -> None:
        self.surface, self.best, self.name = surface, best, name
        chart, covariance = best.chart, 2 * inverse(best.curvature)
        self.centre = chart.vector(best.model)
        slope, variance = np.eye(len(self.centre))[0], 0.0
        if name == "noise":
            # The noise is σ times the root of the nugget. A profiled σ moves with the others, and on its own.
            slope = np.equal(chart.names, "nugget") / 2 + best.scale_slopes
            variance = chart.profiled / (2 * surface.n)
        variance += slope @ covariance @ slope
        self.standard_error, self.direction = math.sqrt(variance), covariance @ slope / variance
        self.found: dict[float, Floats] = {0.0: self.centre}

    def _start(self, shift: float) -> Floats:
        """Guess the parameters at this shift, by a linear step of at most one stride from the nearest solved shift."""
        near, *others = sorted(self.found, key=lambda known: abs(known - shift))
        direction = (
            (self.found[others[0]] - self.found[near]) / (others[0] - near) if others else self.direction
        )
        low, high, strides = self.best.chart.box
        return np.clip(self.found[near] + np.clip(direction * (shift - near), -strides, strides), low, high)

    def __call__(self, shift: float) -> float:
        best, start = self.best, self.best.chart.model(self._start(shift))
        wanted = getattr(best.model, self.name) * math.exp(shift)
        if self.name == "nu":
            start = replace(start, nu=wanted)
        else:
            scale = start.scale * wanted / start.noise if best.chart.profiled else start.scale
            start = replace(start, noise=wanted, scale=scale)
        chart = best.chart.holding(start, self.name)
        if max(abs(shift), 2 * self.standard_error) < _NARROW:
            return chart.at(self.surface, start).objective - best.objective
        # With many points, one step of scoring leaves next to nothing of the gain that it promised.
        there = descend(self.surface, chart, start, min(max(self.surface.n / 4000, 0.03), 1.0))
        if there.objective < math.inf:
            self.found[shift] = best.chart.vector(there.model)
        return there.objective - best.objective


def interval(
    surface: Surface, best: Optimum, name: Literal["nu", "noise"], sides: tuple[int, ...] = (-1, 1)
) -> list[float]:
    """The ends of the values around the estimate that a likelihood-ratio test at 5% accepts, within the bounds on ν.

    `sides` has −1 for the lower end and 1 for the upper.
    """
    estimate, profile = getattr(best.model, name), Profile(surface, best, name)
    # Noise that could be a thousand times smaller could as well be 0.
    bounds = best.chart.bounds if name == "nu" else (estimate / 1e3, estimate * 1e3)
    ends = []
    for side in sides:
        bound = bounds[side > 0]
        reach, guess = abs(math.log(bound / estimate)), math.sqrt(CRITICAL) * profile.standard_error
        end = _crossing(lambda distance: profile(side * distance), guess, reach)  # noqa: B023
        ends.append(estimate * math.exp(side * end) if end < reach else bound * (name == "nu" or side > 0))
    return ends


def curve(surface: Surface, best: Optimum) -> dict[float, float]:
    """The rise of the objective by ν, out to where it is several times the critical one."""
    nu, rises = best.model.nu, {best.model.nu: 0.0}
    if "nu" in best.chart.free:
        profile = Profile(surface, best, "nu")
        for side, bound in zip((-1, 1), best.chart.bounds, strict=True):
            reach = min(abs(math.log(bound / nu)), 4 * profile.standard_error)
            for shift in side * np.linspace(0, reach, 7)[1 : 7 if reach else 1]:
                rises[nu * math.exp(shift)] = profile(shift)
    return {nu: rise for nu, rise in sorted(rises.items()) if rise < math.inf}


def _crossing(rise: Callable[[float], float], guess: float, reach: float) -> float:
    """Find the distance, at most `reach`, at which the objective has risen by `CRITICAL`.

    The secant rule is applied to the square root of the rise, which is nearly linear in the distance.
    """
    target, roots = math.sqrt(CRITICAL), {0.0: 0.0}
    distance = min(guess, _LONGEST_STEP, reach)
    for _ in range(_MOST_STEPS):
        if distance in roots:
            break
        latest, roots[distance] = distance, math.sqrt(max(rise(distance), 0))
        inner = max(known for known, root in roots.items() if root <= target)
        outer = min((known for known in roots if known > inner), default=math.inf)
        a, b = sorted(roots, key=lambda known: abs(roots[known] - target))[:2]
        distance = a + (b - a) * (target - roots[a]) / (roots[b] - roots[a] or math.nan)
        if not inner <= distance <= outer:
            distance = (inner + outer) / 2
        distance = min(distance, inner + max(inner, _LONGEST_STEP), reach)
        # The secant's error goes with the product of the distances to its two points.
        if abs(distance - latest) < 0.02 and abs((distance - a) * (distance - b)) < 1e-3:
            break
    return distance
