"""Estimates of ν along n, as the cube holds them for one estimator, ν₀ and d."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpstudy.claims.base import Results
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status


@dataclass(frozen=True)
class Trajectories:
    """Carries no ν₀, so that what is measured from it cannot have seen the prediction."""

    d: int
    lengthscale: float
    n: np.ndarray  # floats on deep levels
    amplitudes: Floats
    nu: Floats  # (n, amplitude, replicate). Where the status is a limit this is a censored value.
    status: np.ndarray
    error: Floats
    deep: bool = False

    @property
    def levels(self) -> Floats:
        """On the dyadic design n = (2^level − 1)^d. On others, the level of a lattice with as many points."""
        return np.round(np.log2(self.n ** (1 / self.d) + 1), 9)

    @property
    def ok(self) -> np.ndarray:
        return self.status == Status.ok

    @property
    def unit(self) -> int:
        """The place of the amplitude nearest 1."""
        return int(abs(np.log(self.amplitudes)).argmin())

    @property
    def tail(self) -> int:
        """The place of the first size in the tail: the last third of the sizes, and at least two."""
        return max(0, len(self.n) - max(2, len(self.n) // 3))

    def first(self, sizes: int | None = None, replicates: int | None = None) -> Trajectories:
        part = slice(sizes), slice(None), slice(replicates)
        return replace(
            self, n=self.n[:sizes], nu=self.nu[part], status=self.status[part], error=self.error[part]
        )

    def envelopes(self) -> tuple[Floats, Floats]:
        """inf and sup of ν̂_m over m ≥ n, for each trajectory. Censored values count at their limit."""
        return np.fmin.accumulate(self.nu[::-1])[::-1], np.fmax.accumulate(self.nu[::-1])[::-1]

    def tail_summary(self) -> dict[str, float]:
        """The empirical lim inf and lim sup over all replicates, as fields of a verdict."""
        least, most = (envelope[self.tail, self.unit] for envelope in self.envelopes())
        return {
            "lim_inf": np.fmin.reduce(least),
            "lim_sup": np.fmax.reduce(most),
            "tail_from_n": self.n[self.tail],
            "n": self.n[-1],
            "amplitude": self.amplitudes[self.unit],
            "replicates": self.nu.shape[2],
            "censored": (~self.ok[self.tail :, self.unit]).sum(),
        }


def _from_cube(results: Results, estimator: str, nu0: float, d: int, prefix: str, axis: str) -> Trajectories:
    """At the sizes and replicates that were requested in this d."""
    data, case = results.data, {"estimator": estimator, "nu0": nu0, "d": d}
    place = {dim: data.get_index(dim).get_loc(label) for dim, label in case.items()}
    nu, status, error = (
        data.variables[prefix + name].isel(place).transpose(axis, "amplitude", "replicate").values
        for name in ("nu", "status", "error")
    )
    requested = status != Status.not_requested
    sizes, replicates = requested.any(axis=(1, 2)), requested.any(axis=(0, 1))
    labels = data[axis].values[sizes]
    n = (2.0**labels - 1) ** d if prefix else labels
    nu, status, error = (array[sizes][:, :, replicates] for array in (nu, status, error))
    lengthscale, amplitudes = results.settings["kernel"]["lengthscale"], data["amplitude"].values
    return Trajectories(d, lengthscale, n, amplitudes, nu, status, error, deep=bool(prefix))


def trajectories(results: Results, estimator: str, nu0: float, d: int) -> Trajectories:
    """On the sizes up to `max_n`."""
    return _from_cube(results, estimator, nu0, d, "", "n")


def longest_trajectories(results: Results, estimator: str, nu0: float, d: int) -> Trajectories:
    """The deep levels, as far as the rounding of the truth lets them go, or else the sizes up to `max_n`."""
    visited = trajectories(results, estimator, nu0, d)
    if "deep_nu" not in results.data:
        return visited
    deep = _from_cube(results, estimator, nu0, d, "deep_", "level")
    supported = (deep.status[:, deep.unit] != Status.data_limited).any(axis=1)
    deep = deep.first(sizes=int(np.flatnonzero(supported).max(initial=-1)) + 1)
    return deep if len(deep.n) and deep.n[-1] > visited.n[-1] else visited


def each_case(results: Results) -> Iterator[tuple[str, float, int]]:
    """The estimator, ν₀ and d of each set of trajectories. Nothing, for an experiment of another measure."""
    if results.measure == "smoothness":
        for d in results.data["d"].values.tolist():
            for nu0 in results.data["nu0"].values.tolist():
                for estimator in results.data["estimator"].values.tolist():
                    yield estimator, nu0, d
