"""Delimited text, with one row for each point."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpstudy.fitting.observations import (
    MOST_POINTS,
    Observations,
    Selection,
    columns,
    listing,
    printable,
    require_size,
)
from gpstudy.fitting.spelling import decimal_mark, is_missing, parse, readings

LARGEST_FILE = 400 * 10**6
_DELIMITERS = "\t;|, "  # ties go to the first, so that 1,5;2,5 has decimal commas
_HEAD = 200  # rows from which the layout is judged

Row = tuple[int, list[str]]  # its number in the file, and its cells


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """All that are not blank."""
    lines = io.StringIO(text)
    spaced = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(spaced if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield number, stripped
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is not a row of a table: {error}") from None


def _numbers(cells: list[str]) -> int:
    return 0 if _is_comment(cells) else sum(bool(readings(cell)) for cell in cells[:100])


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "%", "//")) and not is_missing(cells[0])


def _is_data(cells: list[str]) -> bool:
    numbers = _numbers(cells)
    return numbers >= 2 or (numbers == 1 and len(cells) > 1 and sum(not is_missing(c) for c in cells) == 1)


def _delimiter(text: str) -> str:
    def merit(delimiter: str) -> float:
        rows = [cells for _, cells in islice(_rows(text[:100_000], delimiter), _HEAD) if _numbers(cells) >= 2]
        filled = sum(bool(cell) for cells in rows for cell in cells[:100])
        return len(rows) * round(sum(map(_numbers, rows)) / max(filled, 1), 1)

    best = max(_DELIMITERS, key=merit)
    if not merit(best):
        raise ValueError("no rows with two or more numbers were found; a table needs inputs and a response")
    return best


def _header(above: list[Row], width: int) -> list[str] | None:
    """The first of the rows directly above the data that name all its columns. Later ones hold units."""
    header = None
    for _, cells in reversed(above):
        names = [cells[0].lstrip("#% "), *cells[1:]] if cells[0] not in ("#", "%") else cells[1:]
        if sum(map(bool, names)) >= max(width - 1, 2) and not any(names[width:]):
            # R leaves out the heading of its row names.
            header = [""] * (width - len(names)) + names[:width]
            if all(names[:width]) and not any(mark in "".join(names) for mark in "[("):
                break
        elif header:
            break
    return header


def read_table(path: Path, selection: Selection) -> Observations:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"a table may have at most {LARGEST_FILE // 10**6} MB; fit a part of the data")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("this is not UTF-8 text; save it as 'CSV UTF-8', or as .npy, .npz, .nc or .zarr")
    require_size(text.count("\n"), most=MOST_POINTS + _HEAD)
    delimiter = _delimiter(text)
    rows = list(_rows(text, delimiter))
    first = next(k for k, (_, cells) in enumerate(rows) if _is_data(cells))
    body = [row for row in rows[first:] if not _is_comment(row[1])]
    while not _numbers(body[-1][1]) and sum(map(bool, body[-1][1])) == 1:
        body.pop()  # a note below the table
    lengths = [max(k for k, cell in enumerate(cells, 1) if cell) for _, cells in body[:_HEAD]]
    width = max(lengths, key=lambda length: (lengths.count(length), length))
    if first and delimiter != " " and not _is_comment(rows[first - 1][1]):
        width = max(width, sum(map(bool, rows[first - 1][1])))  # the last named column may be mostly empty
    header = _header(rows[:first], width)
    if header:
        body = [row for row in body if row[1][:width] != header]
    elif width > 2 and body[0][1] == list(map(str, range(width))):
        raise ValueError(f"row {body[0][0]} may be a header or a point; give the columns names in words")
    for number, cells in body:
        if any(cells[width:]):
            raise ValueError(f"row {number} has more cells than the {width} of the other rows")
        cells += [""] * (width - len(cells))
    return _select(body, header or [""] * width, delimiter, selection)


def _is_remarks(cells: list[str]) -> bool:
    return not all(map(is_missing, cells)) and not any(c.isdigit() for cell in cells for c in cell)


def _select(body: list[Row], header: list[str], delimiter: str, selection: Selection) -> Observations:
    names = [name or f"column {k}" for k, name in enumerate(header, 1)]
    skip = [k for k, name in enumerate(header) if not name and not any(cells[k] for _, cells in body)]
    notes = []
    if any(header) and not header[0] and 0 not in skip and not selection.inputs and len(header) > 2:
        skip.append(0)
        notes.append("The first column has no name, and is taken for row labels.")
    for k in reversed(range(2, len(names))):
        if k not in skip:
            if not _is_remarks([cells[k] for _, cells in body[:_HEAD]]):
                break
            skip.append(k)
    inputs, response = columns(names, selection, skip)
    require_size(len(body), len(inputs))
    chosen = [[cells[k] for _, cells in body] for k in (*inputs, response)]
    decimal = selection.decimal or decimal_mark(list(chain(*chosen)), delimiter)
    values = []
    for k, cells in zip((*inputs, response), chosen, strict=True):
        column, wrong = parse(cells, decimal)
        if wrong is not None:
            raise ValueError(
                f"row {body[wrong][0]} has '{printable(cells[wrong])}' under '{printable(names[k])}', "
                f"which is not a number with the decimal mark '{decimal}'. Correct it, or pick among "
                f"{listing(names)} with --inputs and --response"
            )
        values.append(column)
    for k, column in zip(inputs, values, strict=False):
        counts = column[0] in (0, 1) and len(column) > 2 and (np.diff(column) == 1).all()
        if counts and len(inputs) > 1 and not selection.inputs:
            raise ValueError(
                f"'{printable(names[k])}' counts the rows, so it may be no input; "
                f"choose among {listing(names)} with --inputs"
            )
    levels = [len(np.unique(column)) for column in values[:-1]]
    if not selection.inputs and len(levels) > 2 and 2 * max(levels[:-1]) < levels[-1]:
        notes.append(
            f"'{printable(names[inputs[-1]])}' is taken for an input, though it has far more values than the "
            "others. If it is an output, name the inputs with --inputs."
        )
    numbers = [number for number, _ in body]
    return Observations(
        np.column_stack(values[:-1]),
        values[-1],
        tuple(names[k] for k in inputs),
        names[response],
        lambda row: f"row {numbers[row]}",
        tuple(notes),
    )
