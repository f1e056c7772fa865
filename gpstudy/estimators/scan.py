"""The first stage of a search: step up from the lower bound until the objective has clearly risen.

Large parameter values are the costly ones, since they need the most precision, so each problem stops as early
as it safely can. Problems on the same row step together. When a row's next node is beyond the precision
ladder, the row goes back and halves its step, to close in on the last node that can be evaluated.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.nodes import NO_NODE, STRIDE
from gpstudy.estimators.problems import Problems
from gpstudy.numerics.arithmetic import Floats, Ints

# At larger ν the likelihood's data fit can fall back only by a modest factor (Karvonen 2023, Lemma 3.10).
# The objective has clearly risen when it would stay well above its minimum even then.
_RELAPSE = np.array([math.log(1.5), 0.0])[:, None]
_MARGIN = 25.0
# CV's residuals count as falling while log(data fit) grows by less than this share of the fall in log(variance).
_KEEPING_PACE = 0.75
_DEEPEST_COLLAPSE = math.log(1e6)  # a CV data fit above 1e6 per point is not expected to fall back
_FINEST_STEP = STRIDE // 8


@dataclass(frozen=True)
class Scan:
    nodes: Ints  # (step, problem), ascending; NO_NODE once a problem has stopped
    values: Floats  # the objective there; ∞ once a problem has stopped
    cut_short: np.ndarray  # the precision ladder ended before the objective had turned upwards

    @property
    def reached(self) -> Ints:
        return self.nodes.max(axis=0)

    def step_above(self, node: Floats | int) -> Ints:
        """For each problem, the later of the two successive steps between which a node lies."""
        taken = self.nodes != NO_NODE
        return np.minimum(np.maximum((taken & (self.nodes < node)).sum(axis=0), 1), taken.sum(axis=0) - 1)

    def around(self, node: Floats | int) -> Ints:
        """For each problem, the nodes of the two successive steps between which a node lies."""
        upper = self.step_above(node)
        return np.maximum(self.nodes[np.maximum([upper - 1, upper], 0), np.arange(len(upper))], 0)


def residuals_still_fall(problems: Problems, before: Floats, after: Floats) -> np.ndarray:
    """Whether a smoother kernel has just predicted the left-out values much better, by CV's terms.

    Lemma 3.10 does not cover CV. While its residuals are falling, its data fit can collapse at a larger ν.
    Once the roughness of the data holds them up, the data fit grows as fast as the variances shrink. Nor
    can a collapse save a data fit that is vast already: it would be too narrow to lie on any node.
    """
    with np.errstate(invalid="ignore"):
        growth, shrinkage = after[0] - before[0], (before[1] - after[1]) / problems.n
        within_reach = after[0] + problems.log_weight - np.log(problems.n) < _DEEPEST_COLLAPSE
    return problems.cross_validates & (growth < _KEEPING_PACE * shrinkage) & within_reach


class _Trail:
    """The steps that each problem has taken so far."""

    def __init__(self, problems: Problems) -> None:
        shape = problems.table.nodes.last // STRIDE + 5, len(problems)
        self.problems = problems
        self.nodes, self.values = np.full(shape, NO_NODE), np.full(shape, np.inf)
        self.steps = np.zeros(len(problems), int)

    def extend(self, which: Ints, node: Ints) -> np.ndarray:
        """Take these problems one step further, and say which of them are now finished."""
        some, step = self.problems[which], self.steps[which]
        terms = some.terms(node)
        value = some.objective(node, terms)
        rising = value > self.values[step - 1, which]
        well_above = some.objective(node, terms - _RELAPSE) > self.values[:, which].min(axis=0) + _MARGIN
        may_fall = residuals_still_fall(some, some.terms(self.nodes[step - 1, which]), terms)
        self.nodes[step, which], self.values[step, which] = node, value
        self.steps[which] += 1
        no_data = terms[0] == -np.inf
        return (rising & well_above & ~may_fall) | (node == some.table.nodes.last) | no_data

    def has_turned(self, which: Ints) -> np.ndarray:
        latest = self.values[np.maximum(self.steps[which] - 1, 0), which]
        return latest > self.values[:, which].min(axis=0) + _MARGIN


def scan(problems: Problems) -> Scan:
    table, row, trail = problems.table, problems.row, _Trail(problems)
    all_rows = np.arange(len(table.rows))
    next_node, step = np.zeros(len(all_rows), int), np.full(len(all_rows), STRIDE)
    met_the_end = np.zeros(len(all_rows), bool)  # of the precision ladder
    unfinished, cut_short = np.ones(len(problems), bool), np.zeros(len(problems), bool)
    while unfinished.any():
        busy_rows = np.unique(row[unfinished])
        table.require(next_node[busy_rows], busy_rows)
        known = table.known(np.clip(next_node, 0, table.nodes.last), all_rows)
        stepping = np.flatnonzero(unfinished & known[row])
        unfinished[stepping] = ~trail.extend(stepping, next_node[row[stepping]])

        met_the_end |= ~known
        step = np.where(met_the_end, step // 2, step)
        next_node = np.where(known, next_node + step, next_node - step)
        stuck = np.flatnonzero(unfinished & ((step < _FINEST_STEP) | (next_node < 0))[row])
        cut_short[stuck], unfinished[stuck] = ~trail.has_turned(stuck), False
    return Scan(trail.nodes, trail.values, cut_short)
