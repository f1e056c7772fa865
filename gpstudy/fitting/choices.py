"""What the data need beyond an isotropic, noiseless process with a constant mean, by likelihood-ratio tests.

Each feature is added or taken away in turn, with all else estimated again, until no test changes the model.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import scipy

from gpstudy.estimators.chart import Chart, Parameter
from gpstudy.estimators.joint import ROUGH, least, rearranged, rough_surface
from gpstudy.estimators.judging import ROUNDING_SHARE
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.scoring import Optimum, descend
from gpstudy.estimators.starts import PILOT, lengthscales, pilot, scan
from gpstudy.estimators.surface import Surface, log
from gpstudy.model.process import Basis, Model
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE

Feature = Literal["noise", "input_scales", "rotation", "trend"]
LEVEL = 0.001  # of every test
DOUBT = 2.7055  # the gain from which the test for noise would pass at 5%
_MOST_TESTS = 16
# Slopes can stand in for a long λ, as in tests for a unit root. At χ²'s point, 4% of sets without a trend got one.
_TREND_FACTOR = 2.0
_LEAST_ERROR = 0.25  # in units of the noise
_WORDS = {
    "noise": "noise",
    "input_scales": "a lengthscale for each input",
    "rotation": "a rotation",
    "trend": "a linear trend",
}


@dataclass(frozen=True)
class Request:
    """What the user has settled, and what is left to the tests."""

    model: Model
    free: frozenset[Parameter]
    open: tuple[Feature, ...]
    bounds: tuple[float, float]
    units: list[tuple[float, ...]]  # the input scales that may serve one lengthscale

    @property
    def basis(self) -> Basis:
        return "linear" if "trend" in self.open else self.model.basis

    def with_noise(self) -> Request:
        return replace(self, free=self.free | {"noise"}, open=tuple(f for f in self.open if f != "noise"))


@dataclass(frozen=True)
class Choice:
    surface: Surface
    best: Optimum
    unit: tuple[float, ...]  # the input scales that serve one lengthscale best
    # By feature, the fall of −2 log-likelihood that it brings, and the fall that its test asks for.
    tests: dict[Feature, tuple[float, float]] = field(default_factory=dict)
    # The estimates with noise, or with a trend, where its test fails but would pass at about 5%.
    doubts: dict[Feature, Optimum] = field(default_factory=dict)


def has(best: Optimum, feature: Feature) -> bool:
    return best.model.basis == "linear" if feature == "trend" else feature in best.chart.free


def choose_model(data: Observed, request: Request) -> Choice:
    few = pilot(data, replace(request.model, input_scales=request.units[-1]))
    choice = _tested(_simplest(few, request), request, request.open)
    if few is not data:
        log.info("fitting all %s points", f"{len(data.y):,}")
        surface = rough_surface(data, "ml", choice.best.model, request.basis)
        surface, best = rearranged(surface, descend(surface, choice.best.chart, choice.best.model, ROUGH))
        # What the pilot has shown stands. All the points may show more, but not of a trend, which lies in the
        # longest lengths.
        lacking = [feature for feature in request.open if not has(best, feature) and feature != "trend"]
        choice = _tested(replace(choice, surface=surface, best=best), request, lacking)
    return _with_rounding(choice) if "noise" in request.open and not choice.best.model.noise else choice


def _simplest(data: Observed, request: Request) -> Choice:
    candidates = []
    for unit in request.units:
        model = replace(request.model, input_scales=unit)
        surface, chart = (
            rough_surface(data, "ml", model, request.basis),
            Chart.of(data, model, request.free, request.bounds),
        )
        candidates.append((scan(surface, chart), surface, chart))
    starts, surface, chart = min(candidates, key=lambda candidate: candidate[0][0].objective)
    return Choice(*rearranged(surface, least(surface, chart, starts)), chart.base.input_scales)


def _tested(choice: Choice, request: Request, features: Iterable[Feature]) -> Choice:
    features, waiting = list(features), list(features)
    for _ in range(_MOST_TESTS):
        # Data that need Arb have no noise, and are predicted to their last digits by any model.
        if not waiting or choice.best.objective == math.inf or choice.best.value.bits > DOUBLE_DOUBLE.bits:
            break
        feature, surface, best = waiting.pop(0), choice.surface, choice.best
        log.info("testing for %s", _WORDS[feature])
        chart, start = _toggled(choice, request, feature)
        # The price of each feature is the critical value of its test, and prices add up.
        price = _price(surface, request, chart) - _price(surface, request, best.chart)
        adding = not has(best, feature)
        doubt = {"noise": DOUBT, "trend": abs(price) / _TREND_FACTOR}.get(feature, abs(price))
        wanted = doubt if adding else price
        other = descend(surface, chart, start, ROUGH, best.objective - wanted)
        gain = best.objective - other.objective
        if adding and feature == "noise" and gain > DOUBT and not _is_everywhere(surface, other.model):
            gain = 0.0
        choice = replace(choice, tests=choice.tests | {feature: (gain if adding else -gain, abs(price))})
        doubts = {f: optimum for f, optimum in choice.doubts.items() if f != feature}
        if doubt < choice.tests[feature][0] <= abs(price):
            doubts[feature] = other if adding else best
        choice = replace(choice, doubts=doubts)
        if gain > price:
            surface, best = rearranged(surface, other)
            choice = replace(choice, surface=surface, best=best)
            waiting += [f for f in features if f != feature and f not in waiting]
    return choice


def _is_everywhere(surface: Surface, model: Model) -> bool:
    """Whether the noise is in all the rows, and does not just excuse a kink in a few.

    No row can be predicted better than its own noise allows, so the median leave-one-out error is at least two
    thirds of the noise.
    """
    found = surface.whiten(model, True)
    if not (found and found[0].weights is not None and found[0].precisions is not None):
        return True
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = abs(found[0].weights[:, 0] / found[0].precisions) * surface.y_unit
    return bool(np.nanmedian(errors) > _LEAST_ERROR * model.noise)


def _price(surface: Surface, request: Request, chart: Chart) -> float:
    """Noise is tested at the end of its range, where half of the statistic's mass is at 0."""
    count = surface.regression.count
    critical = scipy.special.chdtri
    prices = {
        "noise": critical(1, 2 * LEVEL),
        "input_scales": critical(surface.data.domain.d - 1, LEVEL),
        "rotation": critical(1, LEVEL),
        "trend": _TREND_FACTOR * critical(count("linear") - count("constant"), LEVEL),
    }
    present = chart.free | ({"trend"} if chart.base.basis == "linear" else set())
    return sum(float(prices[feature]) for feature in request.open if feature in present)


