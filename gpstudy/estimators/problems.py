"""The minimisation problems of a search: one for each estimator, size, amplitude and series."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpstudy.estimators.objectives import FAMILIES, Estimator
from gpstudy.estimators.table import Table
from gpstudy.numerics.arithmetic import Floats, Ints

LARGEST_LOG_FIT = 690.0  # beyond which, either way, a data fit leaves the range of float64
_LARGEST_OBJECTIVE = 1e305  # so that differences of objectives stay finite


@dataclass(frozen=True)
class Problems:
    """Many problems at once. Every array, of these or of nodes and terms, has the problem as its last axis.

    An array of terms has a first axis of two: the logarithm of the data fit, and the log-determinant. Both
    are smooth in the node, and so can be interpolated.
    """

    table: Table
    estimators: Sequence[Estimator]
    estimator: Ints  # a place in `estimators`
    row: Ints  # of the table
    series: Ints
    log_weight: Floats  # the logarithm of (amplitude/σ)², by which the data fit is multiplied

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, key: np.ndarray | slice) -> Problems:
        numbers = self.estimator[key], self.row[key], self.series[key]
        return Problems(self.table, self.estimators, *numbers, self.log_weight[key])

    def on_rows(self, row: Ints) -> Problems:
        return replace(self, row=row)

    @property
    def n(self) -> Floats:
        return self.table.n[self.row]

    @property
    def family(self) -> Ints:
        """The index in FAMILIES of each problem's estimator."""
        return np.array([FAMILIES.index(e.family) for e in self.estimators])[self.estimator]

    @property
    def cross_validates(self) -> np.ndarray:
        return self.family == FAMILIES.index("cv")

    @property
    def profiled(self) -> np.ndarray:
        return np.array([e.profiled for e in self.estimators])[self.estimator]

    def terms(self, node: Ints) -> Floats:
        table, family = self.table, self.family
        return np.stack(
            [table.log_data_fit(node, self.row, family, self.series), table.log_det(node, self.row, family)]
        )

    def objective(self, node: Floats | Ints, terms: Floats) -> Floats:
        all_log_fits, all_n, parameter = terms[0] + self.log_weight, self.n, self.table.nodes.value(node)
        values = np.empty(all_log_fits.shape)
        for k, estimator in enumerate(self.estimators):
            own = self.estimator == k if len(self.estimators) > 1 else slice(None)
            log_fit, log_det, n = all_log_fits[..., own], terms[1][..., own], all_n[own]
            fit = np.exp(np.clip(log_fit, -LARGEST_LOG_FIT, LARGEST_LOG_FIT))
            if estimator.profiled:
                # Rescaling the kernel leaves a profiled objective as it is, and brings the data fit into range.
                fit, log_det = (
                    np.broadcast_to(n, fit.shape),
                    log_det + n * np.maximum(log_fit - np.log(n), -1e5),
                )
            with np.errstate(over="ignore"):
                values[..., own] = estimator.objective(fit, log_det, n, parameter[..., own])
        return np.minimum(values, _LARGEST_OBJECTIVE)
