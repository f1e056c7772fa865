"""The domain of a user's points, their coordinates on it, and the units in which the inputs are compared."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.arrange import grid_steps
from gpstudy.fitting.rounding import resolution
from gpstudy.model.domain import Box, Domain, Sphere
from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.observations import Observations

_ALIKE = 2.0  # ranges within this factor of each other are taken to share a unit
_UNLIKE = 1e4  # and beyond this factor, not to
_FURTHEST_SNAP = 0.05  # of a grid's spacing
_NAMES = (
    r"(.*[ _.]|decimal)?(lon|long|lng|longitude)([ _.(\[].*)?",
    r"(.*[ _.]|decimal)?(lat|latitude)([ _.(\[].*)?",
)
_UNITS = r"degrees?_?e(ast)?", r"degrees?_?n(orth)?"


@dataclass(frozen=True)
class Snap:
    """Moves points that lie on a regular grid but for rounding onto one whose coordinates are exact."""

    origin: Floats
    spacing: Floats
    slack: float  # in steps

    def __call__(self, x: Floats) -> Floats:
        steps = (x - self.origin) / self.spacing
        mantissas, exponents = np.frexp(self.spacing)
        short = np.ldexp(np.round(mantissas * 2**26), exponents - 26)
        return np.where(abs(steps - steps.round()) <= self.slack, steps.round(), steps) * short


@dataclass(frozen=True)
class Placement:
    """From the user's inputs to points of a domain, in the same units."""

    domain: Domain
    order: list[int]  # the user's input for each of the domain's
    snap: Snap | None = None

    def __call__(self, x: Floats) -> Floats:
        x = x[:, self.order]
        if isinstance(self.domain, Sphere) and abs(x[:, 1]).max() > 90:
            raise ValueError(
                f"a latitude must lie between -90 and 90, unlike {x[abs(x[:, 1]).argmax(), 1]:g}; "
                "--no-sphere takes the inputs as plane coordinates"
            )
        return self.snap(x) if self.snap else x

    def in_users_order(self, by_input: Floats | tuple[float, ...]) -> tuple[float, ...]:
        return tuple(np.asarray(by_input, float)[np.argsort(self.order)].tolist())


def place(data: Observations, sphere: bool | None) -> Placement:
    """On the sphere if inputs are named as longitude and latitude. If only `sphere` says so, they come first."""
    d, angles = data.x.shape[1], _angles(data)
    if sphere and d < 2:
        raise ValueError("the sphere needs a longitude and a latitude that both vary")
    if sphere or (angles and sphere is None):
        order = [*(angles or (0, 1)), *(k for k in range(d) if k not in (angles or (0, 1)))]
        return Placement(Sphere.around(data.x[:, order]), order)
    snap = _snap(data.x, data.y)
    return Placement(Box.around(snap(data.x) if snap else data.x), list(range(d)), snap)


def _angles(data: Observations) -> tuple[int, ...]:
    found = [
        [
            k
            for k, name in enumerate(data.inputs)
            if re.fullmatch(names, name, re.I) or re.fullmatch(units, data.units.get(name, ""), re.I)
        ]
        for names, units in zip(_NAMES, _UNITS, strict=True)
    ]
    return (found[0][0], found[1][0]) if list(map(len, found)) == [1, 1] and found[0] != found[1] else ()


def shared_units(domain: Domain, x: Floats, rescale: bool | None) -> list[tuple[float, ...]]:
    """Input scales for one lengthscale: all 1, or the inputs' ranges, or both where only the data can tell."""
    ranges = np.ptp(x, axis=0)
    if isinstance(domain, Sphere):
        ranges[:2] = np.ptp(domain.embed(x)[:, :3], axis=0).max()
    ratio = ranges.max() / ranges.min()
    wanted = [False] * int(ratio <= _UNLIKE) + [True] * int(ratio > _ALIKE) if rescale is None else [rescale]
    return [tuple(ranges.tolist()) if by_range else () for by_range in wanted]


def _snap(x: Floats, y: Floats) -> Snap | None:
    """Where the points lie on a grid, perhaps with holes, that is regular but for rounding."""
    found = grid_steps(x)
    if found is None:
        return None
    steps = np.column_stack(found)
    origin, spacing = x.min(axis=0), np.ptp(x, axis=0) / steps.max(axis=0)
    positions, values = (x - origin) / spacing, np.full(steps.max(axis=0) + 1, np.nan)
    values[tuple(steps.T)] = y / (abs(y).max() or 1.0)
    displacements = abs(positions - steps).max(axis=0)
    for k, displacement in enumerate(displacements):
        if displacement < 1e-9:
            continue
        if displacement > min(_FURTHEST_SNAP, 2 * resolution(x[:, k]) / spacing[k]):
            return None
        # A simulator may have been given the rounded coordinates. Then its values are smoother in them.
        regular, along = np.arange(values.shape[k], dtype=float), np.moveaxis(values, k, -1)
        saved = regular.copy()
        saved[steps[:, k]] = positions[:, k]
        if _roughness(saved, along) < _roughness(regular, along) / 2:
            return None
    return Snap(origin, spacing, max(float(displacements.max()), 1e-9))


def _roughness(positions: Floats, values: Floats) -> float:
    """The typical divided difference along the last axis, of order six or as high as it allows."""
    for order in range(1, min(7, len(positions))):
        values = np.diff(values) / (positions[order:] - positions[:-order])
    known = values[np.isfinite(values)]
    return float(np.median(abs(known))) if len(known) else math.nan
