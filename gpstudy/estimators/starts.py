"""Where a descent starts: a coarse scan, and for many points a pilot sample on which to make it."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

import numpy as np

from gpstudy.estimators.chart import Chart
from gpstudy.estimators.observed import Observed, Sequenced
from gpstudy.estimators.surface import Surface, Value
from gpstudy.model.process import Model

PILOT = 2000  # points
_PATCHES = 12
_FEW = 100  # points, whose objective may well have several minima
_LADDER_STEP = 1.2  # in log λ
_RIVAL = 20.0  # how far above the least a local minimum of the scan may lie, and still be followed


def pilot(data: Observed, model: Model) -> Observed:
    """A third of it is spread out, to see the long lengths, and the rest lies in patches, to see the short ones."""
    if len(data.y) <= 1.5 * PILOT or isinstance(data, Sequenced):
        return data
    order = np.lexsort((data.y, *data.x.T))  # so that the order of the rows does not matter
    points = data.domain.embed(data.x[order]) @ model.metric(data.domain)
    parts, size = [np.random.default_rng(0).choice(len(order), PILOT // 3, replace=False)], PILOT // 18
    for centre in points[parts[0][:_PATCHES]]:
        parts.append(np.argpartition(((points - centre) ** 2).sum(axis=1), size)[:size])
    return data[order[np.unique(np.concatenate(parts))]]


def lengthscales(surface: Surface, chart: Chart) -> list[float]:
    """From a quarter of the spacing of the points to ten times their extent."""
    if "lengthscale" not in chart.free:
        return [chart.base.lengthscale]
    diameter = chart.diameter(chart.base)
    low, high = diameter / surface.n ** (1 / len(chart.extents)) / 4, 10 * diameter
    return np.geomspace(low, high, 2 + int(math.log(high / low) / _LADDER_STEP)).tolist()


def scan(surface: Surface, chart: Chart) -> list[Value]:
    """The promising local minima on a coarse grid of ν, λ and the noise, the least first."""
    base, (low, high) = chart.base, chart.bounds
    if "scale" in chart.free:
        base = replace(base, scale=surface.y_unit)
    # At ν = 1 float64 nearly always serves. CV has minima that only a smoother kernel shows.
    anchors = [1.0] + [0.4] * (surface.n <= _FEW) + [2.5] * (surface.family == "cv")
    axes = (
        sorted({min(max(nu, low), high) for nu in anchors}) if "nu" in chart.free else [base.nu],
        lengthscales(surface, chart),
        [0.003 * base.scale, 0.1 * base.scale] if "noise" in chart.free else [base.noise],
    )
    values = {}
    for place in np.ndindex(*map(len, axes)):
        nu, lengthscale, noise = (axis[k] for axis, k in zip(axes, place, strict=True))
        values[place] = chart.at(surface, replace(base, nu=nu, lengthscale=lengthscale, noise=noise))

    def is_minimum(place: tuple[int, ...]) -> bool:
        around = itertools.product(*((k - 1, k, k + 1) for k in place))
        return min((values[other].objective, other) for other in around if other in values)[1] == place

    minima = sorted((values[place] for place in values if is_minimum(place)), key=lambda v: v.objective)
    return [value for value in minima if value.objective <= minima[0].objective + _RIVAL]
