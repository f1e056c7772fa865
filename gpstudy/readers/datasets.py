"""NetCDF files, Zarr stores and xarray's objects."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from netCDF4 import default_fillvals

from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.arrays import from_bare_grid, from_grid, real, response_among
from gpstudy.readers.observations import Observations, Selection, listing, position, printable, require_size

# The limits of valid values are those of the packed ones, so unpacking waits for `_decoded`.
_RAW: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "mask_and_scale": False}


def read_netcdf(path: Path, selection: Selection) -> Observations:
    groups = xr.open_groups(path, engine="netcdf4", **_RAW)
    try:
        group = _group([name for name, dataset in groups.items() if dataset.data_vars] or ["/"], selection)
        dataset = groups[group]
        for name, parent in groups.items():
            if group.startswith(name.rstrip("/") + "/"):
                shared = set(parent.coords) & set(dataset.dims) - set(dataset.coords)
                dataset = dataset.assign_coords({k: parent[k] for k in shared})
        return from_xarray(dataset, selection)
    finally:
        for dataset in groups.values():
            dataset.close()


def _group(groups: list[str], selection: Selection) -> str:
    """The one that was selected, or the root, or the only one with data."""
    if "group" in selection.select:
        return groups[position("/" + str(selection.select["group"]).strip("/"), groups, "group")]
    if "/" not in groups and len(groups) > 1:
        raise ValueError(f"say which group to read with --select group=NAME; the file has {listing(groups)}")
    return "/" if "/" in groups else groups[0]


def read_zarr(path: Path, selection: Selection) -> Observations:
    _refuse_pickles(path)
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return _from_bare(path.stem, node, selection)
    members = node.members(max_depth=None)
    groups = {"/" + name.rpartition("/")[0] for name, member in members if isinstance(member, zarr.Array)}
    path = path / _group(sorted(groups) or ["/"], selection)[1:]
    arrays = dict(zarr.open_group(path, mode="r").arrays())
    if not any(
        getattr(a.metadata, "dimension_names", None) or "_ARRAY_DIMENSIONS" in a.attrs
        for a in arrays.values()
    ):
        name = response_among({name: array.ndim for name, array in arrays.items()}, selection)
        if len(arrays) > 1 and not selection.spacing:
            raise ValueError(
                "its arrays have no dimension names, so coordinates cannot be matched; give --spacing"
            )
        return _from_bare(name, arrays[name], selection)
    with xr.open_zarr(path, chunks=None, consolidated=False, **_RAW) as dataset:
        return from_xarray(dataset, selection)


def _from_bare(name: str, array: zarr.Array, selection: Selection) -> Observations:
    if set(selection.select) - {"group"}:
        raise ValueError("--select needs named dimensions, which this array lacks")
    require_size(array.size, array.ndim)
    # A fill value of 0 is only Zarr's default, and may well be a value.
    attributes = ({"_FillValue": array.fill_value} if array.fill_value else {}) | dict(array.attrs)
    variable = xr.Variable([f"axis {k}" for k in range(array.ndim)], array[...], attributes)
    return replace(from_bare_grid(name, _decoded(name, variable), selection.spacing), step=_step(variable))


def _refuse_pickles(path: Path) -> None:
    """A store names its own codecs, and one of those that Zarr knows would run the code in a chunk."""

    def check(entry: dict[str, object]) -> dict[str, object]:
        if entry.get("id") == "pickle" or entry.get("name") == "numcodecs.pickle":
            raise ValueError("the store holds pickled objects, which are never loaded")
        return entry

    for name in (".zarray", ".zmetadata", "zarr.json"):
        for metadata in path.rglob(name):
            json.loads(metadata.read_bytes(), object_hook=check)


def _decoded(name: str, variable: xr.Variable) -> Floats:
    """Unpacked, with NaN for all that netCDF4 would mask."""
    raw, attributes = np.asarray(variable), variable.attrs
    unpacked = xr.decode_cf(
        xr.Dataset({"": variable.to_base_variable()}), decode_times=False, decode_timedelta=False
    )
    values = real(name, unpacked[""].values)
    if raw.dtype.kind in "fiu":
        limits = attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)
        low, high = attributes.get("valid_range", limits)
        values[(raw < low) | (raw > high)] = np.nan
        if "_FillValue" not in attributes and raw.itemsize > 1 and raw.dtype.str[1:] in default_fillvals:
            values[raw == raw.dtype.type(default_fillvals[raw.dtype.str[1:]])] = np.nan
    return values


def _step(variable: xr.Variable) -> float:
    """Of values that are, or were, packed into integers."""
    stored = np.dtype(variable.encoding.get("dtype", variable.dtype))
    factor = (variable.encoding | variable.attrs).get("scale_factor", 0.0)
    return abs(float(factor)) if stored.kind in "iu" else 0.0


def _slice(dataset: xr.Dataset, name: str, wanted: object) -> xr.Dataset:
    """At a value of a dimension's coordinate, or at an index from 0 if it has none."""
    names = list(map(str, dataset.dims))
    dim = names[position(name, names, "dimension")]
    labels = dataset[dim].values
    try:
        if labels.dtype.kind in "fiu":
            target = float(str(wanted))
            matches = labels == (labels.dtype.type(target) if labels.dtype.kind == "f" else target)
        else:
            matches = labels == np.array(str(wanted), labels.dtype if labels.dtype.kind == "M" else None)
    except ValueError:
        labels = xr.decode_cf(dataset[[dim]])[dim].values.astype(str)
        matches = np.char.startswith(np.char.replace(labels, "T", " "), str(wanted).replace("T", " "))
    if matches.sum() != 1:
        options = listing(labels.astype(str).tolist())
        raise ValueError(f"{printable(wanted)} is not one value of '{printable(dim)}', which has {options}")
    return dataset.isel({dim: matches.argmax()}, drop=True)


