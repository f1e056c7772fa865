"""The kinds of figure that a claim can name."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results, label_text
from gpstudy.report import wording
from gpstudy.report.figures import exclusion, mixed, other_settings, posteriors, rates, smoothness
from gpstudy.report.figures.base import Drawing, by_panel, finish
from gpstudy.report.wording import Row

KINDS: dict[str, Drawing] = {
    **smoothness.KINDS,
    **exclusion.KINDS,
    **rates.KINDS,
    **posteriors.KINDS,
    **mixed.KINDS,
    **other_settings.KINDS,
}
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "gpstudy",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
_POOLED_KINDS = "exclusion", "posteriors", "white_noise"  # whose panels are not one for each experiment and d
_PANELS_TO_A_PAGE = 6


def style() -> AbstractContextManager[None]:
    """Our style, but for whatever the user's own Matplotlib style sets."""
    current, default = matplotlib.rcParams, matplotlib.rcParamsDefault
    return matplotlib.rc_context(
        {key: value for key, value in _STYLE.items() if current[key] == default[key]}
    )


def _told_apart(variant: Results, title: str) -> str:
    return ", ".join(filter(None, [variant.name, title, label_text(variant.labels)]))


def _titled(experiments: Mapping[str, Results], rows: Sequence[Row]) -> tuple[dict[str, Results], list[Row]]:
    """Each variant of each experiment under its title. The config's names show only where titles would be alike."""
    variants = [variant for whole in experiments.values() for variant in whole.variants()]
    words = [wording.title(own.settings, own.labels) for own in variants]
    uses = Counter(words)
    titles = {
        (own.name, label_text(own.labels)): textwrap.fill(
            text if uses[text] == 1 else _told_apart(own, text), 44
        )
        for own, text in zip(variants, words, strict=True)
    }

    def retitled(row: Row) -> Row:
        labels = label_text(row.get("labels", {}))
        case = (row["case"] or "").removeprefix(labels).removeprefix(", ")
        return {**row, "experiment": titles[row["experiment"], labels], "case": case or None}

    return dict(zip(titles.values(), variants, strict=True)), [retitled(row) for row in rows]


def _applicable(rows: Sequence[Row]) -> Sequence[Row]:
    """The cases to which a claim does not apply are only in its table, unless there are no others."""
    return [row for row in rows if row["verdict"] != "not_applicable"] or rows


def draw(plot: Plot, experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """A claim's figure, from its verdicts and their experiments."""
    with style():
        figure = KINDS[plot.kind](*_titled(experiments, _applicable(rows)), plot)
        finish(figure)
    return figure


def pages(plot: Plot, rows: Sequence[Row]) -> list[Sequence[Row]]:
    """A claim's verdicts in groups whose figures each fit a page, with failures on the first."""
    rows = _applicable(rows)
    if plot.kind in _POOLED_KINDS:
        return [rows]
    variants = [
        {**row, "experiment": (row["experiment"], label_text(row.get("labels", {}))), "row": row}
        for row in rows
    ]
    groups = by_panel(variants)
    starts = range(0, len(groups), _PANELS_TO_A_PAGE)
    return [[each["row"] for group in groups[k : k + _PANELS_TO_A_PAGE] for each in group] for k in starts]


def numbers(figure: Figure) -> pd.DataFrame:
    """Every point of every line, with its panel and series."""
    rows = [
        (ax.get_title().replace("\n", " "), name, k, ax.get_xlabel(), ax.get_ylabel(), x, y)
        for ax in figure.axes
        for k, line in enumerate(ax.lines)
        for name in [line.get_gid() or re.sub("^_.*", "", str(line.get_label()))]
        if line.get_transform() is ax.transData
        for x, y in np.asarray(line.get_xydata()).tolist()
        if math.isfinite(y)
    ]
    return pd.DataFrame(rows, columns=["panel", "series", "line", "x axis", "y axis", "x", "y"])
