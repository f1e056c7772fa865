"""Coordinates for an isotropic kernel: free of the user's origin and unit, and exact on a regular grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpstudy.fitting.rounding import resolution
from gpstudy.numerics.arithmetic import Floats

_ALIKE = 2.0  # ranges within this factor of each other are taken to share a unit
_UNLIKE = 1e4  # and beyond this factor, not to
_FURTHEST_SNAP = 0.05  # of a grid's spacing


@dataclass(frozen=True)
class Coordinates:
    x: Floats
    divisors: Floats  # of each input: all 1, or its range
    unit: float  # the length, after that division, that is 1 in x
    on_grid: bool


def candidates(x: Floats, y: Floats, rescale: bool | None) -> list[Coordinates]:
    """The inputs as given, or divided by their ranges, or both where only the data can tell."""
    ranges = np.ptp(x, axis=0)
    ratio = ranges.max() / ranges.min()
    wanted = [False] * int(ratio <= _UNLIKE) + [True] * int(ratio > _ALIKE) if rescale is None else [rescale]
    indices = _grid_indices(x, y)
    return [_place(x, indices, ranges if by_range else np.ones(len(ranges))) for by_range in wanted]


def _place(x: Floats, indices: Floats | None, divisors: Floats) -> Coordinates:
    if indices is None:
        # Differences of coordinates lose nothing, whereas a shift or a needless division would round them.
        return Coordinates(
            x if (divisors == 1).all() else (x - x.min(axis=0)) / divisors, divisors, 1.0, False
        )
    spacing = np.ptp(x, axis=0) / divisors / indices.max(axis=0)
    # Ratios with short mantissas make every coordinate exact.
    ratios = np.round(spacing / spacing.min() * 2.0**22) / 2.0**22
    return Coordinates(indices * ratios, divisors, float(spacing.min()), True)


def _grid_indices(x: Floats, y: Floats) -> Floats | None:
    """Where distinct points lie on a complete grid, if it is regular but for rounding."""
    axes = [np.unique(column) for column in x.T]
    shape = tuple(map(len, axes))
    if math.prod(shape) != len(x):
        return None
    indices = tuple(map(np.searchsorted, axes, x.T))
    values = np.empty(shape)
    values[indices] = y / abs(y).max()
    if all(_is_regular(axis, np.moveaxis(values, k, -1)) for k, axis in enumerate(axes)):
        return np.column_stack(indices).astype(float)
    return None


def _is_regular(axis: Floats, values: Floats) -> bool:
    steps = np.arange(len(axis), dtype=float)
    spacing = np.ptp(axis) / steps[-1]
    positions = (axis - axis[0]) / spacing
    displacement = abs(positions - steps).max()
    if displacement > min(_FURTHEST_SNAP, max(2 * resolution(axis) / spacing, 1e-9)):
        return False
    # A simulator may have been given the rounded coordinates. Then its values are smoother in them.
    return displacement < 1e-9 or _roughness(positions, values) >= _roughness(steps, values) / 2


def _roughness(positions: Floats, values: Floats) -> float:
    """The typical divided difference along the last axis, of order six or as high as it allows."""
    for order in range(1, min(7, len(positions))):
        values = np.diff(values) / (positions[order:] - positions[:-order])
    return float(np.median(abs(values)))