def from_xarray(source: xr.Dataset | xr.DataArray, selection: Selection) -> Observations:
    dataset = source.to_dataset(name=source.name or "value") if isinstance(source, xr.DataArray) else source
    for dim, wanted in selection.select.items():
        dataset = dataset if dim == "group" else _slice(dataset, dim, wanted)
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    name = response_among(
        {str(k): v.ndim for k, v in dataset.data_vars.items() if k not in bounds}, selection
    )
    values = dataset[name].squeeze(drop=True)
    require_size(values.size, values.ndim)
    y, step = _decoded(name, values.variable), _step(values.variable)
    if selection.spacing or not (selection.inputs or values.coords):
        return replace(from_bare_grid(name, y, selection.spacing), step=step)
    if selection.inputs:
        names = list(map(str, dataset.variables))
        inputs = [names[position(wanted, names, "variable")] for wanted in selection.inputs]
    else:
        # Stations and curvilinear grids have coordinates beside their dimensions, which then only count.
        beside = [str(k) for k, v in values.coords.items() if k not in values.dims and v.dtype.kind in "fiu"]
        beside = [k for k in beside if values[k].ndim]
        covered = {dim for k in beside for dim in values[k].dims}
        if len(beside) == 1 and covered <= set(values.coords):
            beside, covered = [], set()
        inputs = [str(dim) for dim in values.dims if dim not in covered] + beside
    coordinates = {}
    for label in inputs:
        variable = dataset[label].variable.squeeze()
        if not set(variable.dims) <= set(values.dims):
            raise ValueError(f"the input {listing([label])} has dimensions that the response lacks")
        coordinates[label] = (
            xr.Variable(variable.dims, _decoded(label, variable)).set_dims(values.dims).values
        )
    notes = ["Dates count in days."] * any(dataset[label].dtype.kind == "M" for label in inputs)
    if values.ndim > 2:
        notes.append(f"All of {listing(values.dims)} are inputs; --select NAME=VALUE fits one slice.")
    units = {label: str(dataset[label].attrs.get("units", "")) for label in inputs}
    return replace(from_grid(name, y, coordinates, notes), step=step, units=units)
