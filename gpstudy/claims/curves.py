"""From a variable of the cube along n to a finding."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.claims.base import Finding, Measurement, Relation, Results
from gpstudy.claims.envelopes import DECISIVE_LEVEL, FIRST_LEVEL, GO_DEEPER, envelope_slopes, worst_member
from gpstudy.claims.rates import FEWEST_SIZES, estimate_rate
from gpstudy.measures.base import NO_NU0
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

_LEAST_STEP = 1.5  # between sizes; over a shorter one a slope is mostly noise
POINTS_PER_LENGTH = 32  # along an axis; with fewer, slopes can be steady and yet far from their limit
_TRUTHS_LENGTH = 0.2
_STENCIL_ERROR = 0.02  # in the logarithm of a quantity on a deep level
_CURVE_POINTS = 60  # of a deep curve, in a verdict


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
        """The kind of the truth, such as "self_similar" or "sample_path". `model.truths.Kind` lists them."""
        return self.results.facts.get("kind")

    @property
    def nu0(self) -> float:
        return math.inf if self.kind == "smooth" else float(self.labels["nu0"])

    @property
    def uneven(self) -> str:
        """The unmet hypothesis, if the design is not quasi-uniform."""
        return self.results.unevenness(self.d)

    @property
    def unmet(self) -> str:
        """The unmet hypothesis, if the design is not quasi-uniform or the kernel's RKHS is not a Sobolev space."""
        other_kernel = not self.results.facts.get("sobolev_kernel", True)
        return self.uneven or "the kernel's RKHS is not known to be a Sobolev space" * other_kernel

    @property
    def rate_resolution(self) -> float:
        return 0.05 if self.d <= 2 else 0.15

    def resolves_lengthscale(self, n: float) -> bool:
        """Whether n points are dense enough for a rate to count against a claim."""
        if self.results.measure not in ("variance", "trace", "scale", "prediction", "quadrature"):
            return True
        length = min(self.results.lengthscale, _TRUTHS_LENGTH)
        return n ** (1 / self.d) * length >= POINTS_PER_LENGTH

    def finding(
        self, relation: Relation, predicted: float, resolution: float, found: Measurement | None, **more: Any
    ) -> Finding:
        undeclared = self.kind is None and "truth" in self.results.settings
        has_none = self.kind == "smooth" or (undeclared and tuple(self.results.settings["nu0"]) == NO_NU0)
        nu0 = None if has_none else self.labels.get("nu0")
        labels: dict[str, Any] = {
            "d": self.labels.get("d"),
            "nu0": nu0,
            "estimator": self.labels.get("estimator"),
        }
        return Finding(relation, predicted, resolution, found, **(labels | more))

    def curve(self, values: xr.DataArray, positive: bool = True) -> tuple[Floats, Floats, str]:
        """The last unbroken run of sizes at which every replicate is `ok` and positive, and a note."""
        n = self.data["n"].values.astype(float)
        if not len(n):
            return n, np.empty((0, 1)), ""
        table = values.transpose("n", ...).values.reshape(len(n), -1)
        status = self.data["status"].transpose("n", ...).values.reshape(len(n), -1)
        good = ((status == Status.ok).all(axis=1)) & (
            np.isfinite(table) & ((table > 0) | (not positive))
        ).all(axis=1)
        stop = len(n) - int(good[::-1].argmax()) if good.any() else 0
        start = int(np.flatnonzero(~good[:stop]).max(initial=-1)) + 1
        worst = Status(status[stop:].max(initial=Status.ok))
        cause = ("zero" if positive else "undefined") if worst == Status.ok else worst.name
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
            resolution or self.rate_resolution,
            estimator_of_rate(n, table) if len(n) >= FEWEST_SIZES else None,
            note="; ".join(filter(None, [more.pop("note", ""), note])),
            can_contradict=more.pop("can_contradict", True) and self.resolves_lengthscale(n.max(initial=0)),
            details={"sizes": n.astype(int), "curve": np.exp(np.log(table).mean(axis=1))},
            **more,
        )

    def function_rate(
        self, visited: Finding, deep: Callable[[xr.Dataset], xr.DataArray], can_contradict: bool = True
    ) -> Finding:
        """A function's rate, read again from the deep levels. `deep` gives the quantity's logarithm on those.

        Without deep levels the finding on the visited sizes stands, but cannot contradict: the smooth part of a
        function can hide its rate up to any size that can be visited.
        """
        shallow = replace(visited, can_contradict=False, remedy="use the dyadic design with deep levels")
        if "deep_status" not in self.data:
            return shallow
        status, logarithms = self.data["deep_status"], deep(self.data)
        axis = next(str(dim) for dim in status.dims if dim != "replicate")
        levels = self.data[axis].values
        requested = (status != Status.not_requested).any(axis).values
        table = logarithms.where(status == Status.ok).transpose(axis, "replicate").values[:, requested]
        used, log_n = np.isfinite(table) & (levels >= FIRST_LEVEL)[:, None], self.d * np.log(2.0**levels - 1)
        errors = np.full(len(levels), _STENCIL_ERROR)
        members = [envelope_slopes(log_n[k], y[k], errors[k]) for y, k in zip(table.T, used.T, strict=True)]
        if not members or not all(members):
            return shallow
        shown = np.flatnonzero(used.all(axis=1))
        shown = shown[:: -math.ceil(max(len(shown), 1) / _CURVE_POINTS)][::-1]
        curve = {
            "log10_n": log_n[shown] / math.log(10),
            "log10_curve": table[shown].mean(axis=1) / math.log(10),
        }
        return replace(
            visited,
            measurement=worst_member(list(filter(None, members)), visited.relation),
            remedy=GO_DEEPER,
            can_contradict=can_contradict and all(levels[own].max() >= DECISIVE_LEVEL for own in used.T),
            must_miss_by=visited.resolution,
            details={**visited.details, **curve},
        )


def cases(
    results: Results, measure: str, *dims: str, applies: Callable[[Case], bool] = lambda case: True
) -> Iterator[Case]:
    """Every combination of labels, if the experiment is of this measure.

    Selecting a case's data is slow, so `applies` is asked first, and sees the whole experiment's data.
    """
    if results.measure != measure:
        return
    for values in itertools.product(*(results.data[dim].values.tolist() for dim in dims)):
        labels = dict(zip(dims, values, strict=True))
        if not applies(Case(results, results.data, labels)):
            continue
        data = results.data.sel(labels)
        status = data["status"].isel(replicate=0, missing_dims="ignore")
        requested = (status != Status.not_requested).any([dim for dim in status.dims if dim != "n"])
        if requested.any():
            yield Case(results, data if "n" in labels else data.isel(n=requested.values), labels)
