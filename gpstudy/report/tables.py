"""The report's tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpstudy.claims.base import Results, label_text
from gpstudy.claims.summary import accuracy, limit_of
from gpstudy.claims.trajectories import each_case, trajectories
from gpstudy.report import wording
from gpstudy.report.wording import Row, number
from gpstudy.status import Status

_WORDS = {"=": "equal to", ">=": "at least", "<=": "at most"}  # a spreadsheet takes a leading = for a formula


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        shown = {key: item for key, item in value.items() if key != "source" and item is not None}
        return ", ".join(
            _setting(item) if key == "name" else f"{key}: {_setting(item)}" for key, item in shown.items()
        )
    if isinstance(value, list):
        return ", ".join(map(_setting, value))
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def settings_that_matter(results: Results) -> dict[str, Any]:
    """Without those that are unset, or the ν₀ of an experiment that has none."""
    has_nu0 = results.facts.get("kind") != "smooth" and results.measure not in ("variance", "chebyshev")
    return {key: v for key, v in results.settings.items() if v is not None and (has_nu0 or key != "nu0")}


def design_table(experiments: Mapping[str, Results]) -> pd.DataFrame:
    """What each experiment does."""
    first, rows = ("measure", "truth", "design", "nu0", "d", "max_n", "replicates"), []
    for name, results in experiments.items():
        settings = {key: _setting(value) for key, value in settings_that_matter(results).items()}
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
    cells = [
        (row["claim"], wording.case(row), wording.prediction(row), wording.measurement(row), row["verdict"])
        for row in rows
    ]
    return pd.DataFrame(cells, columns=["claim", "case", "prediction", "measurement", "verdict"])


def main_result(rows: Sequence[Row]) -> pd.DataFrame:
    """By dimension, how close the verdicts `rows` on a limit come to their prediction, and how precise they are."""
    table = []
    for d in sorted({row["d"] for row in rows}):
        own = [row for row in rows if row["d"] == d]
        ends = np.array([[float(end) - row["predicted"] for end in row["interval"]] for row in own])
        tails = np.array([[row["lim_inf"], row["lim_sup"]] for row in own], float)
        tails -= np.array([row["predicted"] for row in own])[:, None]
        table.append(
            {
                "d": d,
                "largest n": wording.size(max(row["n"] for row in own)),
                "largest miss": number(max(abs(row["estimate"] - row["predicted"]) for row in own), 2),
                "widest interval": "± " + number(np.ptp(ends, axis=1).max() / 2, 2),
                "tail, less prediction": f"{number(tails.min(), 2)} to {number(tails.max(), 2)}",
                "verdicts": ", ".join(f"{count} {verdict}" for verdict, count in wording.tally(own)),
            }
        )
    return pd.DataFrame(table)


def accuracy_table(experiments: Mapping[str, Results]) -> pd.DataFrame:
    """Bias and RMSE at the largest visited n and the amplitude nearest 1, with Monte Carlo standard errors."""
    rows = []
    for results in (variant for whole in experiments.values() for variant in whole.variants()):
        for estimator, nu0, d in each_case(results):
            t = trajectories(results, estimator, nu0, d)
            if t.nu.shape[2] == 1:
                continue
            limit = limit_of(results, estimator, nu0, d)
            last = {name: values[-1, t.unit] for name, values in accuracy(t, limit).items()}
            labels = {"estimator": estimator, "d": d, "nu0": nu0, "case": label_text(results.labels)}
            row = {"case": wording.case({"experiment": results.name} | labels), "n": wording.size(t.n[-1])}
            row |= {"limit": number(limit), "ok": str(last["ok"])}
            for title, name in ("bias", "bias"), ("RMSE", "rmse"):
                row[title] = f"{number(last[name], 2)} ({number(last[name + '_mcse'], 1)})"
            rows.append(row)
    return pd.DataFrame(rows, columns=["case", "n", "limit", "ok", "bias", "RMSE"])
