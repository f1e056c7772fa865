"""Numbers as people write them: with a decimal point or comma, and perhaps with grouped thousands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from gpstudy.numerics.arithmetic import Floats

_MISSING = re.compile(r"(|[-–—.?]+|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|missing|#[\w/]+[!?]?)", re.I)
_GAPS = " '’\u00a0\u202f\u2009"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}{_GAPS}]\d{{3}})+)"
    return re.compile(rf"[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eEdD][-+−]?\d+)?", re.ASCII)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    decimal: str.maketrans({"−": "-", "d": "e", "D": "e", decimal: "."} | dict.fromkeys(group + _GAPS, ""))
    for decimal, group in (".,", ",.")
}


DATE = re.compile(r"\d{4}[-/]\d\d([-/]\d\d([T ]\d\d:\d\d\S*)?)?", re.ASCII)


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def readings(cell: str) -> list[str]:
    """The decimal marks with which the cell is a number."""
    return [decimal for decimal, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def is_number(cell: str) -> bool:
    """Or a date, which is read as one."""
    return bool(readings(cell) or DATE.fullmatch(cell))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The mark of the first cell that can be read in one way only."""
    doubtful = None
    for cell in cells:
        if "," in cell or "." in cell:
            marks = readings(cell)
            if len(marks) == 1:
                return marks[0]
            # Only where commas may be decimal is 1.234 in doubt.
            if marks and ("," in cell or delimiter == ";"):
                doubtful = doubtful or cell
    if doubtful:
        raise ValueError(
            f"'{doubtful}' may have three decimals or be in the thousands; give the mark with --decimal"
        )
    return "."


def parse(cells: Sequence[str], decimal: str) -> tuple[Floats, int | None]:
    """The values, NaN where missing, and the position of the first cell that is no number."""
    if decimal == "." and "_" not in "".join(cells):
        try:
            return np.array(cells, dtype=float), None
        except ValueError:
            pass
    values = np.full(len(cells), np.nan)
    for k, cell in enumerate(cells):
        if _NUMBER[decimal].fullmatch(cell):
            values[k] = float(cell.translate(_PLAIN[decimal]))
        elif not is_missing(cell):
            return values, k
    return values, None
