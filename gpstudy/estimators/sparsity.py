"""The error that a sparse engine puts into estimates, and the one rule that controls it.

An estimate's error is how far it moves when the neighbours are halved. While that exceeds the method's
tolerance, the estimate is made again with twice the neighbours, and the error becomes that change. If the budget
of neighbours ends first, the estimate is `neighbour_limited`.
"""

from __future__ import annotations

import numpy as np

from gpstudy.estimators.nodes import NO_NODE, STRIDE
from gpstudy.estimators.problems import Problems
from gpstudy.estimators.refine import Minima, refine, vertex
from gpstudy.numerics.arithmetic import Floats, Ints

_TOLERANCE = 5e-4  # for refining a minimum again; it is far below the error that called for more neighbours


def moves_too_far(change: Floats | float, value: Floats | float, tolerance: Floats | float) -> np.ndarray:
    """Whether a change from fewer neighbours calls for more. The tolerance is relative for values above 4."""
    return np.greater(change, tolerance * np.maximum(1, value / 4))


def change_with_half(problems: Problems, ends: Ints, node: Floats, terms: Floats) -> Floats:
    """Estimate to first order how far each minimum moves when the neighbours are halved.

    The difference that halving makes to the terms is taken to be linear between the two nodes `ends`. The
    difference in the data fit has either sign, and can cancel by chance. So the move is also worked out with that
    difference as it is at each end, and the largest counts.
    """
    table, nodes = problems.table, problems.table.nodes
    cruder = problems.on_rows(table.cruder[problems.row])
    table.require(ends, cruder.row)
    limits = np.clip([node - STRIDE, node + STRIDE], 0, nodes.last)

    def move(first: Floats, last: Floats) -> Floats:
        def changed(at: Floats) -> Floats:
            share = (at - ends[0]) / np.maximum(ends[1] - ends[0], 1)
            return terms + first[:, None] + (last - first)[:, None] * share

        return abs(nodes.value(vertex(problems, changed, node, 1.0, limits)) - nodes.value(node))

    with np.errstate(invalid="ignore"):
        fit, log_det = cruder.terms(ends) - problems.terms(ends)
        moves = [
            move(np.stack([fit[i], log_det[0]]), np.stack([fit[j], log_det[1]]))
            for i, j in ((0, 1), (0, 0), (1, 1))
        ]
    return np.max(moves, axis=0)


def refine_again(problems: Problems, steps: Ints, node: Floats) -> tuple[Ints, Minima, Ints]:
    """Minima on new rows, from the three steps of each problem's scan that lie nearest its old minimum.

    Returns the problems for which the precision ladder reaches those steps, with their minima and precision.
    """
    table = problems.table
    distance = np.where(steps != NO_NODE, abs(steps - node), np.inf)
    nearest = np.take_along_axis(steps, np.argsort(distance, axis=0, kind="stable")[:3], axis=0)
    scanned_enough = np.flatnonzero((nearest != NO_NODE).all(axis=0))
    own, row = nearest[:, scanned_enough], problems.row[scanned_enough]
    table.require(own, row)
    reached = scanned_enough[table.known(own, row).all(axis=0)]
    own = nearest[:, reached]
    basin = np.stack([own.min(axis=0), own.max(axis=0)])
    minima = refine(problems[reached], own, own[0], basin, np.full(len(reached), _TOLERANCE))
    return reached, minima, table.bits(own[:2].max(axis=0), problems.row[reached])
