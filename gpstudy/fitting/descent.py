"""A minimiser in one variable for smooth, costly functions, infinite where they cannot be computed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

_MOST_STEPS = 80


def descend(
    f: Callable[[float], float],
    starts: Sequence[float],
    step: float,
    bounds: tuple[float, float],
    negligible: float = 0.0,
) -> float:
    """The local minimiser below the best of `starts`, with an error of order step².

    It ends on a parabola through points about `step` apart. Closer ones would only magnify the noise in f,
    and from a good start this takes three or four evaluations. The last is spared if it would gain less than
    `negligible`.
    """

    def inside(x: float) -> float:
        return min(max(x, bounds[0]), bounds[1])

    known = {inside(x): f(inside(x)) for x in starts}
    for _ in range(_MOST_STEPS):
        best = min(known, key=known.__getitem__)
        if known[best] == math.inf:
            return best
        following = _next_point(known, best, step, bounds)
        if following is None or inside(following) in known:
            break
        known[inside(following)] = f(inside(following))
    vertex, gain = _parabola(known, _around(known, best))
    if gain > negligible and vertex == inside(vertex) and abs(vertex - best) <= 2 * step:
        known[vertex] = f(vertex)
    return min(known, key=known.__getitem__)


def _around(known: dict[float, float], best: float) -> list[float]:
    """The best point, then its neighbours on either side."""
    ordered = sorted(known)
    k = ordered.index(best)
    return [best, *ordered[max(k - 1, 0) : k], *ordered[k + 1 : k + 2]]


def _parabola(known: dict[float, float], points: list[float]) -> tuple[float, float]:
    """The vertex through three points, and how far it lies below the first. NaN unless it is a minimum."""
    if len(points) < 3 or not all(math.isfinite(known[x]) for x in points):
        return math.nan, math.nan
    a, b, c = points
    slope = (known[b] - known[a]) / (b - a)
    curvature = ((known[c] - known[a]) / (c - a) - slope) / (c - b)
    if curvature <= 0:
        return math.nan, math.nan
    vertex = (a + b - slope / curvature) / 2
    return vertex, curvature * (vertex - a) ** 2


def _next_point(
    known: dict[float, float], best: float, step: float, bounds: tuple[float, float]
) -> float | None:
    """None once the best point has a close neighbour, or a bound, on both sides."""
    around = _around(known, best)
    nearest = sorted(known, key=lambda x: abs(x - best))[:3]
    left = max((x for x in around if x < best), default=-math.inf if best > bounds[0] else best)
    right = min((x for x in around if x > best), default=math.inf if best < bounds[1] else best)
    room = {-1: best - left, 1: right - best}
    if max(room.values()) <= 2 * step:
        return None
    vertex = _parabola(known, nearest)[0]
    if not left < vertex < right:
        vertex = _parabola(known, around)[0]
    side = -1 if vertex < best else 1
    if math.isnan(vertex) or room[side] <= 2 * step:
        side, vertex = max(room, key=room.__getitem__), math.nan
    if room[side] == math.inf:
        span = abs(nearest[-1] - best)
        stride = 2 * span if math.isnan(vertex) else min(abs(vertex - best), max(4 * span, 0.5))
    elif known[right if side > 0 else left] == math.inf:
        stride = room[side] / 2
    else:
        stride = 0.0 if math.isnan(vertex) else min(abs(vertex - best), room[side] - step)
    return best + side * max(stride, step)
