"""Cells: the objective functions that one table of terms has to minimise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.estimators.nodes import Table
from gpstudy.estimators.objectives import FAMILIES, Estimator
from gpstudy.numerics.arithmetic import Floats, Ints


@dataclass(frozen=True)
class Cells:
    """Flat arrays over cells. Arrays of nodes and terms have the cell as their last axis."""

    table: Table
    estimators: Sequence[Estimator]
    estimator: Ints
    row: Ints
    series: Ints
    log_weight: Floats  # of (amplitude/σ)², by which the data fit is multiplied

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, key: np.ndarray | slice) -> Cells:
        numbers = self.estimator[key], self.row[key], self.series[key]
        return Cells(self.table, self.estimators, *numbers, self.log_weight[key])

    @property
    def n(self) -> Ints:
        return self.table.n[self.row]

    def terms(self, node: Ints) -> Floats:
        """The logarithm of the data fit, and the log-determinant: both are smooth in the node."""
        family = np.array([FAMILIES.index(e.family) for e in self.estimators])[self.estimator]
        with np.errstate(divide="ignore"):
            log_fit = np.log(self.table.data_fit(node, self.row, family, self.series))
        return np.stack([log_fit, self.table.log_det(node, self.row, family)])

    def objective(self, node: Floats | Ints, terms: Floats) -> Floats:
        fit = np.exp(np.clip(terms[0] + self.log_weight, -690, 690))
        n, parameter = self.n, self.table.nodes.value(node)
        values = np.empty(fit.shape)
        for k, estimator in enumerate(self.estimators):
            own = self.estimator == k if len(self.estimators) > 1 else slice(None)
            values[..., own] = estimator.objective(
                fit[..., own], terms[1][..., own], n[own], parameter[..., own]
            )
        return values
