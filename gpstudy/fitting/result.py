"""What a fit found, for programs and for people."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

from gpstudy.fitting.observations import listing, printable
from gpstudy.numerics.arithmetic import Floats

_DIFFERENCE = (
    "ν is the order of the Matérn process that best explains the data, so it reflects their typical "
    "roughness; the Sobolev order is set by the roughest place, and is lower if that is an isolated kink."
)


@dataclass(frozen=True)
class Fit:
    """Estimates in the units of the data. NaN or None marks what could not be estimated."""

    status: str
    reason: str  # why the status is not ok
    n: int
    inputs: tuple[str, ...]
    response: str
    estimator: str
    fixed: tuple[str, ...]
    notes: tuple[str, ...]
    nu: float = math.nan
    nu_interval: tuple[float, float] | None = None  # 95%, from the profile likelihood
    scale: float = math.nan
    lengthscale: float = math.nan  # of the inputs divided by `input_scales`
    mean: float = math.nan
    log_likelihood: float = math.nan
    sobolev: float | None = None
    sobolev_interval: tuple[float, float] | None = None
    sobolev_reason: str = ""  # why there is none
    input_scales: tuple[float, ...] = ()
    resolution: float = math.nan  # the step to which the response was rounded
    rounding_share: float = math.nan  # of the data fit
    neighbours: int = 0  # of the sparse engine; zero for the exact one
    bits: int = 0
    curve: dict[float, float] = field(
        default_factory=dict, repr=False
    )  # the objective above its minimum, by ν
    # The points fitted and their leave-one-out standard scores, which cost another factorisation.
    leave_one_out: Callable[[], tuple[Floats, Floats]] | None = field(default=None, repr=False, compare=False)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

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

        sobolev = f"none: {self.sobolev_reason}"
        if self.sobolev is not None:
            sobolev = f"{self.sobolev:.3g}" + between(self.sobolev_interval, "interval")
        rows = {
            "smoothness ν": estimate("nu", 4) + between(self.nu_interval, "95% interval"),
            "scale σ": estimate("scale"),
            "lengthscale λ": estimate("lengthscale"),
            "mean": estimate("mean", 6),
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
            ),
            "",
            *(textwrap.fill(note, 100) for note in (_DIFFERENCE, *self.notes)),
        ]
        return "\n".join(lines)


def _strict(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_strict, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
