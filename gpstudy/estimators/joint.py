"""The joint estimate of any of a model's parameters, by maximum likelihood or cross-validation.

It is found in stages that cost ever more and need ever fewer steps: a scan on a pilot sample, a descent on all
the points with few neighbours, and a last one on the exact engine or with as many neighbours as it needs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from gpstudy.engines.choice import EngineName, Method, choose
from gpstudy.estimators.chart import LONGEST, Chart, Parameter
from gpstudy.estimators.inputs import one_of
from gpstudy.estimators.judging import status_of
from gpstudy.estimators.objectives import ESTIMATORS, Family, Terms
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.scoring import Optimum, descend, inverse
from gpstudy.estimators.search import markov_smoothnesses, search
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS
from gpstudy.estimators.sparsity import moves_too_far
from gpstudy.estimators.starts import pilot, scan
from gpstudy.estimators.surface import Surface, Value, log
from gpstudy.model.process import Basis, Model
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE
from gpstudy.status import Status

ROUGH = 0.05  # the tolerance on the objective before the last stage
_ROUGH_FROM = 200, 500  # points, on a line and otherwise, from which few neighbours cost less than exactness
_MOST_ARRANGEMENTS = 4
_LAST_STEP = 1.0  # the gain of a step of one standard error, which scoring takes with little error of its own
_LEVEL = 1.0  # the standard error of log λ from which the objective may be level out to λ = ∞
_NEGLIGIBLE = 0.25  # of a standard error


@dataclass(frozen=True)
class Joint:
    surface: Surface
    optimum: Optimum
    status: Status
    error: float  # what the sparse engine may have moved ν by; 0 on the exact engine
    cruder: tuple[Surface, Optimum] | None = None  # from which that error was estimated

    @property
    def model(self) -> Model:
        return self.optimum.model


def estimate_jointly(
    data: Observed,
    model: Model,
    free: Iterable[Parameter],
    family: Family = "ml",
    bounds: tuple[float, float] = DEFAULT_BOUNDS,
    engine: EngineName = "auto",
) -> Joint:
    """Estimate the `free` parameters, with the others as in `model`. `bounds` are those of ν."""
    names = frozenset(one_of("a free parameter", name, get_args(Parameter)) for name in free)
    if "rotation" in names and not ("input_scales" in names and "lengthscale" in names and data.domain.turns):
        raise ValueError("a free rotation needs two inputs, each with a free lengthscale")
    chart, few = Chart.of(data, model, names, bounds), pilot(data, model)
    surface = rough_surface(few, family, model, model.basis)
    surface, best = rearranged(surface, least(surface, chart))
    if few is not data:
        surface = rough_surface(data, family, best.model, model.basis)
        best = descend(surface, chart, best.model, ROUGH)
    return _or_endless(finish(surface, best, engine))


def _or_endless(found: Joint) -> Joint:
    """The estimate with the longest λ instead, if that is better.

    Where the objective levels off as λ grows, a descent stops once its steps gain little, at a λ that means nothing.
    """
    best, chart, model = found.optimum, found.optimum.chart, found.model
    if found.status != Status.ok or "lengthscale" not in chart.names or "scale" not in chart.free:
        return found
    k = chart.names.index("lengthscale")
    if 2 * inverse(best.curvature)[k, k] < _LEVEL**2 or best.value.bits > DOUBLE_DOUBLE.bits:
        return found
    stretch = LONGEST * chart.diameter(model) / model.lengthscale
    # On fine scales the data determine σ/λ^ν.
    start = replace(model, lengthscale=stretch * model.lengthscale, scale=model.scale * stretch**model.nu)
    other = descend(found.surface, chart.holding(start, "lengthscale"), start, ROUGH, best.objective)
    if other.objective >= best.objective or _status(other) > Status.at_upper_bound:
        return found
    return replace(found, optimum=other, status=Status.at_upper_bound, cruder=None)


def rough_surface(data: Observed, family: Family, model: Model, basis: Basis) -> Surface:
    """The exact objective for few points, and otherwise one with few neighbours."""
    n, d = len(data.y), data.domain.d
    surface = Surface.arranged(data, family, model, basis, sparse=n >= _ROUGH_FROM[d > 1])
    if not surface.method.neighbours:
        return surface
    usual = choose(n, d, surface.sample.grid, "sparse")
    return surface.using(Method(usual.on_grid, max(usual.neighbours // 4, 16 if usual.on_grid else 8)))


def least(surface: Surface, chart: Chart, starts: Sequence[Value] = ()) -> Optimum:
    """The least of the minima that a scan leads to."""
    first, *others = starts or scan(surface, chart)
    best = descend(surface, chart, first.model, ROUGH)
    for start in others:
        best = min(
            best, descend(surface, chart, start.model, ROUGH, best.objective), key=lambda o: o.objective
        )
    return best


def rearranged(surface: Surface, best: Optimum) -> tuple[Surface, Optimum]:
    """Find the neighbours again while the estimated metric is far from the one under which they were found."""
    for _ in range(_MOST_ARRANGEMENTS):
        if surface.suits(best.model):
            break
        surface = rough_surface(surface.data, surface.family, best.model, surface.basis)
        best = descend(surface, best.chart, best.model, ROUGH)
    return surface, best


def finish(surface: Surface, best: Optimum, engine: EngineName) -> Joint:
    """Settle a minimum of a rough surface, and judge it."""
    surface, best = rearranged(surface, best)
    n, d, chart = surface.n, surface.data.domain.d, best.chart
    # On a line the sparse engine is as good as exact, and serves where exact would take minutes in Arb.
    if engine == "auto" and d == 1 and surface.method.neighbours and best.value.bits > DOUBLE_DOUBLE.bits:
        engine = "sparse"
    if engine == "sparse" and not surface.method.neighbours:
        surface = Surface.arranged(surface.data, surface.family, best.model, surface.basis, sparse=True)
    method = choose(n, d, surface.sample.grid, engine)
    if chart.names == ["nu"] and not best.model.noise:
        return _searched(surface.using(method), best)
    tolerance = min(1e-11 * n**3, ROUGH)  # few points give a flat objective
    if method.neighbours:
        return _doubled(surface, best, method, tolerance)
    best = descend(surface.using(method), chart, best.model, tolerance)
    return Joint(surface.using(method), best, _status(best), 0.0)


def _doubled(surface: Surface, best: Optimum, usual: Method, tolerance: float) -> Joint:
    """With ever more neighbours, by the rule of `sparsity`. It follows ν, or the first parameter that is free.

    Noise leaves ν so uncertain that a change well within its standard error counts as none. Where noise is small
    enough for that to matter little, the method's own tolerance is the larger.
    """
    chart, change = best.chart, 0.0
    methods = [usual.cruder(), usual, *usual.refinements(surface.n)]
    if best.model.noise and 0 < surface.method.neighbours < methods[0].neighbours:
        methods.insert(0, surface.method)
    surface = surface.using(methods[0])
    best = descend(surface, chart, best.model, tolerance)
    for method in methods[1:]:
        log.info("settling the estimate with %d neighbours", method.neighbours)
        cruder, finer = (surface, best), descend(surface.using(method), chart, best.model, _LAST_STEP)
        if finer.objective == math.inf and method not in methods[:2]:
            break
        surface, best = surface.using(method), finer
        if not chart.axes or best.objective == math.inf:
            return Joint(surface, best, _status(best), 0.0)
        value = best.model.nu if "nu" in chart.free else 1.0
        change = value * abs(chart.vector(best.model) - chart.vector(cruder[1].model))[0]
        spread = (
            value * math.sqrt(2 * inverse(best.curvature)[0, 0])
            if best.model.noise or "nu" not in chart.free
            else 0.0
        )
        if not moves_too_far(change, value, max(usual.tolerance, _NEGLIGIBLE * spread)):
            return Joint(surface, best, _status(best), change * ("nu" in chart.free), cruder)
    status = Status.neighbour_limited if _status(best) <= Status.at_upper_bound else _status(best)
    return Joint(surface, best, status, change * ("nu" in chart.free))


def _searched(surface: Surface, best: Optimum) -> Joint:
    """With ν alone free, by the search that the study uses."""
    model, chart, n = best.model, best.chart, surface.n

    def terms(method: Method, nu: float) -> dict[int, Terms]:
        found = surface.using(method).whiten(replace(model, nu=nu), surface.family == "cv")
        return {n: surface.terms(found[0])} if found else {}

    found = search(
        lambda requests: [terms(method, nu) for method, nu, _ in requests],
        {n: surface.method},
        [ESTIMATORS[surface.family + "_profiled" * chart.profiled]],
        np.full((1, 1), 0.0 if chart.profiled else 2 * math.log(surface.y_unit / model.scale)),
        chart.bounds,
        markov_smoothnesses(surface.data.domain.d, chart.bounds),
    )
    if math.isfinite(nu := found.value.item()):
        best = descend(surface, chart, replace(model, nu=nu), 0.0, goal=-math.inf)
    error = found.error.item() if surface.method.neighbours else 0.0
    return Joint(surface, best, Status(found.status.item()), error)


def is_endless(best: Optimum) -> bool:
    """Whether the data favour λ = ∞."""
    longest = LONGEST * best.chart.diameter(best.model)
    return "lengthscale" in best.chart.free and best.model.lengthscale > 0.999 * longest


def _status(best: Optimum) -> Status:
    nu, (low, high) = best.model.nu, best.chart.bounds if "nu" in best.chart.free else (0, math.inf)
    status = Status(status_of(nu == low, nu == high, not best.settled, best.value.rounding_share).item())
    return Status.at_upper_bound if status == Status.ok and is_endless(best) else status
