"""The first stage of a search: step up from the lower bound until the objective has clearly risen."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.cells import Cells
from gpstudy.estimators.nodes import STRIDE, Guess
from gpstudy.numerics.arithmetic import Floats, Ints

# Beyond a given ν the data fit can fall back only by a modest factor (Karvonen 2023, Lemma 3.10). The objective
# has clearly risen when it would stay well above its minimum even then.
_RELAPSE = np.array([math.log(1.5), 0.0])[:, None]
_MARGIN = 25.0
_FINEST_STEP = STRIDE // 8  # in closing in on the end of the precision ladder
_LOOKAHEAD = 3  # steps; those further on are seldom needed, and may need far more precision


@dataclass(frozen=True)
class Scan:
    nodes: Ints  # (step, cell), ascending; −1 once a cell has stopped
    values: Floats  # the objective there; ∞ once a cell has stopped
    cut_short: np.ndarray  # the precision ladder ended before the objective had turned upwards

    @property
    def reached(self) -> Ints:
        return self.nodes.max(axis=0)

    def around(self, node: Floats) -> Ints:
        """The two successive steps between which each cell's node lies."""
        count = (self.nodes >= 0).sum(axis=0)
        upper = np.minimum(np.maximum(((self.nodes >= 0) & (self.nodes < node)).sum(axis=0), 1), count - 1)
        return np.maximum(self.nodes[np.maximum([upper - 1, upper], 0), np.arange(len(node))], 0)


def _risen(cells: Cells, node: Ints, terms: Floats, rising: np.ndarray, least: Floats) -> np.ndarray:
    return rising & (cells.objective(node, terms - _RELAPSE) > least + _MARGIN)


def _guesses(cells: Cells, so_far: Scan, onward: Ints, here: Ints) -> Iterator[Guess]:
    """What the search will need after this step, if both terms of the cells `onward` go on linearly.

    A step too many is costly to guess, since it is the one that needs the most precision.
    """
    table, some, last = cells.table, cells[onward], cells.table.nodes.last
    best, least = so_far.nodes[so_far.values.argmin(axis=0), np.arange(len(cells))], so_far.values.min(axis=0)
    steps = np.maximum((so_far.nodes[:, onward] >= 0).sum(axis=0) - np.array([[2], [1]]), 0)
    ends, value = so_far.nodes[steps, onward], so_far.values[steps[1], onward]
    (a, b), (terms_a, terms_b) = table.nodes.value(ends), some.terms(ends).swapaxes(0, 1)
    going = np.ones(len(some), bool)
    for ahead in range(_LOOKAHEAD + 1):
        node = here[some.row] + ahead * STRIDE
        going &= node <= last
        if ahead:
            yield node[going], some.row[going]
        if (b > a).all():
            node = np.minimum(node, last)
            terms = terms_b + (terms_b - terms_a) * (table.nodes.value(node) - b) / (b - a)
            before, value = value, some.objective(node, terms)
            lower = going & (value < least[onward])
            best[onward[lower]], least[onward[lower]] = node[lower], value[lower]
            going &= ~_risen(some, node, terms, value > before, least[onward])
    best[onward[going]] = -1
    best, row = best[best >= 0], cells.row[best >= 0]
    # Refinement starts with the two nearest midpoints.
    yield np.clip(best, STRIDE, last - STRIDE) + np.array([[STRIDE], [-STRIDE]]) // 2, row
    yield table.for_error_estimate(best, row)


def scan(cells: Cells) -> Scan:
    table, last = cells.table, cells.table.nodes.last
    rows = len(table.rows)
    here, step = np.zeros(rows, int), np.full(rows, STRIDE)  # by row: the node to try, and the step to it
    blocked = np.zeros(rows, bool)
    nodes, values = (
        np.full((last // STRIDE + 5, len(cells)), -1),
        np.full((last // STRIDE + 5, len(cells)), np.inf),
    )
    count, active = np.zeros(len(cells), int), np.arange(len(cells))
    cut_short = np.zeros(len(cells), bool)
    while len(active):
        live, onward = np.unique(cells.row[active]), active[~blocked[cells.row[active]]]
        table.require(here[live], live, _guesses(cells, Scan(nodes, values, cut_short), onward, here))
        known = table.known(np.clip(here, 0, last), np.arange(rows))

        at = active[known[cells.row[active]]]
        some = cells[at]
        node = here[some.row]
        terms = some.terms(node)
        value = some.objective(node, terms)
        risen = _risen(some, node, terms, value > values[count[at] - 1, at], values[:, at].min(axis=0))
        nodes[count[at], at], values[count[at], at] = node, value
        count[at] += 1
        going = np.ones(len(cells), bool)
        going[at] = ~risen & (node < last) & (terms[0] > -np.inf)

        blocked |= ~known
        step = np.where(blocked, step // 2, step)
        here = np.where(known, here + step, here - step)
        ended = active[going[active] & ((step < _FINEST_STEP) | (here < 0))[cells.row[active]]]
        top = values[np.maximum(count[ended] - 1, 0), ended]
        cut_short[ended] = ~(top > values[:, ended].min(axis=0) + _MARGIN)
        going[ended] = False
        active = active[going[active]]
    return Scan(nodes, values, cut_short)
