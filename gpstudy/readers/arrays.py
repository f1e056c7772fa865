"""Arrays: a caller's own, and those in NumPy's files."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.estimators.inputs import positive
from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.observations import (
    MOST_INPUTS,
    MOST_POINTS,
    Observations,
    Selection,
    columns,
    listing,
    position,
    printable,
    require_size,
)

_NARROW = 7  # an array with at most this many columns may well be a table


def real(name: str, values: ArrayLike) -> Floats:
    """NaN where masked. Dates count in days from 1970, and durations in days."""
    array: Any = np.ma.asarray(values)
    if array.dtype.kind in "Mm":
        since = array.data - np.datetime64(0, "D") if array.dtype.kind == "M" else array.data
        array = np.ma.array(since / np.timedelta64(1, "D"), mask=array.mask)
    if array.dtype.kind not in "fiubO":
        raise ValueError(f"'{printable(name)}' must hold real numbers, not {array.dtype}")
    return np.asarray(array.astype(float).filled(np.nan))


def from_points(x: ArrayLike, y: ArrayLike) -> Observations:
    points, values = real("x", x), real("y", y)
    if points.ndim not in (1, 2) or not points.size or values.shape not in ((len(points),), (len(points), 1)):
        raise ValueError(
            f"x must have shape (n,) or (n, d) and y (n,), not {points.shape} and {values.shape}"
        )
    points = points.reshape(len(points), -1)
    names = tuple(f"x{k}" for k in range(points.shape[1]))
    return Observations(points, values.ravel(), names, "y", lambda row: f"row {row}")


def from_grid(
    name: str, values: Any, inputs: Mapping[str, Floats], notes: Sequence[str] = ()
) -> Observations:
    """Each of the inputs broadcasts against the values."""
    shape = values.shape
    return Observations(
        np.column_stack([np.broadcast_to(axis, shape).ravel() for axis in inputs.values()]),
        real(name, values).ravel(),
        tuple(inputs),
        name,
        lambda row: f"cell {list(map(int, np.unravel_index(row, shape)))}",
        tuple(notes),
        gridded=True,
    )


def from_bare_grid(name: str, values: Any, spacing: Sequence[float] | None) -> Observations:
    """For an array without coordinates."""
    shape = values.shape
    require_size(int(np.prod(shape)), len(shape))
    if not shape or 0 in shape:
        raise ValueError(f"'{printable(name)}' has shape {shape}, which is no grid")
    if spacing is not None and len(spacing) not in (1, len(shape)):
        raise ValueError(f"--spacing needs one step, or one for each axis of an array of shape {shape}")
    steps = np.broadcast_to([positive("spacing", step) for step in spacing or [1]], len(shape))
    axes = np.ix_(*(step * np.arange(n) for step, n in zip(steps, shape, strict=True)))
    notes = (
        []
        if spacing
        else ["The array has no coordinates: lengths are in grid steps, the same on every axis."]
    )
    return from_grid(name, values[...], {f"axis {k}": axis for k, axis in enumerate(axes)}, notes)


def from_esri(name: str, text: str) -> Observations:
    """An ESRI ASCII grid, whose rows run from north to south."""
    entries = re.findall(r"^\s*(?!nan|inf)([a-z_]+)[ \t]+(\S+)\s*?$", text[:1000], re.M | re.I)
    try:
        head = {key.lower(): float(value) for key, value in entries}
        shape, size = (int(head["nrows"]), int(head["ncols"])), head["cellsize"]
        west, south = (
            head[f"{k}llcenter"] if f"{k}llcenter" in head else head[f"{k}llcorner"] + size / 2 for k in "xy"
        )
        values = np.array(text.split()[2 * len(entries) :], dtype=float).reshape(shape)
    except (KeyError, ValueError) as error:
        raise ValueError(f"this ESRI ASCII grid is incomplete: {printable(error)}") from None
    values[values == head.get("nodata_value", -9999)] = np.nan
    north, east = np.ix_(south + size * np.arange(shape[0])[::-1], west + size * np.arange(shape[1]))
    return from_grid(name, values, {"x": east, "y": north})


def read_numpy(path: Path, selection: Selection) -> Observations:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded:
                if sum(entry.file_size for entry in loaded.zip.infolist()) > 8 * MOST_POINTS * MOST_INPUTS:
                    raise OverflowError
                loaded = {name: np.asarray(array) for name, array in loaded.items()}
    except OverflowError:
        raise ValueError(f"its arrays are too large: the limit is {MOST_POINTS:,} points") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise ValueError(
            "this is not a NumPy file of plain numbers: it is damaged, or holds objects"
        ) from None
    if isinstance(loaded, dict):
        return _from_named(loaded, selection)
    if loaded.dtype.names:
        return _from_columns({name: loaded[name].ravel() for name in loaded.dtype.names}, selection)
    if loaded.ndim == 2 and (selection.response or selection.inputs):
        require_size(len(loaded))
        return _from_columns({f"column {k}": column for k, column in enumerate(loaded.T, 1)}, selection)
    if loaded.ndim == 2 and 1 < min(loaded.shape) <= _NARROW and not selection.spacing:
        raise ValueError(
            f"an array of shape {loaded.shape} may be a grid or a table. For a grid give --spacing; "
            "for a table with a row for each point, give the column's number as --response"
        )
    return from_bare_grid(path.stem, loaded, selection.spacing)


def _from_columns(table: Mapping[str, np.ndarray], selection: Selection) -> Observations:
    names = list(table)
    inputs, response = columns(names, selection)
    require_size(len(table[names[response]]), len(inputs))
    x = np.column_stack([real(names[k], table[names[k]]) for k in inputs])
    data = from_points(x, real(names[response], table[names[response]]))
    return replace(data, inputs=tuple(names[k] for k in inputs), response=names[response])


def response_among(dimensions: Mapping[str, int], selection: Selection) -> str:
    """The array that was named, or the only one with the most dimensions."""
    names = list(dimensions)
    if selection.response:
        return names[position(selection.response, names, "array")]
    free = [name for name in names if name not in (selection.inputs or ())]
    fullest = [name for name in free if dimensions[name] == max(dimensions[other] for other in free)]
    if len(fullest) != 1:
        raise ValueError(f"say which array to fit with --response; the file has {listing(names) or 'none'}")
    return fullest[0]


def _from_named(arrays: Mapping[str, np.ndarray], selection: Selection) -> Observations:
    name = response_among({name: array.ndim for name, array in arrays.items()}, selection)
    values, names = arrays[name], list(arrays)
    if not selection.inputs:
        others = [other for other in names if other != name and arrays[other].size > 1]
        if others and not selection.spacing:
            raise ValueError(
                f"give --response and its coordinates as --inputs, among {listing(names)}; "
                "or give a grid's --spacing"
            )
        return from_bare_grid(name, values, selection.spacing)
    require_size(values.size)
    inputs = {}
    for k, wanted in enumerate(selection.inputs):
        label = names[position(wanted, names, "array")]
        array = real(label, arrays[label])
        if array.shape == values.shape:
            inputs[label] = array
        elif array.shape[:-1] == values.shape:
            inputs |= {f"{label}[{j}]": array[..., j] for j in range(array.shape[-1])}
        elif len(selection.inputs) == values.ndim and array.shape == (values.shape[k],):
            inputs[label] = array.reshape(-1, *[1] * (values.ndim - 1 - k))
        else:
            raise ValueError(
                f"'{printable(label)}' of shape {array.shape} does not fit '{printable(name)}' of shape "
                f"{values.shape}; list a grid's coordinates in the order of its axes"
            )
    return from_grid(name, values, inputs)
