"""The points and values to which a model is fitted: a caller's own, or those of a study's design."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpstudy.engines.base import ByPoint
from gpstudy.engines.choice import Sample
from gpstudy.estimators.inputs import power_of_two
from gpstudy.model.data import Data
from gpstudy.model.domain import Domain
from gpstudy.numerics.arithmetic import FLOAT64, Arithmetic, Floats, Numbers


@dataclass(frozen=True)
class Observed:
    """Checked points and values. A point may repeat only where every model that is tried has noise."""

    domain: Domain
    x: Floats
    y: Floats
    resolution: float = 0.0  # the step to which y was rounded

    def __getitem__(self, rows: np.ndarray) -> Observed:
        return replace(self, x=self.x[rows], y=self.y[rows])


@dataclass(frozen=True, kw_only=True)
class Sequenced(Observed):
    """The first points of a study's design, for isotropic models without a mean. They stay as they are, in order."""

    sample: Sample  # of the embedded points, with values in all their precision, as multiples of `y_unit`
    y_unit: float

    @classmethod
    def of(cls, domain: Domain, x: Floats, observed: Sample, series: int) -> Sequenced:
        """One series of a sample, at its first points x."""
        n, grid = len(x), observed.grid
        y = observed.data.values(n, FLOAT64)[:, series]
        unit = float(power_of_two(abs(y).max()))
        sample = Sample(
            observed.x[:n], _OneSeries(observed.data, series, unit), grid.level(n) if grid else None
        )
        return cls(domain, x, y, sample=sample, y_unit=unit)


class _OneSeries(ByPoint):
    """Of some data, over a power of two. A function is evaluated afresh on each rung of the ladder."""

    def __init__(self, data: Data, series: int, unit: float) -> None:
        self.data, self.column, self.unit, self.series = data, slice(series, series + 1), unit, 1

    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        with arithmetic.working():
            return self.data.values(n, arithmetic)[:, self.column] / self.unit

    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        with arithmetic.working():
            return self.data.rows(which, arithmetic)[:, self.column] / self.unit

    def rounding(self, n: int) -> Floats:
        return self.data.rounding(n)[self.column] / self.unit**2
