"""Many small polynomial interpolants at once, in Newton's form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpstudy.numerics.arithmetic import Floats


@dataclass(frozen=True)
class Interpolants:
    nodes: Floats  # (node, cell)
    coefficients: Floats  # (node, function, cell)

    @classmethod
    def through(cls, nodes: Floats, values: Floats) -> Interpolants:
        """Cells with fewer nodes than others end in NaN nodes."""
        table = values.copy()
        for k in range(1, len(nodes)):
            table[k:] = (table[k:] - table[k - 1 : -1]) / (nodes[k:] - nodes[:-k])[:, None]
        missing = np.isnan(nodes)
        return cls(np.where(missing, 0.0, nodes), np.where(missing[:, None], 0.0, table))

    def first(self, count: np.ndarray) -> Interpolants:
        """The interpolants through each cell's first `count` nodes."""
        kept = np.arange(len(self.nodes))[:, None] < count
        return Interpolants(self.nodes, self.coefficients * kept[:, None])

    def __call__(self, at: Floats) -> Floats:
        """Values (function, point, cell) at points (point, cell)."""
        values = np.zeros((self.coefficients.shape[1], *at.shape))
        for node, coefficient in zip(self.nodes[::-1], self.coefficients[::-1], strict=True):
            values *= at - node
            values += coefficient[:, None]
        return values
