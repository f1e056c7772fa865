"""Tables with one row for each point: which columns are inputs, and their numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.arrays import real
from gpstudy.readers.observations import (
    Observations,
    Selection,
    columns,
    listing,
    position,
    printable,
    require_size,
)
from gpstudy.readers.spelling import DATE, decimal_mark, is_missing, is_number, parse

_DATE_PARTS = "year", "month", "day", "hour", "minute", "second"


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # its index labels the rows for the user
    header: list[str]  # empty where a column has no name
    place: Callable[[Any], str]  # of a label
    notes: tuple[str, ...] = ()
    delimiter: str = ""

    @property
    def names(self) -> list[str]:
        return [name or f"column {k}" for k, name in enumerate(self.header, 1)]

    def cells(self, k: int) -> list[str] | None:
        """None for a column that already holds numbers or dates."""
        column = self.frame.iloc[:, k]
        return None if column.dtype.kind in "fiubMmc" else column.astype(str).fillna("").tolist()

    def numbers(self, chosen: Sequence[int], decimal: str | None) -> list[Floats]:
        """NaN where missing."""
        texts = [self.cells(k) for k in chosen]
        plain = (cells for cells in texts if cells and not _are_dates(cells))
        decimal = decimal or decimal_mark(chain(*plain), self.delimiter)
        return [self._parsed(k, cells, decimal) for k, cells in zip(chosen, texts, strict=True)]

    def _parsed(self, k: int, cells: list[str] | None, decimal: str) -> Floats:
        column, name = self.frame.iloc[:, k], self.names[k]
        if cells is None:
            if column.dtype.kind == "M":
                return _days(column)
            return real(
                name, column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "fiub" else column
            )
        if _are_dates(cells):
            values, kind = _days(column), "a date such as 2021-12-31"
            wrong = next((int(j) for j in np.flatnonzero(np.isnan(values)) if not is_missing(cells[j])), None)
        else:
            values, wrong = parse(cells, decimal)
            kind = f"a number with the decimal mark '{decimal}', or a date such as 2021-12-31"
        if wrong is None:
            return values
        others = [j for j in range(wrong + 1, len(cells)) if cells[j] == cells[wrong]]
        again = f" So has row {listing(self.frame.index[others].tolist())}." if others else ""
        raise ValueError(
            f"{self.place(self.frame.index[wrong])} has '{printable(cells[wrong])}' under '{printable(name)}', "
            f"which is not {kind}.{again} Correct it, or pick among {listing(self.names)} with --inputs and "
            "--response"
        )


def _are_dates(cells: list[str]) -> bool:
    return DATE.fullmatch(next((cell for cell in cells if not is_missing(cell)), "")) is not None


def _days(dates: pd.Series) -> Floats:
    return real(
        "date", pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
    )


def from_frame(frame: pd.DataFrame | pd.Series, wanted: Sequence[str] = ()) -> Table:
    """The index is a column if it holds dates or several levels, if it is `wanted`, or if there is no other input."""
    table = frame.to_frame(frame.name or "value") if isinstance(frame, pd.Series) else frame
    index, notes = table.index, []
    dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    if isinstance(index, pd.PeriodIndex):
        table = table.to_timestamp()
    if dated or index.nlevels > 1 or index.name in wanted or (table.shape[1] == 1 and not wanted):
        table = table.reset_index().set_axis(range(len(table)))
    elif index.name:
        notes.append(
            f"The index '{printable(index.name)}' is no input; name it among the inputs to make it one."
        )
    return Table(table, list(map(str, table.columns)), lambda label: f"row {printable(label)}", tuple(notes))


def _selected(table: Table, selection: Selection) -> tuple[Table, list[int]]:
    """The rows that have the selected values, and the columns that were used to select them."""
    used = [position(name, table.names) for name in selection.select]
    for k, wanted in zip(used, selection.select.values(), strict=True):
        column = table.frame.iloc[:, k]
        kept = (column.astype(str) == str(wanted)) | (
            pd.to_numeric(column, errors="coerce") == pd.to_numeric(str(wanted), errors="coerce")
        )
        if not kept.any():
            raise ValueError(f"'{printable(table.names[k])}' is never {printable(wanted)}")
        table = replace(table, frame=table.frame[kept])
    return table, used


def _unused(table: Table, selection: Selection, skip: list[int]) -> tuple[list[int], list[str]]:
    """Row labels, empty columns and last columns of remarks, with a note on each that has something to lose."""
    frame, header, notes = table.frame, table.header, []
    for k, name in enumerate(header):
        if (frame.iloc[:, k].isna() | (frame.iloc[:, k] == "")).all():
            skip.append(k)
            notes += [f"The column '{printable(name)}' is empty, and is left out."] * bool(name)
    if any(header) and not header[0] and 0 not in skip and not selection.inputs and len(header) > 2:
        skip.append(0)
        notes.append("The first column has no name, and is taken for row labels.")
    for k in reversed(range(2, len(header))):
        if k not in skip:
            cells = table.cells(k)
            if (
                cells is None
                or all(map(is_missing, cells))
                or any(c.isdigit() for cell in cells for c in cell)
            ):
                break
            skip.append(k)
            notes.append(f"The column '{printable(table.names[k])}' holds no number, and is left out.")
    return skip, notes


def _with_one_date(inputs: dict[str, Floats]) -> dict[str, Floats]:
    """A year, a month and any finer parts are one input. As several, they would tear the series apart."""
    parts = {name.casefold(): name for name in inputs if name.casefold() in _DATE_PARTS}
    if not {"year", "month"} <= set(parts):
        return inputs
    dates = pd.to_datetime(
        pd.DataFrame({"day": 1} | {part: inputs[name] for part, name in parts.items()}), errors="coerce"
    )
    return {"date": _days(dates)} | {name: x for name, x in inputs.items() if name not in parts.values()}


def observations(table: Table, selection: Selection) -> Observations:
    table, skip = _selected(table, selection)
    if table.frame.empty:
        raise ValueError("no rows with numbers were found")
    (skip, notes), names, labels = _unused(table, selection, skip), table.names, table.frame.index
    left = [k for k in range(len(names)) if k not in skip]
    if len(left) == 1 and not selection.inputs:
        inputs: list[int] = []
        response = left[0] if selection.response is None else position(selection.response, names)
    else:
        inputs, response = columns(names, selection, skip)
    if selection.response is None and _is_dated(table, response):
        raise ValueError(f"the last column holds dates; choose the --response among {listing(names)}")
    require_size(len(labels), len(inputs))
    *x, y = table.numbers([*inputs, response], selection.decimal)
    unique = [name if names.count(name) == 1 else f"{name} ({k})" for k, name in enumerate(names, 1)]
    given = dict(zip((unique[k] for k in inputs), x, strict=True))
    found = _with_one_date(given)
    if len(found) < len(given):
        notes.append("The parts of the date are joined into one input.")
    if len(found) < len(given) or any(_is_dated(table, k) for k in inputs):
        notes.append("Dates count in days.")
    if not inputs:
        found = {"row": np.arange(len(y), dtype=float)}
        notes.append("The values have no coordinates, and are taken to be one step apart.")
    if not selection.inputs:
        notes += _doubts(found, names)
    return Observations(
        np.column_stack(list(found.values())),
        y,
        tuple(found),
        names[response],
        lambda row: table.place(labels[row]),
        (*table.notes, *notes),
    )


def _is_dated(table: Table, k: int) -> bool:
    return table.frame.dtypes.iloc[k].kind == "M" or _are_dates(table.cells(k) or [])


def _doubts(inputs: dict[str, Floats], names: list[str]) -> list[str]:
    """On columns that are inputs only because they are not last."""
    for name, column in inputs.items():
        if len(inputs) > 1 and len(column) > 2 and column[0] in (0, 1) and (np.diff(column) == 1).all():
            raise ValueError(
                f"'{printable(name)}' counts the rows, so it may be no input; "
                f"choose among {listing(names)} with --inputs"
            )
    levels = [len(np.unique(column)) for column in inputs.values()]
    if len(levels) > 2 and 2 * max(levels[:-1]) < levels[-1]:
        return [
            f"'{printable(list(inputs)[-1])}' is taken for an input, though it has far more values than the "
            "others. If it is an output, name the inputs with --inputs."
        ]
    return []


def points(table: Table, inputs: Sequence[str], decimal: str | None) -> tuple[Floats, pd.DataFrame]:
    """New points, and the columns that gave them. Those are found by name, or else in order."""
    names = table.names
    known = [name.casefold() for name in names]
    if any(name.casefold() in known for name in inputs) or {"year", "month"} <= set(known):
        parts = [name for name in known if name in _DATE_PARTS] if "date" not in known else []
        wanted = [part for name in inputs for part in (parts if name == "date" and parts else [name])]
        chosen = [position(name, names) for name in wanted]
    elif len(names) == len(inputs) and (not any(table.header) or all(map(_is_made_up, inputs))):
        wanted, chosen = list(inputs), list(range(len(names)))
    else:
        raise ValueError(f"the new points need the columns {listing(inputs)}, and have {listing(names)}")
    given = dict(zip(wanted, table.numbers(chosen, decimal), strict=True))
    found = given if wanted == list(inputs) else _with_one_date(given)
    x = np.column_stack([found[name] for name in inputs])
    if len(missing := np.flatnonzero(~np.isfinite(x).all(axis=1))):
        raise ValueError(
            f"the new points have a missing or infinite value in {table.place(table.frame.index[missing[0]])}"
        )
    shown = {
        name: table.frame.iloc[:, k].to_numpy() if _is_dated(table, k) else given[name]
        for name, k in zip(wanted, chosen, strict=True)
    }
    return x, pd.DataFrame(shown)


def _is_made_up(name: str) -> bool:
    """Whether a reader gave the name, for want of the user's own."""
    return is_number(name) or name.rstrip("0123456789") in ("x", "column ", "axis ", "row", "index")
