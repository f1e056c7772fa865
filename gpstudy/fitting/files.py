"""Which reader serves which file."""

from __future__ import annotations

from pathlib import Path

from gpstudy.fitting.arrays import read_numpy
from gpstudy.fitting.observations import Observations, Selection
from gpstudy.fitting.tables import read_table


def read(path: Path, selection: Selection) -> Observations:
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if selection.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {selection.decimal!r}")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".nc", ".nc4", ".cdf", ".netcdf"):
        from gpstudy.fitting.datasets import read_netcdf, read_zarr

        return (read_zarr if path.is_dir() else read_netcdf)(path.absolute(), selection)
    if suffix in (".npy", ".npz"):
        return read_numpy(path, selection)
    if selection.spacing:
        raise ValueError("--spacing is for gridded arrays; a table gives its own coordinates")
    return read_table(path, selection)
