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

    def guesses(live: Ints) -> Iterator[Guess]:
        for ahead in range(STRIDE, (_LOOKAHEAD + 1) * STRIDE, STRIDE):
            onward = live[~blocked[live] & (here[live] + ahead <= last)]
            yield here[onward] + ahead, onward
        best = values.argmin(axis=0)
        passed = np.flatnonzero(best < count - 1)
        yield table.for_error_estimate(nodes[best[passed], passed], cells.row[passed])

    while len(active):
        live = np.unique(cells.row[active])
        table.require(here[live], live, guesses(live))
        known = table.known(np.clip(here, 0, last), np.arange(rows))

        at = active[known[cells.row[active]]]
        some = cells[at]
        node = here[some.row]
        terms = some.terms(node)
        value = some.objective(node, terms)
        risen = (value > values[count[at] - 1, at]) & (
            some.objective(node, terms - _RELAPSE) > values[:, at].min(axis=0) + _MARGIN
        )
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
