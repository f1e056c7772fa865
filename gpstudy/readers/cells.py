"""The table among the cells of a text file or a worksheet.

Titles, units, comments and notes are passed over. Where such a row holds a number, a note names it.
"""

from __future__ import annotations

import csv
import io
from itertools import islice

import numpy as np
import pandas as pd

from gpstudy.readers.observations import MOST_POINTS, listing, require_size
from gpstudy.readers.spelling import is_missing, is_number
from gpstudy.readers.tables import Table

_DELIMITERS = "\t;|, "  # ties go to the first, so that 1,5;2,5 has decimal commas
_HEAD = 200  # rows from which the layout is judged
_MOST_CELLS = 10**8
_COMMENTS = "#", "%", "//"


def from_text(text: str, decimal: str | None) -> Table:
    if "\0" in text:
        raise ValueError("this is not UTF-8 text; save it as 'CSV UTF-8', or as .xlsx, .npy, .nc or .zarr")
    require_size(text.count("\n"), most=MOST_POINTS + _HEAD)
    if not text.strip():
        raise ValueError("no rows with numbers were found")
    delimiter = _delimiter(text, decimal)
    lines = text.split("\n")
    width = max(len(line.split()) if delimiter == " " else line.count(delimiter) + 1 for line in lines)
    if width * len(lines) > _MOST_CELLS:
        raise ValueError(f"{len(lines):,} rows of up to {width:,} cells are too many; fit a part of the data")
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"this is not a table: {error}") from None
    return from_cells(cells, delimiter)


def _delimiter(text: str, decimal: str | None) -> str:
    """The one that gives the most rows of numbers. Where none parts two numbers, there is a single column."""

    def merit(delimiter: str) -> float:
        lines = text[:100_000].replace("\t", " " if delimiter == " " else "\t").split("\n")
        split = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _HEAD)
        rows = [[cell.strip() for cell in cells] for cells in split if cells]
        if delimiter == " " and all(
            is_number(" ".join(cells).strip()) for cells in rows[1:] if ":" in cells[-1]
        ):
            rows = [cells for cells in rows if ":" not in cells[-1]]  # a date and its time are one cell
        rows = [cells for cells in rows if _numbers(cells) >= 2]
        filled = sum(bool(cell) for cells in rows for cell in cells[:100])
        return len(rows) * round(sum(map(_numbers, rows)) / max(filled, 1), 1)

    best = max(_DELIMITERS.replace(",", "" if decimal == "," and '"' not in text else ","), key=merit)
    return best if merit(best) else max("\t;|" + "," * (decimal != ","), key=text.count)


def _numbers(cells: list[str]) -> int:
    return 0 if _is_comment(cells) else sum(map(is_number, cells[:100]))


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(_COMMENTS) and not is_missing(cells[0])


def _holds_number(cells: list[str]) -> bool:
    return any(map(is_number, [cells[0].lstrip("#%/ "), *cells[1:]]))


def _length(cells: list[str]) -> int:
    return max((k for k, cell in enumerate(cells, 1) if cell), default=0)


def _first_point(head: list[list[str]]) -> int:
    """The first row that starts with a number or holds two, or the first of the rows with one that lead to it."""
    for first, cells in enumerate(head):
        if _numbers(cells) >= 2 or (
            _numbers(cells) and is_number(next(c for c in cells if not is_missing(c)))
        ):
            start = first
            while start and _numbers(head[start - 1]):
                start -= 1
            return start if start and _length(head[start - 1]) >= _length(cells) else first
    if counts := [first for first, cells in enumerate(head) if _numbers(cells)]:
        return counts[0]  # whose text is then named as what cannot be read
    raise ValueError("no rows with numbers were found; a table needs inputs and a response")


def _header(above: list[list[str]], width: int) -> tuple[int, list[str]] | None:
    """The first of the rows directly above the data that name all its columns. Later ones hold units."""
    header = None
    for k, cells in reversed(list(enumerate(above))):
        names = [cells[0].lstrip("#% "), *cells[1:]] if cells[0] not in ("#", "%") else cells[1:]
        names = names[: _length(names)]
        if sum(map(bool, names)) >= min(width, 2) and len(names) <= width:
            # R leaves out the heading of its row names.
            header = (
                k,
                [""] * (len(names) == width - 1)
                + names
                + [""] * (width - len(names)) * (len(names) < width - 1),
            )
            like_units = len(set(names)) < len(names) or any(map(is_missing, names))
            if not like_units and not any(mark in "".join(names) for mark in "[("):
                break
        elif header:
            break
    return header


def from_cells(cells: pd.DataFrame, delimiter: str = "") -> Table:
    """From text, with one row for each of the file's."""
    cells = cells.fillna("").apply(lambda column: column.str.strip()).set_axis(range(1, len(cells) + 1))
    rows = cells[(cells != "").any(axis=1)]
    head = rows[: 2 * _HEAD].to_numpy().tolist()
    first, notes = _first_point(head), []
    lengths = [_length(row) for row in head[first:] if _numbers(row)]
    width = max(lengths, key=lambda length: (lengths.count(length), length))
    if first and delimiter != " " and not _is_comment(head[first - 1]):
        width = max(width, _length(head[first - 1]))  # the last named column may be mostly empty
    named, header = _header(head[:first], width) or (-1, [""] * width)
    counting = list(map(str, range(width)))
    if named < 0 and head[first][:width] in (counting, ["", *counting[:-1]]):
        notes.append(
            f"Row {rows.index[first]} is taken for the header that pandas writes. "
            "If it is a point, put a row of names above it."
        )
        named, header, first = first, head[first][:width], first + 1

    body = rows[first:]
    marked = body[body[0].str.startswith(_COMMENTS)]
    comments = {number: row for number, *row in marked.itertuples() if _is_comment(row)}
    body = body.drop(index=list(comments))
    while len(body) and not _numbers(last := body.iloc[-1].tolist()) and sum(map(bool, last)) == 1 < width:
        body = body[:-1]  # a note below the table
    if named >= 0:
        body = body[(body.iloc[:, :width] != header).any(axis=1)]
    passed = {rows.index[k]: row for k, row in enumerate(head[:first]) if k != named} | comments
    if numbered := [number for number, row in passed.items() if _holds_number(row)]:
        notes.append(f"Passed over as titles or comments, though they hold numbers: row {listing(numbered)}.")
    if (long := (body.iloc[:, width:] != "").any(axis=1)).any():
        raise ValueError(f"row {long.idxmax()} has more cells than the {width} of the other rows")
    if width == 1 and len(body):
        # A value's place in the column is its coordinate, so a blank row is a missing value.
        blank = np.setdiff1d(np.arange(body.index[0], body.index[-1]), rows.index)
        body = body.reindex(body.index.union(blank), fill_value="")
    return Table(body.iloc[:, :width], header, "row {}".format, tuple(notes), delimiter)
