"""Fisher scoring within bounds and a trust region.

Both objectives are Σ z² + 2 Σ log s, for standard scores z = (y − μ)/s. Their expected second derivative is
2 Σ μ′μ′ᵀ/s² + 4 Σ s′s′ᵀ/s², which needs first derivatives only. So one more whitening for each parameter gives
the gradient and the curvature, on every engine and in every precision.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.chart import Chart
from gpstudy.estimators.surface import Surface, Value
from gpstudy.model.process import Model
from gpstudy.numerics.arithmetic import Floats

_MOST_STEPS = 100
_SHORTEST_STEP = 1e-4  # in strides
_LONGEST_STEP = 2.0
_SLIGHT_NOISE = 0.1  # the share of the data fit that it explains
_MEMORY = 3  # steps from which the curvature is corrected
_OPTIMISM = 4.0  # how many times the predicted gain a descent is trusted to fall short of


@dataclass(frozen=True)
class Optimum:
    chart: Chart
    value: Value
    curvature: Floats  # of the objective in the chart's coordinates, which for ML is twice the information
    scale_slopes: Floats  # of log σ along the chart's axes
    settled: bool = True  # False where the precision ladder, or the number of steps, ended the descent

    @property
    def model(self) -> Model:
        return self.value.model

    @property
    def objective(self) -> float:
        return self.value.objective


def descend(
    surface: Surface, chart: Chart, start: Model, tolerance: float, goal: float = math.inf
) -> Optimum:
    """The local minimum below `start`, to within `tolerance` in the objective.

    The descent is given up once it clearly will not get below `goal`.
    """

    def at(vector: Floats) -> Value:
        return chart.at(surface, chart.model(vector))

    vector, strides = chart.vector(start), chart.box[2]
    here = at(vector)
    curvature, radius, blocked = np.eye(len(vector)), 1.0, False
    scale_slopes = np.zeros(len(vector))
    visited: list[tuple[Floats, Floats]] = []
    for _ in range(_MOST_STEPS):
        if not len(vector) or here.objective == math.inf:
            return Optimum(chart, here, curvature, scale_slopes, here.objective < math.inf)
        slopes = _derivatives(surface, chart, vector, here)
        if slopes is None:
            break
        gradient, expected, scale_slopes = slopes
        visited.append((vector, gradient))
        curvature = _corrected(expected, visited[-_MEMORY - 1 :], strides)
        # Slight noise changes the objective in proportion to its variance, and not to the logarithm.
        linear = np.equal(chart.names, "nugget") & (here.model.nugget * here.noise_gain < _SLIGHT_NOISE)
        if goal < math.inf:
            _, hope = _proposal(chart, vector, gradient, expected, _LONGEST_STEP, linear)
            if here.objective - _OPTIMISM * hope > goal:
                return Optimum(chart, here, curvature, scale_slopes)
        while True:
            moved, gain = _proposal(chart, vector, gradient, curvature, radius, linear)
            there, length = at(moved), abs((moved - vector) / strides).max()
            fall, blocked = here.objective - there.objective, blocked or there.objective == math.inf
            if fall > 0:
                vector, here = moved, there
            if gain < tolerance * (1 if fall > 0 else 0.01) or length < _SHORTEST_STEP:
                return Optimum(chart, here, curvature, scale_slopes, not blocked or length < 0.99 * radius)
            if fall < gain / 4:
                radius = length / 3
            elif fall > gain / 2:
                radius = min(max(radius, 2 * length), _LONGEST_STEP)
            if fall > 0:
                break
    return Optimum(chart, here, curvature, scale_slopes, False)


def _proposal(
    chart: Chart, vector: Floats, gradient: Floats, curvature: Floats, radius: float, linear: np.ndarray
) -> tuple[Floats, float]:
    """The next point, and the gain that it promises. On `linear` axes, a step is a relative change."""
    low, high, strides = chart.box
    ends = np.array([np.maximum(low, vector - radius * strides), np.minimum(high, vector + radius * strides)])
    down, up = np.where(linear, np.expm1(ends - vector), ends - vector)
    step, gain = _best_step(gradient, curvature, down, up)
    moved = vector + np.log1p(step, out=step.copy(), where=linear)
    return np.select([step <= down, step >= up], list(ends), moved), gain


def _derivatives(surface: Surface, chart: Chart, vector: Floats, here: Value) -> tuple[Floats, ...] | None:
    """The gradient, the expected curvature and the slopes of log σ. None beyond the precision ladder."""
    # The step balances its own error against that of the arithmetic, and of the rounded coordinates.
    error = max(2.0**-here.bits * here.noise_gain, 2.0**-53 * math.sqrt(here.noise_gain))
    size = min(max(10 * math.sqrt(error), 1e-5), 1e-2)
    steps = np.where(vector + size > chart.box[1], -size, size)
    (gradient, scales), (shifts, spreads) = np.empty((2, len(vector))), np.empty((2, len(vector), surface.n))
    for k, step in enumerate(steps):
        near = chart.at(surface, chart.model(vector + step * (np.arange(len(vector)) == k)))
        if near.objective == math.inf:
            return None
        gradient[k], spreads[k] = near.objective - here.objective, near.log_deviations - here.log_deviations
        shifts[k] = near.scores * np.exp(spreads[k]) - here.scores
        scales[k] = math.log(near.model.scale / here.model.scale)
    if chart.profiled:
        spreads -= spreads.mean(axis=1, keepdims=True)
    curvature = (2 * shifts @ shifts.T + 4 * spreads @ spreads.T) / steps / steps[:, None]
    return gradient / steps - steps / 2 * curvature.diagonal(), curvature, scales / steps


def _corrected(expected: Floats, visited: list[tuple[Floats, Floats]], strides: Floats) -> Floats:
    """BFGS updates from the latest short steps. They speed the end up where the data do not follow the model."""
    curvature, latest = expected, visited[-1][0]
    for (a, slope_a), (b, slope_b) in itertools.pairwise(visited):
        step, change = b - a, slope_b - slope_a
        predicted = curvature @ step
        if abs((a - latest) / strides).max() < 0.5 and step @ change > 0.1 * (step @ predicted) > 0:
            curvature = curvature + np.outer(change, change) / (step @ change)
            curvature = curvature - np.outer(predicted, predicted) / (step @ predicted)
    return curvature


def inverse(curvature: Floats) -> Floats:
    """A direction in which the objective is flat gets a huge variance, in place of an infinite one."""
    sizes = np.sqrt(abs(curvature.diagonal())) + 1e-9
    return (
        np.linalg.inv(curvature / sizes / sizes[:, None] + 1e-10 * np.eye(len(sizes)))
        / sizes
        / sizes[:, None]
    )


def _best_step(gradient: Floats, curvature: Floats, low: Floats, high: Floats) -> tuple[Floats, float]:
    """The minimum of the quadratic within a box around zero, by an active-set method, and its depth."""
    step, held = np.zeros(len(gradient)), np.zeros(len(gradient), bool)
    for _ in range(5 * len(gradient)):
        move = np.zeros(len(step))
        move[~held] = -inverse(curvature[~held][:, ~held]) @ (gradient + curvature @ step)[~held]
        wall = np.where(move > 0, high, low)
        room = np.divide(wall - step, move, out=np.full(len(step), np.inf), where=move != 0)
        first = room.argmin()
        step = step + min(room[first], 1.0) * move
        if room[first] < 1:
            step[first], held[first] = wall[first], True
            continue
        inwards = held * (gradient + curvature @ step) * np.where(step >= high, 1, -1)
        if inwards.max() <= 0:
            break
        held[inwards.argmax()] = False
    return step, float(-gradient @ step - step @ curvature @ step / 2)