def _toggled(choice: Choice, request: Request, feature: Feature) -> tuple[Chart, Model]:
    """The chart with the feature added or taken away, and a start in it."""
    best, surface = choice.best, choice.surface
    model, free, adding = best.model, set(best.chart.free), not has(best, feature)
    if feature == "trend":
        model = replace(model, basis="linear" if adding else "constant")
    elif adding:
        # A turn by 45° does not show in the lengthscales of the inputs, so it is tested with them.
        free |= {feature, "input_scales"} if feature == "rotation" else {feature}
    elif feature == "noise":
        model, free = replace(model, noise=0.0), free - {"noise"}
    else:
        model, free = replace(model, rotation=request.model.rotation), free - {feature, "rotation"}
        if feature == "input_scales":
            model = replace(model, input_scales=choice.unit)
    chart = Chart.of(surface.data, model, frozenset(free), request.bounds)
    starts = [model]
    if feature == "noise" and adding:
        starts = _noisy_starts(surface, best)
    elif feature == "trend" and "lengthscale" in free and surface.n <= 2 * PILOT:
        # A trend that is not modelled passes for a long λ.
        factors = (1, 1 / 3, 1 / 10, 1 / 30) if adding else (1, 3, 10)
        starts = [_stretched(model, factor, "scale" in free) for factor in factors]
    elif feature == "input_scales" and not adding:
        starts = [replace(model, lengthscale=length) for length in lengthscales(surface, chart)]
    elif feature == "input_scales" and not best.model.input_scales and "lengthscale" in free:
        # Where the inputs as given showed nothing, they may do so once their ranges are alike.
        even = replace(model, input_scales=chart.extents)
        starts += [replace(even, lengthscale=length) for length in (0.3, 1.0)]
    if len(starts) > 1:
        starts.sort(key=lambda start: chart.at(surface, start).objective)
    return chart, starts[0]


