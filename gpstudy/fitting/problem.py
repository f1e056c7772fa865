"""Observations as the search takes them, and the way back to the user's units."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gpstudy.engines.choice import EngineName, Method, choose
from gpstudy.estimators.inputs import Prepared, prepare
from gpstudy.estimators.objectives import Family
from gpstudy.fitting.coordinates import Coordinates
from gpstudy.fitting.observations import MOST_SCATTERED, require_size
from gpstudy.fitting.profile import Region
from gpstudy.fitting.surface import Surface, with_constant
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, FLOAT64, Floats

FEWEST_NESTED = 200  # points from which they are ordered coarse to fine, which needs compiled code
LONGEST = 100.0  # lengthscale, in diameters of the data
_SHORTEST = 1e-9


@dataclass(frozen=True)
class Model:
    """The parameters that the user has fixed, and how to estimate the others."""

    family: Family
    nu: tuple[float, float]
    scale: float | None
    lengthscale: float | None
    mean: float | None
    engine: EngineName


@dataclass(frozen=True)
class Problem:
    coordinates: Coordinates
    prepared: Prepared
    surface: Surface
    rough: Surface  # the same, or a cheap approximation on which to look for the minimum
    region: Region
    centre: float  # the user's y is centre + y_unit × the surface's
    y_unit: float
    x_unit: float
    noise: float  # the variance of the rounding errors in the surface's y


def pose(coordinates: Coordinates, y: Floats, resolution: float, model: Model) -> Problem:
    n, d = coordinates.x.shape
    if not (coordinates.on_grid and d <= 3):
        require_size(n, most=MOST_SCATTERED)
    centre = float(y.min() / 2 + y.max() / 2)
    order: EngineName = "sparse" if n >= FEWEST_NESTED else model.engine
    step = math.hypot(resolution, np.spacing(abs(centre)))
    prepared = prepare(coordinates.x, y - centre, engine=order, resolution=step)
    points, grid = prepared.sample.x, prepared.sample.grid
    x_unit, y_unit = coordinates.unit * prepared.x_unit, float(prepared.y_unit[0])
    surface = Surface(
        with_constant(prepared.sample, prepared.sample.data.values(n, FLOAT64)[:, 0]),
        choose(n, d, grid, model.engine),
        model.family,
        None if model.scale is None else (model.scale / y_unit) ** 2,
        None if model.mean is None else (model.mean - centre) / y_unit,
    )
    rough = surface
    # From these sizes on, a sparse engine with few neighbours costs less than the exact one.
    if n >= (400 if d == 1 else 1500):
        sparse = choose(n, d, grid, "sparse")
        fewest = 16 if sparse.on_grid else 8  # scattered points also pool their neighbours
        rough = replace(surface, method=Method(sparse.on_grid, max(fewest, sparse.neighbours // 4)))
    diameter = float(np.linalg.norm(np.ptp(points, axis=0)))
    region = Region(
        model.nu, (_SHORTEST * diameter, LONGEST * diameter), (diameter / n ** (1 / d) / 4, 10 * diameter)
    )
    if model.lengthscale is not None:
        fixed = (model.lengthscale / x_unit,) * 2
        region = Region(model.nu, fixed, fixed)
    noise = float(prepared.sample.data.rounding(n)[0])
    return Problem(coordinates, prepared, surface, rough, region, centre, y_unit, x_unit, noise)


def affordable(problem: Problem, bits: int) -> Problem:
    """On a line the sparse engine is as good as exact, and serves where exact would take minutes in Arb."""
    surface = problem.surface
    n, d = surface.sample.x.shape
    if d > 1 or n < FEWEST_NESTED or bits <= DOUBLE_DOUBLE.bits:
        return problem
    return replace(problem, surface=replace(surface, method=choose(n, d, surface.sample.grid, "sparse")))
