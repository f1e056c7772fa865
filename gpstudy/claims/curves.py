"""From a variable of the cube along n to a finding."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.claims.base import Finding, Measurement, Relation, Results
from gpstudy.claims.rates import FEWEST_SIZES, estimate_rate
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

_LEAST_STEP = 1.5  # between sizes; over a shorter one a slope is mostly noise
_POINTS_PER_LENGTH = 32  # along an axis; with fewer, slopes can be steady and yet far from their limit
_TRUTHS_LENGTH = 0.2
_MANY_CENTRES = 10


@dataclass(frozen=True)
class Case:
    """An experiment at one label of each of some dimensions, and at the sizes that were requested there."""

    results: Results
    data: xr.Dataset
    labels: dict[str, Any]

    @property
    def d(self) -> int:
        return int(self.labels.get("d", 1))

    @property
    def kind(self) -> str | None:
        return self.results.facts.get("kind")

    @property
    def nu0(self) -> float:
        return math.inf if self.kind == "smooth" else float(self.labels["nu0"])

    @property
    def uneven(self) -> str:
        """The unmet hypothesis, if the design is not quasi-uniform."""
        return "" if self.results.quasi_uniform(self.d) else "the design is not quasi-uniform"

    @property
    def is_regular(self) -> bool:
        """Whether quantities grow at the same rate from level to level.

        A singularity close to a point of the design acts for several levels as if it were that point.
        So it must lie alike on every level of the lattice, or be averaged over many places.
        """
        if self.kind not in ("self_similar", "singular"):
            return self.kind != "sobolev"
        centre = self.results.settings["truth"].get("centre", 0.5)
        if centre == "random":
            return self.data.sizes["replicate"] >= _MANY_CENTRES
        return self.results.settings["design"] == "dyadic" and abs(12 * centre - round(12 * centre)) < 1e-9

    def can_contradict(self, n: float) -> bool:
        """Whether a rate read up to n points is steady enough to count against a claim."""
        if self.results.measure not in ("variance", "trace", "scale", "prediction"):
            return True
        length = min(self.results.settings["kernel"]["lengthscale"], _TRUTHS_LENGTH)
        return self.is_regular and n ** (1 / self.d) * length >= _POINTS_PER_LENGTH

    def finding(
        self, relation: Relation, predicted: float, resolution: float, found: Measurement | None, **more: Any
    ) -> Finding:
        nu0 = None if self.kind == "smooth" else self.labels.get("nu0")
        labels: dict[str, Any] = {
            "d": self.labels.get("d"),
            "nu0": nu0,
            "estimator": self.labels.get("estimator"),
        }
        return Finding(relation, predicted, resolution, found, **(labels | more))

    def curve(self, values: xr.DataArray) -> tuple[Floats, Floats, str]:
        """The last unbroken run of sizes at which every replicate is `ok` and positive, and a note."""
        n = self.data["n"].values.astype(float)
        if not len(n):
            return n, np.empty((0, 1)), ""
        table = values.transpose("n", ...).values.reshape(len(n), -1)
        status = self.data["status"].transpose("n", ...).values.reshape(len(n), -1)
        good = ((status == Status.ok).all(axis=1)) & (np.isfinite(table) & (table > 0)).all(axis=1)
        stop = len(n) - int(good[::-1].argmax()) if good.any() else 0
        start = int(np.flatnonzero(~good[:stop]).max(initial=-1)) + 1
        worst = Status(status[stop:].max(initial=Status.ok))
        cause = "zero" if worst == Status.ok else worst.name
        note = f"sizes from n = {n[stop]:,.0f} on are left out as {cause}" if stop < len(n) else ""
        stop -= stop - start > 1 and n[stop - 1] < _LEAST_STEP * n[stop - 2]
        return n[start:stop], table[start:stop], note

    def rate(
        self,
        values: xr.DataArray,
        relation: Relation,
        predicted: float,
        estimator_of_rate: Callable[[Floats, Floats], Measurement | None] = estimate_rate,
        resolution: float | None = None,
        **more: Any,
    ) -> Finding:
        """The finding on a curve. Its details hold the curve itself, as a geometric mean over replicates."""
        n, table, note = self.curve(values)
        return self.finding(
            relation,
            predicted,
            resolution or (0.05 if self.d <= 2 else 0.15),
            estimator_of_rate(n, table) if len(n) >= FEWEST_SIZES else None,
            note="; ".join(filter(None, [more.pop("note", ""), note])),
            can_contradict=more.pop("can_contradict", True) and self.can_contradict(n.max(initial=0)),
            details={"sizes": n.astype(int), "curve": np.exp(np.log(table).mean(axis=1))},
            **more,
        )


def cases(results: Results, measure: str, *dims: str) -> Iterator[Case]:
    """Every combination of labels, if the experiment is of this measure."""
    if results.measure != measure:
        return
    for values in itertools.product(*(results.data[dim].values.tolist() for dim in dims)):
        labels = dict(zip(dims, values, strict=True))
        data = results.data.sel(labels)
        status = data["status"].isel(replicate=0, missing_dims="ignore")
        requested = (status != Status.not_requested).any([dim for dim in status.dims if dim != "n"])
        if requested.any():
            yield Case(results, data if "n" in labels else data.isel(n=requested.values), labels)
