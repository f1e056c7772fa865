"""The report's tables, and their CSV and LaTeX forms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from gpstudy.claims.base import Results
from gpstudy.report.figures.base import Row
from gpstudy.status import Status

SEVERITY = ("contradicted", "inconclusive", "consistent", "measured", "not_applicable")
_SIGNS = {"=": "=", ">=": "≥", "<=": "≤"}
_WORDS = {"=": "equal to", ">=": "at least", "<=": "at most"}  # a spreadsheet takes a leading = for a formula
_SUBSCRIPTS = {ord("₀") + k: rf"\textsubscript{{{k}}}" for k in range(10)}


def number(value: Any, digits: int = 4) -> str:
    if value is None:
        return ""
    return f"{float(value):.{digits}g}".replace("inf", "∞").replace("-", "−").replace("e−", "e-")


def prediction(row: Row) -> str:
    return f"{_SIGNS[row['relation']]} {number(row['predicted'])}" if row["relation"] else "none"


def measurement(row: Row) -> str:
    if not row["interval"]:
        return number(row["estimate"])
    low, high = map(float, row["interval"])
    # Enough digits to tell the ends apart.
    size = max(abs(low), abs(high))
    digits = int(np.clip(2 + math.log10(size / (high - low)), 4, 7)) if 0 < high - low < math.inf else 4
    return f"{number(row['estimate'], digits)} [{number(low, digits)}, {number(high, digits)}]"


def case(row: Row) -> str:
    named = [
        f"{name} = {number(row[key])}" for name, key in (("d", "d"), ("ν₀", "nu0")) if row[key] is not None
    ]
    return ", ".join(filter(None, [row["experiment"], row["estimator"], *named, row["case"]]))


def least_favourable(rows: Sequence[Row]) -> Row:
    """The row that stands for its claim: the worst verdict, and of those the furthest to the forbidden side."""

    def reach(row: Row) -> float:
        if not row["relation"]:
            return 0.0
        low, high = (float(end) - float(row["predicted"]) for end in row["interval"] or (math.nan, math.nan))
        return float(np.nan_to_num({"=": max(-low, high), ">=": -low, "<=": high}[row["relation"]]))

    return min(rows, key=lambda row: (SEVERITY.index(row["verdict"]), -reach(row)))


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        shown = {key: item for key, item in value.items() if key != "source"}
        return ", ".join(
            _setting(item) if key == "name" else f"{key}: {_setting(item)}" for key, item in shown.items()
        )
    return (
        ", ".join(map(_setting, value))
        if isinstance(value, list)
        else f"{value:.7g}"
        if isinstance(value, float)
        else str(value)
    )


def design_table(experiments: Mapping[str, Results]) -> pd.DataFrame:
    """What each experiment does."""
    first, rows = ("measure", "truth", "design", "nu0", "d", "max_n", "replicates"), []
    for name, results in experiments.items():
        settings = {key: _setting(value) for key, value in results.settings.items() if value is not None}
        row = {"experiment": name} | {key: settings.pop(key, "") for key in first}
        rows.append(
            row | {"other settings": "; ".join(f"{key} = {value}" for key, value in settings.items())}
        )
    return pd.DataFrame(rows)


def status_table(experiments: Mapping[str, Results]) -> pd.DataFrame:
    """How many estimates had each status."""
    rows = []
    for name, results in experiments.items():
        flags = [v for v in results.data.data_vars.values() if "flag_meanings" in v.attrs]
        counts = sum(
            (np.bincount(v.values.ravel(), minlength=len(Status) + 1) for v in flags),
            np.zeros(len(Status) + 1, int),
        )
        rows.append({"experiment": name} | {s.name: counts[s] for s in Status if s != Status.not_requested})
    return pd.DataFrame(rows)


def verdict_table(rows: Sequence[Row]) -> pd.DataFrame:
    """One number to a cell, for a spreadsheet."""
    keys = ("claim", "experiment", "estimator", "d", "nu0", "case", "relation", "predicted", "estimate")
    table = pd.DataFrame(list(rows), columns=[*keys, "verdict", "reason"], dtype=object)
    table["relation"] = table["relation"].map(_WORDS)
    for k, end in enumerate(("low", "high")):
        table.insert(len(keys) + k, end, [row["interval"] and row["interval"][k] for row in rows])
    return table


def readable_table(rows: Sequence[Row]) -> pd.DataFrame:
    cells = [(row["claim"], case(row), prediction(row), measurement(row), row["verdict"]) for row in rows]
    return pd.DataFrame(cells, columns=["claim", "case", "prediction", "measurement", "verdict"])


def _latex(cell: Any) -> str:
    text = unicode_to_latex(str(cell), unknown_char_policy="keep", unknown_char_warning=False)
    return text.translate(_SUBSCRIPTS)


def save(folder: Path, name: str, numbers: pd.DataFrame, readable: pd.DataFrame) -> None:
    """As NAME.csv and NAME.tex. The latter needs the packages booktabs and longtable."""
    numbers.to_csv(folder / f"{name}.csv", index=False)
    style = readable.style.hide().format(_latex).format_index(_latex, axis="columns")
    (folder / f"{name}.tex").write_text(
        style.to_latex(hrules=True, environment="longtable"), encoding="utf-8"
    )
