"""The parameter values at which terms are evaluated, and the terms found there."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.choice import Method
from gpstudy.estimators.objectives import Terms
from gpstudy.numerics.arithmetic import Floats, Ints

STRIDE = 256  # nodes per step of the scan
_LONGEST_STEP = 0.36  # in the logarithm of the parameter

Request = tuple[Method, float, tuple[int, ...]]  # a method, a parameter value, and ascending sizes
# Answers the requests. It is also given guesses at later ones, the likeliest first, which it is free to ignore.
Evaluator = Callable[[Sequence[Request], Iterable[Request]], Iterable[dict[int, Terms]]]
Guess = tuple[Ints, Ints]  # nodes and their rows


@dataclass(frozen=True)
class Nodes:
    """Numbered values, evenly spaced in the logarithm. They depend on the bounds alone."""

    low: float
    high: float

    @property
    def last(self) -> int:
        return STRIDE * max(4, math.ceil(math.log(self.high / self.low) / _LONGEST_STEP))

    @property
    def unit(self) -> float:
        return math.log(self.high / self.low) / self.last

    def value(self, node: Floats | Ints | float) -> Floats:
        return np.where(np.equal(node, self.last), self.high, self.low * np.exp(np.multiply(node, self.unit)))

    def scan(self) -> Ints:
        return np.arange(0, self.last + 1, STRIDE)


class Table:
    """Terms by node and row, where a row is a method and a size. Each is evaluated at most once.

    The rows for `methods` come first. `cruder` and `finer` give each row's counterparts, or −1 if it has none.
    """

    def __init__(
        self, nodes: Nodes, methods: Mapping[int, Method], series: int, evaluator: Evaluator
    ) -> None:
        self.nodes, self.evaluator = nodes, evaluator
        self.rows = [(method, n) for n, method in methods.items()]
        cruder = {(method, n): (method.cruder(), n) for method, n in self.rows if method.neighbours}
        finer = {}
        for method, n in self.rows:  # which grows as it is read
            if method.step_at(n):
                finer[method, n] = method.finer(), n
                self.rows.append(finer[method, n])
        self.rows += cruder.values()
        number = {row: r for r, row in enumerate(self.rows)}
        self.cruder, self.finer = (
            np.array([number[other[row]] if row in other else -1 for row in self.rows])
            for other in (cruder, finer)
        )
        self.n = np.array([n for _, n in self.rows])
        # Slot 0 stays NaN, and stands for both what is unknown and what is beyond the precision ladder.
        self._slot = np.zeros((nodes.last + 1, len(self.rows)), np.int64)
        self._asked = np.zeros(self._slot.shape, bool)
        self._data_fit, self._rounding_fit = np.full((1, 2, series), np.nan), np.full((1, series), np.nan)
        self._log_det, self._bits = np.full((1, 2), np.nan), np.zeros(1, int)

    def _missing(self, node: Ints, row: Ints) -> dict[tuple[int, Method], list[int]]:
        """The rows that each evaluation is to serve. A sparse engine passes through the smaller sizes anyway."""
        wanted = np.zeros_like(self._asked)
        wanted[node, row] = True
        batch = defaultdict(list)
        for k, r in np.argwhere(wanted & ~self._asked)[::-1]:  # the costliest first
            batch[k, self.rows[r][0]].append(r)
        for (k, method), rows in batch.items():
            if method.neighbours:
                smaller = ~self._asked[k] & (self.n <= self.n[rows].max())
                rows[:] = [r for r in np.flatnonzero(smaller) if self.rows[r][0] == method]
        return batch

    def _requests(self, batch: Mapping[tuple[int, Method], list[int]]) -> Iterator[Request]:
        for (k, method), rows in batch.items():
            yield method, float(self.nodes.value(k)), tuple(sorted(self.n[rows].tolist()))

    def require(self, node: Ints, row: Ints, guesses: Iterable[Guess] = ()) -> None:
        """Evaluate what is missing. The guesses are worked out only if the evaluator looks at them."""
        if not (batch := self._missing(node, row)):
            return
        for (k, _), rows in batch.items():
            self._asked[k, rows] = True
        likely = (request for guess in guesses for request in self._requests(self._missing(*guess)))
        found: list[Terms] = []
        for key, by_size in zip(batch, self.evaluator(list(self._requests(batch)), likely), strict=True):
            for r in batch[key]:
                if self.n[r] in by_size:
                    self._slot[key[0], r] = len(self._bits) + len(found)
                    found.append(by_size[self.n[r]])
        if found:
            self._data_fit = np.concatenate([self._data_fit, [terms.data_fit for terms in found]])
            self._rounding_fit = np.concatenate([self._rounding_fit, [terms.rounding_fit for terms in found]])
            self._log_det = np.concatenate([self._log_det, [terms.log_det for terms in found]])
            self._bits = np.concatenate([self._bits, [terms.bits for terms in found]])

    def for_error_estimate(self, minimum: Floats | Ints, row: Ints) -> Guess:
        """What minima at these nodes will need: the cruder rows, at the steps of the scan on either side."""
        sparse = self.cruder[row] >= 0
        steps = minimum[sparse] / STRIDE
        return STRIDE * np.array([np.floor(steps), np.ceil(steps)], int), self.cruder[row[sparse]]

    def known(self, node: Ints, row: Ints) -> np.ndarray:
        return self._slot[node, row] > 0

    def data_fit(self, node: Ints, row: Ints, family: Ints, series: Ints) -> Floats:
        return self._data_fit[self._slot[node, row], family, series]

    def log_det(self, node: Ints, row: Ints, family: Ints) -> Floats:
        return self._log_det[self._slot[node, row], family]

    def rounding_fit(self, node: Ints, row: Ints, series: Ints) -> Floats:
        return self._rounding_fit[self._slot[node, row], series]

    def bits(self, node: Ints, row: Ints) -> Ints:
        return self._bits[self._slot[node, row]]
