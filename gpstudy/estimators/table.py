"""The terms that a search has evaluated so far. Every objective of the search is read from this one table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.choice import Method
from gpstudy.estimators.nodes import Nodes
from gpstudy.estimators.objectives import Terms
from gpstudy.numerics.arithmetic import Floats, Ints

NO_ROW = -1


@dataclass(frozen=True)
class LogTerms:
    """`Terms` with the logarithms of the data fits, which on deep levels overflow float64."""

    log_data_fit: Floats  # (family, series)
    log_det: Floats  # (family,)
    log_rounding_fit: Floats  # (series,)
    bits: int

    @classmethod
    def of(cls, terms: Terms | LogTerms) -> LogTerms:
        if isinstance(terms, LogTerms):
            return terms
        with np.errstate(divide="ignore"):
            return cls(np.log(terms.data_fit), terms.log_det, np.log(terms.rounding_fit), terms.bits)


Request = tuple[Method, float, tuple[int, ...]]  # a method, a parameter value, and ascending sizes
# Answers one round's requests, each with its terms by size. Sizes beyond the precision ladder are left out.
Evaluator = Callable[[Sequence[Request]], Iterable[Mapping[int, Terms | LogTerms]]]


class Table:
    """Terms by node and row, where a row is a method and a size. Each is evaluated at most once.

    The rows for `methods` come first. `cruder` and `finer` give, for each row, the row of the same size with
    half and with twice the neighbours, or NO_ROW.
    """

    def __init__(
        self, nodes: Nodes, methods: Mapping[int, Method], series: int, evaluator: Evaluator
    ) -> None:
        self.nodes, self.evaluator = nodes, evaluator
        self.rows = [(method, n) for n, method in methods.items()]
        cruder = {(method, n): (method.cruder(), n) for method, n in self.rows if method.neighbours}
        finer = {}
        for method, n in list(self.rows):
            for more in method.refinements(n):
                finer[method, n], method = (more, n), more
        self.rows += [*finer.values(), *cruder.values()]
        number = {row: r for r, row in enumerate(self.rows)}
        self.cruder, self.finer = (
            np.array([number[other[row]] if row in other else NO_ROW for row in self.rows])
            for other in (cruder, finer)
        )
        self.n = np.array([n for _, n in self.rows], float)
        self._rows_of: dict[Method, list[int]] = defaultdict(list)
        for r, (method, _) in enumerate(self.rows):
            self._rows_of[method].append(r)

        # The terms lie in numbered entries. Entry 0 is NaN, and stands both for what has not been evaluated
        # and for what is beyond the precision ladder.
        self._entry = np.zeros((nodes.last + 1, len(self.rows)), np.int32)
        self._asked = np.zeros(self._entry.shape, bool)
        self._log_fit, self._log_rounding = np.full((1, 2, series), np.nan), np.full((1, series), np.nan)
        self._log_det, self._bits = np.full((1, 2), np.nan), np.zeros(1, int)

    def require(self, node: Ints, row: Ints) -> None:
        """Evaluate whichever of these pairs are missing, in one round."""
        if not (missing := self._missing(node, row)):
            return
        requests = [
            (method, float(self.nodes.value(k)), tuple(sorted(self.rows[r][1] for r in rows)))
            for (k, method), rows in missing.items()
        ]
        found: list[LogTerms] = []
        for ((k, _), rows), by_size in zip(missing.items(), self.evaluator(requests), strict=True):
            self._asked[k, rows] = True
            for r in rows:
                if terms := by_size.get(self.rows[r][1]):
                    self._entry[k, r] = len(self._bits) + len(found)
                    found.append(LogTerms.of(terms))
        if found:
            self._log_fit = np.concatenate([self._log_fit, [terms.log_data_fit for terms in found]])
            self._log_det = np.concatenate([self._log_det, [terms.log_det for terms in found]])
            self._log_rounding = np.concatenate([self._log_rounding, [t.log_rounding_fit for t in found]])
            self._bits = np.concatenate([self._bits, [terms.bits for terms in found]])

    def _missing(self, node: Ints, row: Ints) -> dict[tuple[int, Method], list[int]]:
        """By node and method, the rows that one evaluation is to serve. The costliest come first."""
        wanted = np.zeros_like(self._asked)
        wanted[node, row] = True
        missing = defaultdict(list)
        for k, r in np.argwhere(wanted & ~self._asked)[::-1].tolist():
            missing[k, self.rows[r][0]].append(r)
        for (k, method), rows in missing.items():
            if method.neighbours:  # a sparse engine passes through the smaller sizes anyway
                others = np.array(self._rows_of[method])
                rows[:] = others[~self._asked[k, others] & (self.n[others] <= self.n[rows].max())].tolist()
        return missing

    def known(self, node: Ints, row: Ints) -> np.ndarray:
        return self._entry[node, row] > 0

    def log_data_fit(self, node: Ints, row: Ints, family: Ints, series: Ints) -> Floats:
        return self._log_fit[self._entry[node, row], family, series]

    def log_det(self, node: Ints, row: Ints, family: Ints) -> Floats:
        return self._log_det[self._entry[node, row], family]

    def log_rounding_fit(self, node: Ints, row: Ints, series: Ints) -> Floats:
        return self._log_rounding[self._entry[node, row], series]

    def bits(self, node: Ints, row: Ints) -> Ints:
        return self._bits[self._entry[node, row]]
