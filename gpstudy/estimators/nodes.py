"""The parameter values at which a search may evaluate the objective's terms."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpstudy.numerics.arithmetic import Floats, Ints

STRIDE = 256  # nodes per step of the scan
NO_NODE = -1  # pads a column of nodes that is shorter than the others
_LONGEST_STEP = 0.36  # the longest step of the scan, in the logarithm of the parameter


@dataclass(frozen=True)
class Nodes:
    """Values numbered from 0 to `last`, evenly spaced in the logarithm. They depend on the bounds alone."""

    low: float
    high: float

    @property
    def last(self) -> int:
        return STRIDE * max(4, math.ceil(math.log(self.high / self.low) / _LONGEST_STEP))

    @property
    def unit(self) -> float:
        """The logarithm of the ratio between one node and the next."""
        return math.log(self.high / self.low) / self.last

    def value(self, node: Floats | Ints | float) -> Floats:
        return np.where(np.equal(node, self.last), self.high, self.low * np.exp(np.multiply(node, self.unit)))

    def nearest(self, value: float) -> int:
        return round(math.log(value / self.low) / self.unit)

    def scan(self) -> Ints:
        return np.arange(0, self.last + 1, STRIDE)
