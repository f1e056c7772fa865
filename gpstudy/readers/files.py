"""Which reader serves which file or object. Each is imported when it is needed, since loading takes a while."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.arrays import from_esri, from_points, read_numpy, real
from gpstudy.readers.observations import Observations, Selection, listing, position, printable, require_size

if TYPE_CHECKING:
    import pandas as pd

    from gpstudy.readers.tables import Table

LARGEST_FILE = 400 * 10**6
_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TOO_LARGE = f"a table may have at most {LARGEST_FILE // 10**6} MB; fit a part of the data"


def _is_from(library: str, source: object) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(source).__mro__)


def read(source: Any, values: Any, selection: Selection) -> Observations:
    """From a file, from a pandas or xarray object, or from points and their `values`."""
    if selection.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {selection.decimal!r}")
    is_file = isinstance(source, str | os.PathLike)
    if values is not None and not is_file and selection == Selection():
        return _from_pair(source, values)
    if values is None and is_file:
        return _from_file(Path(source), selection)
    if values is None and _is_from("xarray", source):
        from gpstudy.readers.datasets import from_xarray

        return from_xarray(source, selection)
    if values is None and _is_from("pandas", source):
        from gpstudy.readers.tables import from_frame

        return _from_table(from_frame(source, selection.inputs or ()), selection)
    raise ValueError(
        "give either a file or a pandas or xarray object, or points x and values y without the options for files"
    )


def _from_pair(x: Any, y: Any) -> Observations:
    if not (_is_from("pandas", x) and np.ndim(x) == 2):
        return from_points(x, y)
    from gpstudy.readers.tables import Table

    table = Table(x, list(map(str, x.columns)), "row {}".format)
    data = from_points(np.column_stack(table.numbers(range(x.shape[1]), None)), y)
    return replace(data, inputs=tuple(table.names))


def _from_file(path: Path, selection: Selection) -> Observations:
    suffix = existing(path).suffix.lower()
    if path.is_dir() or suffix in (".nc", ".nc4", ".cdf", ".netcdf"):
        from gpstudy.readers.datasets import read_netcdf, read_zarr

        return (read_zarr if path.is_dir() else read_netcdf)(path.absolute(), selection)
    found: Any = read_numpy(path, selection) if suffix in (".npy", ".npz") else _table_in(path, selection)
    if not isinstance(found, Observations):
        return _from_table(found, replace(selection, select=_but_sheet(selection)))
    if selection.select:
        raise ValueError("--select is for tables, and for arrays with named dimensions")
    return found


def _from_table(table: Table, selection: Selection) -> Observations:
    from gpstudy.readers.tables import observations

    if selection.spacing:
        raise ValueError("--spacing is for gridded arrays; a table gives its own coordinates")
    return observations(table, selection)


def _but_sheet(selection: Selection) -> dict[str, object]:
    return {name: value for name, value in selection.select.items() if name != "sheet"}


def existing(path: Path) -> Path:
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    return path


def _table_in(path: Path, selection: Selection) -> Table | Observations:
    """Or the grid, if the text is an ESRI one."""
    from gpstudy.readers.cells import from_text

    suffix = path.suffix.lower()
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(_TOO_LARGE)
    if suffix in (".parquet", ".pq"):
        return _parquet(path, selection)
    if suffix in (".xlsx", ".xlsm"):
        return _worksheet(path, selection)
    try:
        with _COMPRESSED.get(suffix, open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_FILE + 1)
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise ValueError(f"the compressed file is damaged: {error}") from None
    if len(text) > LARGEST_FILE:
        raise ValueError(_TOO_LARGE)
    if text[:100].lower().split()[:3:2] == ["ncols", "nrows"]:
        return from_esri(path.stem, text)
    return from_text(text, selection.decimal)


def _parquet(path: Path, selection: Selection) -> Table:
    import pandas as pd
    from pyarrow import parquet

    from gpstudy.readers.tables import from_frame

    require_size(parquet.read_metadata(path).num_rows)
    return from_frame(pd.read_parquet(path), selection.inputs or ())


def _worksheet(path: Path, selection: Selection) -> Table:
    import pandas as pd

    from gpstudy.readers.cells import from_cells

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
                raise ValueError(_TOO_LARGE)
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheets = list(map(str, book.sheet_names))
            sheet = sheets[position(str(selection.select.get("sheet", sheets[0])), sheets, "sheet")]
            cells = pd.read_excel(book, sheet, header=None, dtype=str, na_filter=False)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("this is not an Excel workbook, or it is damaged") from None
    table = from_cells(cells)
    if len(sheets) == 1 or "sheet" in selection.select:
        return table
    note = f"The sheet '{printable(sheet)}' is read; --select sheet=NAME picks among {listing(sheets)}."
    return replace(table, notes=(note, *table.notes))


def new_points(at: Any, inputs: Sequence[str], decimal: str | None = None) -> tuple[Floats, pd.DataFrame]:
    """Points at which to predict, from a table, a .npy file or an array, and their columns as the user gave them."""
    import pandas as pd

    from gpstudy.estimators.inputs import matrix
    from gpstudy.readers.tables import from_frame, points

    if isinstance(at, str | os.PathLike):
        path = existing(Path(at))
        if path.suffix.lower() == ".npy":
            return new_points(np.load(path, allow_pickle=False), inputs)
        table = _table_in(path, Selection(decimal=decimal))
        if isinstance(table, Observations):
            raise ValueError("the new points must be a table, with one row for each")
        return points(table, inputs, decimal)
    if isinstance(at, pd.DataFrame):
        return points(from_frame(at, inputs), inputs, decimal)
    x = real("at", at)
    x = matrix("at", x.reshape(1, -1) if x.ndim < 2 and x.size == len(inputs) else x)
    if x.shape[1] != len(inputs):
        raise ValueError(f"at must have shape (m, {len(inputs)}), for {listing(inputs)}, not {np.shape(at)}")
    return x, pd.DataFrame(x, columns=list(inputs))