def _stretched(model: Model, factor: float, with_scale: bool) -> Model:
    """With λ times the factor, and σ such that the process looks the same at short range, which the data fix best."""
    scale = model.scale * factor ** (model.nu * with_scale)
    return replace(model, lengthscale=model.lengthscale * factor, scale=scale)


def _noisy_starts(surface: Surface, best: Optimum) -> list[Model]:
    """Noise that is not modelled makes ν smaller and λ longer. So start smoother, with much of what cannot be
    predicted taken for noise.
    """
    model, free = best.model, best.chart.free
    noise = model.scale * math.sqrt(0.3 / best.value.noise_gain)
    if surface.n > 2 * PILOT:
        return [replace(model, noise=noise / 3)]  # the pilot would have shown more than a little
    model = replace(
        model, noise=noise, nu=min(1.5 * model.nu, best.chart.bounds[1]) if "nu" in free else model.nu
    )
    if "lengthscale" not in free:
        return [model]
    spread = (
        min(surface.y_unit * float(np.std(surface.data.y / surface.y_unit)), model.scale)
        if "scale" in free
        else model.scale
    )
    return [
        replace(model, lengthscale=model.lengthscale / shorter, scale=scale)
        for shorter, scale in ((1, model.scale), (2, model.scale), (4, spread), (16, spread))
    ]


def _with_rounding(choice: Choice) -> Choice:
    """Rounding that matters is noise of a known size, unless the data speak against that."""
    best, surface = choice.best, choice.surface
    if not best.value.rounding_share > ROUNDING_SHARE or best.model.nu == best.chart.bounds[1]:
        return choice
    model = replace(best.model, noise=math.sqrt(surface.rounding[0]) * surface.y_unit)
    other = descend(surface, Chart.of(surface.data, model, best.chart.free, best.chart.bounds), model, ROUGH)
    return replace(choice, best=other, doubts={}) if other.objective < best.objective + DOUBT else choice


def is_uncorrelated(choice: Choice) -> bool:
    """Whether independent values about the same mean pass a likelihood-ratio test at 5%."""
    best, surface, n = choice.best, choice.surface, choice.surface.n
    if "lengthscale" not in best.chart.free:
        return False
    residuals = (
        surface.regression.residuals(surface.data.x, surface.data.y, best.model.basis) / surface.y_unit
    )
    variance = float(residuals @ residuals) / n
    if "scale" not in best.chart.free:
        variance = (best.model.scale / surface.y_unit) ** 2 * (1 + best.model.nugget)
    deviance = residuals @ residuals / variance + n * (
        math.log(2 * math.pi * variance) + 2 * math.log(surface.y_unit)
    )
    return bool(deviance - best.objective < scipy.special.chdtri(len(best.chart.axes), 0.05))


def described(choice: Choice, request: Request) -> list[str]:
    """What was chosen, and why."""
    best, notes = choice.best, []
    if chosen := [f for f in request.open if has(best, f)]:
        gains = [
            _WORDS[f]
            + (" (gain {:.1f}, where {:.1f} is needed)".format(*choice.tests[f]) if f in choice.tests else "")
            for f in chosen
        ]
        notes.append(f"Likelihood-ratio tests at {LEVEL:.1%} chose {'; '.join(gains)}.")
    if others := [
        _WORDS[f]
        for f in request.open
        if f in choice.tests and f not in chosen and not (f == "noise" and best.model.noise)
    ]:
        notes.append(f"Tests at {LEVEL:.1%} found no need for: {'; '.join(others)}.")
    if "noise" in request.open and best.model.noise and not has(best, "noise"):
        notes.append("The noise is that of rounding the values.")
    for feature, other in choice.doubts.items():
        notes.append(
            f"A test at about 5% would accept {_WORDS[feature]}, with ν = {other.model.nu:.3g}. The intervals allow "
            f"for that; {'--noise estimate' if feature == 'noise' else '--trend linear'} fits it."
        )
    return notes
