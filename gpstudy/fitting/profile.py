"""The objective profiled over λ, its global minimum over ν, and the interval that it gives for ν.

Searches run in u = log ν and v = log λ. A parameter is held fixed by equal bounds.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gpstudy.fitting.descent import descend
from gpstudy.fitting.surface import Point, Surface
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE

CRITICAL = 3.841459  # the 95% point of χ² on one degree of freedom
# At ν = 1 float64 nearly always serves. CV on few points has minima that only a smoother kernel shows.
_ANCHORS = 1.0, 2.5
_SCAN_STEP = 0.4
_COARSE = 0.1, 0.2  # steps in u and v
_RIVAL = 10.0  # how far above the least a local minimum of the scan may lie, and still be refined


@dataclass(frozen=True)
class Region:
    nu: tuple[float, float]
    lengthscale: tuple[float, float]
    likely: tuple[float, float]  # the lengthscales that are scanned before any is known


@dataclass
class Profile:
    surface: Surface
    region: Region
    step: float  # in v
    guide: dict[float, float] = field(default_factory=dict)  # the best v by u, for starting values
    points: dict[float, Point] = field(default_factory=dict)  # by u

    def __call__(self, u: float) -> float:
        if u not in self.points:
            self.settle(u, self._starts(u))
        return self.points[u].objective

    def point(self, u: float, v: float) -> Point:
        return self.surface.at(_exp(u, self.region.nu), _exp(v, self.region.lengthscale))

    def objective(self, u: float, v: float) -> float:
        return self.point(u, v).objective

    def settle(self, u: float, starts: list[float]) -> None:
        negligible = 1e-3 * self.step**4 * self.surface.n
        limits = _logs(self.region.lengthscale)
        v = descend(partial(self.objective, u), starts, self.step, limits, negligible)
        self.points[u] = self.point(u, v)
        # On the plateau of short lengthscales, v says nothing about the next ν.
        if self.points[u].objective < math.inf and not self.surface.is_uncorrelated(self.points[u]):
            self.guide[u] = v

    def _starts(self, u: float) -> list[float]:
        if not self.guide:
            return _ladder(self.region)
        near, *others = sorted(self.guide, key=lambda known: abs(known - u))
        # A slope from two close points would be mostly noise.
        far = next((known for known in others if abs(known - near) > abs(u - near) / 3), None)
        slope = 0.0 if far is None else (self.guide[far] - self.guide[near]) / (far - near)
        return [self.guide[near] + min(max(slope * (u - near), -2.0), 1.0)]

    @property
    def best(self) -> float:
        return min(self.points, key=self)


def _logs(bounds: tuple[float, float]) -> tuple[float, float]:
    return math.log(bounds[0]), math.log(bounds[1])


def _exp(x: float, bounds: tuple[float, float]) -> float:
    """Exactly the bound at either end."""
    return dict(zip(_logs(bounds), bounds, strict=True)).get(x, math.exp(x))


def _ladder(region: Region) -> list[float]:
    low, high = _logs(region.likely)
    return np.linspace(low, high, 2 + int((high - low) / 1.2)).tolist()


def _basins(nodes: list[float], f: Callable[[float], float], rise: float) -> list[list[float]]:
    """Each local minimum among ascending nodes that is within `rise` of the least, with its neighbours."""
    least = min(map(f, nodes))
    windows = [(x, nodes[max(k - 1, 0) : k + 2]) for k, x in enumerate(nodes)]
    return [around for x, around in windows if x == min(around, key=f) and f(x) <= least + rise]


def branches(surface: Surface, region: Region) -> list[Profile]:
    """A profile from each local minimum over λ at the anchors, or at the nearest ν within the bounds."""
    (low, high), probe, profiles = _logs(region.nu), Profile(surface, region, _COARSE[1]), []
    anchors = _ANCHORS if surface.family == "cv" and surface.n <= 200 else _ANCHORS[:1]
    for u in sorted({min(max(math.log(nu), low), high) for nu in anchors}):
        for around in _basins(_ladder(region), partial(probe.objective, u), 2 * _RIVAL):
            profiles.append(Profile(surface, region, _COARSE[1]))
            profiles[-1].settle(u, around)
    return profiles


def explore(profile: Profile) -> float:
    """Step through ν both ways until a branch has clearly risen, refine its minima, and return the least."""
    (anchor,), bounds = profile.points, _logs(profile.region.nu)
    margin = 25 + profile.surface.n / 20
    for end in reversed(bounds):
        last = anchor
        for u in np.linspace(anchor, end, 1 + math.ceil(abs(end - anchor) / _SCAN_STEP))[1:].tolist():
            if profile(last) > profile(profile.best) + margin or profile(u) == math.inf:
                break
            last = u
    for around in _basins(sorted(profile.points), profile, _RIVAL):
        descend(profile, around, _COARSE[0], bounds, 0.01)
    return profile(profile.best)


def polish(explored: Profile, surface: Surface) -> Profile:
    """Settle the minimum that `explored` found, on a surface that may be more accurate than its own."""
    # Many points, or very smooth data, make the minimum sharp enough for longer steps.
    small = surface.n <= 1000 and explored.points[explored.best].bits <= DOUBLE_DOUBLE.bits
    profile = Profile(surface, explored.region, 0.01 if small else 0.1, dict(explored.guide))
    descend(profile, [explored.best], 0.01 if small else 0.025, _logs(profile.region.nu), 1e-9 * surface.n)
    return profile


def curve(explored: Profile, polished: Profile) -> dict[float, float]:
    """The rise of the objective above its minimum by u, from the finer search wherever that reaches."""
    first, last = min(polished.points), max(polished.points)
    least = polished(polished.best) if explored.surface is polished.surface else explored(explored.best)
    rises = {u: explored(u) - least for u in explored.points if not first <= u <= last}
    return dict(sorted((rises | {u: polished(u) - polished(polished.best) for u in polished.points}).items()))


def interval(explored: Profile, polished: Profile) -> tuple[float, float]:
    """The least and the greatest ν that a likelihood-ratio test at 5% accepts, within the bounds."""
    best, nu = polished.best, polished.region.nu
    probe = Profile(polished.surface, polished.region, 0.05, explored.guide | polished.guide)
    ends = []
    for side, bound in zip((-1, 1), _logs(nu), strict=True):
        reach = abs(bound - best)
        roots = _roots({u: polished(u) - polished(best) for u in polished.points}, best, side)
        # The scan shows how far out the last accepted ν lies, but is too coarse to place it.
        end = min(_crossing(_roots(curve(explored, polished), best, side)), reach)
        for _ in range(12):
            # The secant's error goes with the product of the distances to its two points.
            gaps = sorted(abs(end - distance) for distance in roots)
            if gaps[0] <= 0.02 and math.prod(gaps[:2]) <= min(2e-3, 2e-6 * polished.surface.n):
                end = min(_crossing(roots), reach)
                break
            rise = probe(bound if end == reach else best + side * end) - polished(best)
            roots[end] = math.sqrt(max(rise, 0))
            end = min(_crossing(roots), reach)
        ends.append(_exp(bound if end == reach else best + side * end, nu))
    return ends[0], ends[1]


def _roots(rises: dict[float, float], best: float, side: int) -> dict[float, float]:
    """The root of the rise by distance from the minimum, in which it is nearly linear."""
    return {abs(u - best): math.sqrt(max(rise, 0)) for u, rise in rises.items() if side * (u - best) >= 0}


def _crossing(roots: dict[float, float]) -> float:
    """By the secant rule, beyond the furthest accepted distance."""
    target = math.sqrt(CRITICAL)
    inner = max(distance for distance, root in roots.items() if root <= target)
    outer = min((distance for distance in roots if distance > inner), default=None)
    if outer is None:
        return inner * min(target / max(roots[inner], 1e-9), 1 + 0.5 / inner) if inner else 0.1
    if roots[outer] == math.inf:
        return (inner + outer) / 2

    def secant(a: float, b: float) -> float:
        return a + (b - a) * (target - roots[a]) / (roots[b] - roots[a] or math.nan)

    closest = secant(*sorted(roots, key=lambda distance: abs(roots[distance] - target))[:2])
    return closest if inner <= closest <= outer else secant(inner, outer)
