"""The parameter values at which terms are evaluated, and the terms found there."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.choice import Method
from gpstudy.estimators.objectives import Terms
from gpstudy.numerics.arithmetic import Floats, Ints

STRIDE = 256  # nodes per step of the scan
_LONGEST_STEP = 0.36  # in the logarithm of the parameter

Request = tuple[Method, float, tuple[int, ...]]  # a method, a parameter value, and ascending sizes
Evaluator = Callable[[Sequence[Request]], Iterable[dict[int, Terms]]]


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
    """Terms by node and row, where a row is a method and a size. Each is evaluated at most once."""

    def __init__(
        self, nodes: Nodes, rows: Sequence[tuple[Method, int]], series: int, evaluator: Evaluator
    ) -> None:
        self.nodes, self.rows, self.evaluator = nodes, rows, evaluator
        self.n = np.array([n for _, n in rows])
        # Slot 0 stays NaN, and stands for both what is unknown and what is beyond the precision ladder.
        self._slot = np.zeros((nodes.last + 1, len(rows)), np.int64)
        self._asked = np.zeros(self._slot.shape, bool)
        self._data_fit, self._rounding_fit = np.full((1, 2, series), np.nan), np.full((1, series), np.nan)
        self._log_det, self._bits = np.full((1, 2), np.nan), np.zeros(1, int)

    def require(self, node: Ints, row: Ints, spare: Iterable[tuple[int, int]] = ()) -> None:
        """Evaluate what is missing. If anything is, `spare` pairs of node and row go into the same batch."""
        wanted = np.zeros_like(self._asked)
        wanted[node, row] = True
        if not (wanted & ~self._asked).any():
            return
        for pair in spare:
            wanted[pair] = True
        batch: dict[tuple[int, Method], list[int]] = defaultdict(list)
        for k, r in np.argwhere(wanted & ~self._asked):
            batch[k, self.rows[r][0]].append(r)
        self._asked |= wanted
        # The costliest first, so that a pool's workers finish together.
        keys = sorted(batch, key=lambda key: (-key[1].neighbours, -key[0]))
        requests = [
            (m, float(self.nodes.value(k)), tuple(sorted(self.n[batch[k, m]].tolist()))) for k, m in keys
        ]
        found: list[Terms] = []
        for key, by_size in zip(keys, self.evaluator(requests), strict=True):
            for r in batch[key]:
                if self.n[r] in by_size:
                    self._slot[key[0], r] = len(self._bits) + len(found)
                    found.append(by_size[self.n[r]])
        if found:
            self._data_fit = np.concatenate([self._data_fit, [terms.data_fit for terms in found]])
            self._rounding_fit = np.concatenate([self._rounding_fit, [terms.rounding_fit for terms in found]])
            self._log_det = np.concatenate([self._log_det, [terms.log_det for terms in found]])
            self._bits = np.concatenate([self._bits, [terms.bits for terms in found]])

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
