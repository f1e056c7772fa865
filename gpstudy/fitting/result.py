"""What a fit found, for programs and for people."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.engines.choice import EngineName
from gpstudy.estimators.intervals import curve
from gpstudy.estimators.joint import Joint
from gpstudy.estimators.kriging import krige
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.prediction import a_level, critical_value
from gpstudy.fitting.coordinates import Placement
from gpstudy.model.process import Model, Regression
from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.files import new_points
from gpstudy.readers.observations import listing, printable
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

_DIFFERENCE = (
    "ν is the order of the Matérn process that best explains the data, so it reflects their typical "
    "roughness; the Sobolev order is set by the roughest place. At an isolated kink ν may lie on either side of it."
)


@dataclass(frozen=True)
class Fitted:
    """What predictions and plots need."""

    placement: Placement
    all_inputs: tuple[str, ...]  # with those that never change
    x: Floats  # as the user gave them
    data: Observed
    centre: float  # the user's y is this plus that of `data`
    model: Model | None = None
    coefficients: Floats | None = None  # of the mean
    joint: Joint | None = None  # None where the values have no correlation to estimate
    engine: EngineName = "auto"


def writable(target: Path, overwrite: bool) -> Path:
    """Refuse a file that output cannot or may not go to, which is worth knowing before a long fit."""
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {target.parent} for {target.name}")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{target} exists already; name a new file, or replace it with --overwrite")
    return target


@dataclass(frozen=True)
class Fit:
    """Estimates in the units of the data. NaN or None marks what could not be estimated."""

    status: str  # the name of a `Status`, to which it is equal too
    reason: str  # why the status is not ok
    n: int
    inputs: tuple[str, ...]
    response: str
    estimator: str
    fixed: tuple[str, ...]
    notes: tuple[str, ...]
    nu: float = math.nan
    nu_interval: tuple[float, float] | None = None  # 95%, from the profile likelihood
    error: float = math.nan  # what the sparse engine may have moved ν by
    scale: float = math.nan
    lengthscale: float = math.nan  # of the inputs divided by `input_scales`
    rotation: float = 0.0  # of the two inputs' axes, in degrees anticlockwise
    sphere: bool = False
    noise: float = math.nan  # a standard deviation
    noise_interval: tuple[float, float] | None = None
    mean: float = math.nan  # with a trend, at the middle of the inputs' ranges
    trend: tuple[float, ...] | None = None  # the mean's slope along each input
    log_likelihood: float = math.nan
    sobolev: float | None = None
    sobolev_interval: tuple[float, float] | None = None
    sobolev_reason: str = ""  # why there is none
    input_scales: tuple[float, ...] = ()
    resolution: float = math.nan  # the step to which the response was rounded
    rounding_share: float = math.nan  # of the data fit
    neighbours: int = 0  # of the sparse engine; zero for the exact one
    bits: int = 0
    fitted: Fitted | None = field(default=None, repr=False, compare=False)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def _joint(self) -> tuple[Fitted, Joint]:
        if not (self.fitted and self.fitted.joint):
            raise ValueError(f"no process was fitted: {self.reason}")
        return self.fitted, self.fitted.joint

    @property
    def curve(self) -> dict[float, float]:
        """The objective above its minimum, by ν, with all else estimated again."""
        _, joint = self._joint()
        return curve(joint.surface, joint.optimum)

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The points fitted and their standard scores, with the mean estimated again without each."""
        fitted, joint = self._joint()
        return fitted.x, joint.surface.leave_one_out(joint.model)

    def predict(self, at: Any, level: float = 0.95) -> xr.Dataset:
        """The function, without the noise, at new points in the units of the data.

        Args:
            at: an array with a column for each of `inputs`, or a DataFrame or a table's file that names them.
            level: the probability that the interval from `lower` to `upper` holds.

        Returns:
            `mean`, `variance`, `lower`, `upper` and `status`, by point.
        """
        import xarray as xr

        fitted, critical = self.fitted, critical_value(a_level(level))
        if not (fitted and fitted.model and fitted.coefficients is not None):
            raise ValueError(f"there is nothing to predict from: {self.reason}")
        if isinstance(at, np.ndarray | list) and np.shape(at)[1:] == (len(fitted.all_inputs),):
            at = np.asanyarray(at)[:, [fitted.all_inputs.index(name) for name in self.inputs]]
        points, data, model = fitted.placement(new_points(at, self.inputs)[0]), fitted.data, fitted.model
        if fitted.joint and fitted.joint.optimum.value.mean:
            mean, spread = krige(data, model, fitted.joint.optimum.value.mean, points, fitted.engine)
            status = np.where(np.isnan(spread), Status.precision_limited, Status.ok)
        else:
            mean = Regression(data.domain, data.x).columns(points, model.basis) @ fitted.coefficients
            spread, status = np.full(len(points), model.scale), np.full(len(points), Status[self.status])
        mean, reach = mean + fitted.centre, critical * spread
        found = {"mean": mean, "variance": spread**2, "lower": mean - reach, "upper": mean + reach}
        flags = "point", status.astype(np.int8), flag_attributes()
        return xr.Dataset({name: ("point", array) for name, array in found.items()} | {"status": flags})

    def to_json(self) -> str:
        """Strict JSON, with null for NaN and "inf" for infinity."""
        return json.dumps(
            {f.name: _strict(self[f.name]) for f in fields(self) if f.repr}, indent=1, allow_nan=False
        )

    def plot(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Draw the objective curve and the leave-one-out scores."""
        from gpstudy.fitting.plot import draw

        draw(self, path, overwrite)

    def __str__(self) -> str:
        def estimate(name: str, digits: int = 5) -> str:
            return f"{self[name]:.{digits}g}" + (" (fixed)" if name in self.fixed else "")

        def between(ends: tuple[float, float] | None, kind: str) -> str:
            return f"  ({kind} {ends[0]:.4g} to {ends[1]:.4g})" if ends else ""

        def by_input(values: Sequence[float]) -> str:
            return ", ".join(
                f"{printable(name)} {v:.4g}" for name, v in zip(self.inputs, values, strict=True)
            )

        sobolev = f"none: {self.sobolev_reason}"
        if self.sobolev is not None:
            sobolev = f"{self.sobolev:.3g}" + between(self.sobolev_interval, "interval")
        uneven = len(set(self.input_scales)) > 1
        rows = {
            "smoothness ν": estimate("nu", 4) + between(self.nu_interval, "95% interval"),
            "scale σ": estimate("scale"),
            "lengthscale λ": estimate("lengthscale"),
            "by input": by_input([self.lengthscale * s for s in self.input_scales]) if uneven else "",
            "rotation": f"{self.rotation:.1f}° anticlockwise" if self.rotation else "",
            "noise": ""
            if math.isnan(self.noise)
            else estimate("noise", 4) + between(self.noise_interval, "95% interval"),
            "mean": estimate("mean", 6),
            "trend": by_input(self.trend) if self.trend else "",
            "sparse error": f"{self.error:.1e} in ν" if self.neighbours and self.error >= 0 else "",
            "log-likelihood": f"{self.log_likelihood:.3f}",
            "status": self.status + (f": {self.reason}" if self.reason else ""),
            "Sobolev order": sobolev,
        }
        engine = f"sparse with {self.neighbours} neighbours" if self.neighbours else "exact"
        lines = [
            f"{printable(self.response)} against {listing(self.inputs)}: "
            f"{self.n:,} points, {self.estimator.upper()}, {engine}",
            "",
            *(
                textwrap.fill(text, 100, initial_indent=f"  {name:16}", subsequent_indent=" " * 18)
                for name, text in rows.items()
                if text
            ),
            "",
            *(
                textwrap.fill(note, 100)
                for note in (*self.notes, *[_DIFFERENCE] * (self.sobolev is not None))
            ),
        ]
        return "\n".join(lines)


def _strict(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_strict, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
