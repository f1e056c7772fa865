"""The second stage of a search: interpolate both terms around a minimum, and add nodes until it stays put.

A cell uses only the nodes that it asked for itself, so its result does not depend on the other cells.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.cells import Cells
from gpstudy.estimators.nodes import STRIDE, Guess
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.interpolation import Interpolants

_WINDOW = 8  # nodes in an interpolant
_FEWEST = 5  # before an error estimate is believed
_SPACINGS = [STRIDE >> (k // 2) for k in range(2, 16)]  # of the node added in each round
_ZOOM = np.linspace(0, 1, 17)[:, None]
_AROUND = np.array([-1.0, 0.0, 1.0])[:, None]
_GAINS = np.array([2.0, 30.0])[:, None]  # by which the error is taken to lie below the last two moves
_BATCH = 2048
_LOOKAHEAD = 2  # rounds


@dataclass(frozen=True)
class Minima:
    node: Floats
    error: Floats  # in the parameter
    terms: Floats  # (2, 3, cell): at the minimum, and a node to either side


def vertex(
    cells: Cells, curves: Callable[[Floats], Floats], at: Floats, h: Floats | float, limits: Floats
) -> Floats:
    """The least point, within limits, of the parabola through the objective at at − h, at and at + h."""
    points = at + h * _AROUND
    left, middle, right = cells.objective(points, curves(points))
    slope, curvature = (right - left) / 2, right - 2 * middle + left
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        move = np.where(slope == 0, 0.0, -h * slope / np.where(curvature > 0, curvature, 0.0))
    return np.clip(at + move, *limits)


def _bracket(cells: Cells, own: Ints, basin: Floats) -> Floats:
    """The nodes on either side of the best node in the basin."""
    inside = (own >= basin[0]) & (own <= basin[1])
    best = own[
        np.where(inside, cells.objective(own, cells.terms(own)), np.inf).argmin(axis=0), np.arange(len(cells))
    ]
    below = np.where(inside & (own < best), own, basin[0]).max(axis=0)
    above = np.where(inside & (own > best), own, basin[1]).min(axis=0)
    return np.stack([below, above])


def _minimise(cells: Cells, own: Ints, near: Floats, basin: Floats) -> tuple[Floats, Floats, Floats]:
    """The minimiser from the nodes closest to `near`, how far it moves without the farthest, and its terms."""
    columns, bracket = np.arange(len(cells)), _bracket(cells, own, basin)
    distance = np.where(own >= 0, abs(own - np.clip(near, *bracket)), np.inf)
    window = own[np.argsort(distance, axis=0, kind="stable")[:_WINDOW], columns]
    count = (window >= 0).sum(axis=0)
    curves = Interpolants.through(np.where(window >= 0, window, np.nan), cells.terms(window).swapaxes(0, 1))
    limits = bracket
    for _ in range(2):
        points = limits[0] + (limits[1] - limits[0]) * _ZOOM
        h, at = points[1] - points[0], points[cells.objective(points, curves(points)).argmin(axis=0), columns]
        limits = np.clip([at - h, at + h], *bracket)
    at = vertex(cells, curves, at, h, limits)
    at = vertex(cells, curves, at, h / 16, limits)
    moved = abs(vertex(cells, curves.first(count - 1), at, h / 16, bracket) - at)
    return at, np.where(count >= _FEWEST, moved, np.inf), curves(at + _AROUND)


def _with_nearest(own: Ints, which: Ints, at: Floats, spacing: int) -> Ints:
    """One more row of nodes: for those cells, the free multiple of the spacing nearest their minimum, if any."""
    options = (at[which] // spacing).astype(int) * spacing + spacing * np.arange(-1, 3)[:, None]
    taken = own[:, which]
    free = (options > 0) & (options < taken.max(axis=0)) & (options[:, None] != taken).all(axis=1)
    choice = np.where(free, abs(options - at[which]), np.inf).argmin(axis=0), np.arange(len(which))
    own = np.concatenate([own, np.full((1, own.shape[1]), -1)])
    own[-1, which] = np.where(free[choice], options[choice], -1)
    return own


def _newest(cells: Cells, own: Ints) -> Guess:
    return own[-1, own[-1] >= 0], cells.row[own[-1] >= 0]


def _guesses(cells: Cells, own: Ints, active: Ints, at: Floats, spacings: list[int]) -> Iterator[Guess]:
    """What will be needed if the minima stay where they are."""
    yield cells.table.for_error_estimate(at, cells.row)
    for spacing in spacings[:_LOOKAHEAD]:
        own = _with_nearest(own, active, at, spacing)
        yield _newest(cells, own)


def refine(cells: Cells, own: Ints, start: Ints, basin: Floats, tolerance: Floats) -> Minima:
    """Start from the nodes `own`, (node, cell) with −1 for none. `tolerance` is relative outside [1, 4].

    The error is judged two ways, since either can be small by chance: by dropping the farthest node, and by
    the moves that the last two new nodes caused, each of which gains a good factor on the one before.
    """
    table = cells.table
    at, error, terms = start.astype(float), np.full(len(cells), np.inf), np.empty((2, 3, len(cells)))
    moves, active = np.full((2, len(cells)), np.inf), np.arange(len(cells))
    changed = active
    for done, spacing in enumerate([*_SPACINGS, 0], 1):
        for i in range(0, len(changed), _BATCH):
            k = changed[i : i + _BATCH]
            new, moved, terms[..., k] = _minimise(cells[k], own[:, k], at[k], basin[:, k])
            if changed is not active:
                moves[:, k] = abs(new - at[k]), moves[0, k]
            at[k], moved = new, np.maximum(moved, (moves[:, k] / _GAINS).max(axis=0))
            error[k] = moved * table.nodes.unit * table.nodes.value(new)
        size = table.nodes.value(at[active])
        active = active[error[active] > tolerance[active] * np.minimum(size, np.maximum(1, size / 4))]
        if not len(active) or not spacing:
            break
        own = _with_nearest(own, active, at, spacing)
        table.require(*_newest(cells, own), _guesses(cells, own, active, at, _SPACINGS[done:]))
        own[-1, ~table.known(own[-1], cells.row)] = -1
        changed = np.flatnonzero(own[-1] >= 0)
    return Minima(at, error, terms)
