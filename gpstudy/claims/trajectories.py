"""Estimates of ν along n, as the cube holds them for one estimator, ν₀ and d."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gpstudy.claims.base import Results
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Trajectories:
    """Carries no ν₀, so that what is measured from it cannot have seen the prediction."""

    data: xr.Dataset
    d: int
    family: str  # whose terms the estimator uses
    period: int  # after how many sizes the points around a singularity may repeat their pattern; 0 for never
    aligned: bool = False  # whether that pattern is known to repeat

    @cached_property
    def n(self) -> Ints:
        return self.data["n"].values

    @cached_property
    def amplitudes(self) -> Floats:
        return self.data["amplitude"].values

    @cached_property
    def nu(self) -> Floats:
        """(n, amplitude, replicate). Where the status is a limit this is a censored value."""
        return self.data["nu"].values

    @cached_property
    def ok(self) -> np.ndarray:
        return self.data["status"].values == Status.ok

    @property
    def unit(self) -> int:
        """The place of the amplitude nearest 1."""
        return int(abs(np.log(self.amplitudes)).argmin())

    @property
    def tail(self) -> int:
        """The place of the first size in the tail: the last third of the sizes, and at least two."""
        return max(0, len(self.n) - max(2, len(self.n) // 3))

    def envelopes(self) -> tuple[Floats, Floats]:
        """inf and sup of ν̂_m over m ≥ n, for each trajectory. Censored values count at their limit."""
        return np.fmin.accumulate(self.nu[::-1])[::-1], np.fmax.accumulate(self.nu[::-1])[::-1]

    def tail_summary(self, amplitude: int) -> dict[str, float]:
        """The empirical lim inf and lim sup over all replicates, as fields of a verdict."""
        least, most = (envelope[self.tail, amplitude] for envelope in self.envelopes())
        return {
            "lim_inf": np.fmin.reduce(least),
            "lim_sup": np.fmax.reduce(most),
            "tail_from_n": self.n[self.tail],
            "n": self.n[-1],
            "amplitude": self.amplitudes[amplitude],
            "replicates": self.nu.shape[2],
            "censored": (~self.ok[self.tail :, amplitude]).sum(),
        }


def trajectories(results: Results, estimator: str, nu0: float, d: int) -> Trajectories:
    data = results.data.sel(estimator=estimator, nu0=nu0, d=d)
    family = results.facts["terms"][estimator]
    data = data.isel(n=np.flatnonzero(data["neighbours"].values >= 0)).sel(family=family)
    period = results.facts["period"][str(d)]
    return Trajectories(data, d, family, period, period > 0 and "python" not in results.settings["truth"])


def each_trajectories(results: Results) -> Iterator[tuple[str, float, Trajectories]]:
    """With their estimator and ν₀. Nothing, for an experiment of another measure."""
    if results.measure == "smoothness":
        for d in results.data["d"].values.tolist():
            for nu0 in results.data["nu0"].values.tolist():
                for estimator in results.data["estimator"].values.tolist():
                    yield estimator, nu0, trajectories(results, estimator, nu0, d)
