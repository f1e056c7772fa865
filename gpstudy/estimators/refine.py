"""The second stage of a search: interpolate both terms around a minimum, and add nodes until it stays put.

Each round finds the minimiser of the interpolated objective, and evaluates one new node near it, on a grid
that gets finer from round to round. Many problems then ask for the same nodes. Yet a problem uses only the nodes
that it asked for itself, so its result does not depend on the other problems.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.nodes import NO_NODE, STRIDE
from gpstudy.estimators.problems import Problems
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.interpolation import Interpolants

_WINDOW = 8  # nodes in an interpolant
_FEWEST = 5  # nodes, before an error estimate is believed
_SPACINGS = [STRIDE >> (k // 2) for k in range(2, 16)]  # of the grid in each round
_ZOOM = np.linspace(0, 1, 17)[:, None]
_STEEP_FROM = 1e12  # points, beyond which the data fit grows so fast with ν that one more grid is needed
_AROUND = np.array([-1.0, 0.0, 1.0])[:, None]
# The error is taken to be at least the latest move of the minimiser over 2, and the move before that over 30.
_GAINS = np.array([2.0, 30.0])[:, None]
_BATCH = 2048  # this many problems are solved at once, so that their arrays stay in the processor's cache


@dataclass(frozen=True)
class Minima:
    node: Floats
    error: Floats  # in the parameter
    terms: Floats  # (2, 3, problem): a node below the minimum, at it, and a node above


def vertex(
    problems: Problems, curves: Callable[[Floats], Floats], at: Floats, h: Floats | float, limits: Floats
) -> Floats:
    """The least point, within limits, of the parabola through the objective at at − h, at and at + h."""
    points = at + h * _AROUND
    left, middle, right = problems.objective(points, curves(points))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slope, curvature = (right - left) / 2, right - 2 * middle + left
        move = np.where(slope == 0, 0.0, -h * (slope / np.where(curvature > 0, curvature, 0.0)))
    return np.clip(at + move, *limits)


def _bracket(problems: Problems, own: Ints, basin: Floats) -> Floats:
    """The nodes on either side of the best node in the basin."""
    inside = (own >= basin[0]) & (own <= basin[1])
    values = np.where(inside, problems.objective(own, problems.terms(own)), np.inf)
    best = own[values.argmin(axis=0), np.arange(len(problems))]
    below = np.where(inside & (own < best), own, basin[0]).max(axis=0)
    above = np.where(inside & (own > best), own, basin[1]).min(axis=0)
    return np.stack([below, above])


def _zoom(problems: Problems, curves: Interpolants, bracket: Floats) -> tuple[Floats, Floats]:
    """The least point on ever finer grids, and the last spacing, over which a parabola fits the objective."""
    columns, steep = np.arange(len(problems)), problems.n > _STEEP_FROM

    def least_on_grid(limits: Floats) -> Floats:
        points = limits[0] + (limits[1] - limits[0]) * _ZOOM
        least = problems.objective(points, curves(points)).argmin(axis=0)
        return np.stack([points[least, columns], points[1] - points[0]])

    def closer(at: Floats, h: Floats) -> Floats:
        return least_on_grid(np.clip([at - h, at + h], *bracket))

    found = closer(*least_on_grid(bracket))
    at, h = np.where(steep, closer(*found), found) if steep.any() else found
    return at, h


def _minimise(problems: Problems, own: Ints, near: Floats, basin: Floats) -> tuple[Floats, Floats, Floats]:
    """Minimise the objective, with its terms interpolated through the known nodes closest to `near`.

    Returns the minimiser, how far it moves when the farthest of those nodes is dropped, and the terms around it.
    """
    columns, bracket = np.arange(len(problems)), _bracket(problems, own, basin)
    distance = np.where(own != NO_NODE, abs(own - np.clip(near, *bracket)), np.inf)
    window = own[np.argsort(distance, axis=0, kind="stable")[:_WINDOW], columns]
    count = (window != NO_NODE).sum(axis=0)
    curves = Interpolants.through(
        np.where(window != NO_NODE, window, np.nan), problems.terms(window).swapaxes(0, 1)
    )

    at, h = _zoom(problems, curves, bracket)
    limits = np.clip([at - h, at + h], *bracket)
    at = vertex(problems, curves, at, h, limits)
    at = vertex(problems, curves, at, h / 16, limits)
    moved = abs(vertex(problems, curves.first(count - 1), at, h / 16, bracket) - at)
    return at, np.where(count >= _FEWEST, moved, np.inf), curves(at + _AROUND)


def _nearest_free_node(own: Ints, at: Floats, spacing: int) -> Ints:
    """The multiple of the spacing nearest each minimum that the problem does not have yet, or NO_NODE."""
    options = (at // spacing).astype(int) * spacing + spacing * np.arange(-1, 3)[:, None]
    free = (options > 0) & (options < own.max(axis=0)) & (options[:, None] != own).all(axis=1)
    choice = np.where(free, abs(options - at), np.inf).argmin(axis=0), np.arange(len(at))
    return np.where(free[choice], options[choice], NO_NODE)


class _Refinement:
    """The minimisers as they stand after each round.

    Their error is judged two ways, since either can be small by chance: by dropping the farthest node, and by
    the moves that the last two new nodes caused, each of which gains a good factor on the one before.
    """

    def __init__(self, problems: Problems, own: Ints, start: Ints, basin: Floats) -> None:
        count = len(problems)
        self.problems, self.own, self.basin = problems, own, basin
        self.minima = Minima(start.astype(float), np.full(count, np.inf), np.empty((2, 3, count)))
        self.last_moves = np.full((2, count), np.inf)
        self._update(np.arange(count), after_new_node=False)

    def unsettled(self, tolerance: Floats) -> Ints:
        size = self.problems.table.nodes.value(self.minima.node)
        return np.flatnonzero(self.minima.error > tolerance * np.minimum(size, np.maximum(1, size / 4)))

    def add_nodes(self, which: Ints, spacing: int) -> None:
        table, row = self.problems.table, self.problems.row
        new = np.full(len(self.problems), NO_NODE)
        new[which] = _nearest_free_node(self.own[:, which], self.minima.node[which], spacing)
        table.require(new[new != NO_NODE], row[new != NO_NODE])
        new[~table.known(new, row)] = NO_NODE
        self.own = np.concatenate([self.own, new[None]])
        self._update(np.flatnonzero(new != NO_NODE), after_new_node=True)

    def _update(self, which: Ints, after_new_node: bool) -> None:
        nodes, minima, moves = self.problems.table.nodes, self.minima, self.last_moves
        for start in range(0, len(which), _BATCH):
            k = which[start : start + _BATCH]
            at, moved, minima.terms[..., k] = _minimise(
                self.problems[k], self.own[:, k], minima.node[k], self.basin[:, k]
            )
            if after_new_node:
                moves[:, k] = abs(at - minima.node[k]), moves[0, k]
            in_nodes = np.maximum(moved, (moves[:, k] / _GAINS).max(axis=0))
            minima.node[k], minima.error[k] = at, in_nodes * nodes.unit * nodes.value(at)


def refine(problems: Problems, own: Ints, start: Ints, basin: Floats, tolerance: Floats) -> Minima:
    """Find each problem's minimum between the two ends of its basin.

    `own` holds the nodes that are known already, by (node, problem). `tolerance` is relative outside [1, 4].
    """
    refinement = _Refinement(problems, own, start, basin)
    for spacing in _SPACINGS:
        if not len(unsettled := refinement.unsettled(tolerance)):
            break
        refinement.add_nodes(unsettled, spacing)
    return refinement.minima
