"""NetCDF files and Zarr stores."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from gpstudy.fitting.arrays import from_bare_grid, from_grid, real, response_among
from gpstudy.fitting.observations import Observations, Selection, listing, position, require_size


def read_netcdf(path: Path, selection: Selection) -> Observations:
    with xr.open_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False) as dataset:
        return _from_dataset(dataset, selection)


def read_zarr(path: Path, selection: Selection) -> Observations:
    _refuse_pickles(path)
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return from_bare_grid(path.stem, node, selection.spacing)
    arrays = dict(node.arrays())
    if not any(
        getattr(a.metadata, "dimension_names", None) or "_ARRAY_DIMENSIONS" in a.attrs
        for a in arrays.values()
    ):
        name = response_among({name: array.ndim for name, array in arrays.items()}, selection)
        if len(arrays) > 1 and not selection.spacing:
            raise ValueError(
                "its arrays have no dimension names, so coordinates cannot be matched; give --spacing"
            )
        return from_bare_grid(name, arrays[name], selection.spacing)
    with xr.open_zarr(
        path, chunks=None, consolidated=False, decode_times=False, decode_timedelta=False
    ) as dataset:
        return _from_dataset(dataset, selection)


def _refuse_pickles(path: Path) -> None:
    """A store names its own codecs, and one of those that Zarr knows would run the code in a chunk."""

    def check(entry: dict[str, object]) -> dict[str, object]:
        if entry.get("id") == "pickle" or entry.get("name") == "numcodecs.pickle":
            raise ValueError("the store holds pickled objects, which are never loaded")
        return entry

    for name in (".zarray", ".zmetadata", "zarr.json"):
        for metadata in (*path.glob(name), *path.glob(f"*/{name}")):
            json.loads(metadata.read_bytes(), object_hook=check)


def _from_dataset(dataset: xr.Dataset, selection: Selection) -> Observations:
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    name = response_among(
        {str(k): v.ndim for k, v in dataset.data_vars.items() if k not in bounds}, selection
    )
    values = dataset[name].squeeze(drop=True)
    require_size(values.size, values.ndim)
    if selection.spacing or not (selection.inputs or values.coords):
        return from_bare_grid(name, values.values, selection.spacing)
    if selection.inputs:
        names = list(map(str, dataset.variables))
        inputs = [names[position(wanted, names, "variable")] for wanted in selection.inputs]
    else:
        # Stations and curvilinear grids have coordinates beside their dimensions, which then only count.
        beside = [str(k) for k, v in values.coords.items() if k not in values.dims and v.dtype.kind in "fiu"]
        covered = {dim for k in beside for dim in values[k].dims}
        if len(beside) == 1 and covered <= set(values.coords):
            beside, covered = [], set()
        inputs = [str(dim) for dim in values.dims if dim not in covered] + beside
    coordinates = {}
    for label in inputs:
        variable = dataset[label].variable.squeeze()
        if not set(variable.dims) <= set(values.dims):
            raise ValueError(f"the input {listing([label])} has dimensions that the response lacks")
        coordinates[label] = real(label, variable.set_dims(values.dims).values)
    notes = []
    if any(str(dataset[label].attrs.get("units")).startswith("degree") for label in inputs):
        notes.append("Degrees of latitude and longitude are taken as plane coordinates.")
    return from_grid(name, np.asarray(values), coordinates, notes)
