"""What all figures share: a journal's column widths, and series that can be told apart without colour."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from gpstudy.claims.base import Plot, Results
from gpstudy.report import wording
from gpstudy.report.wording import Row as Row

# Takes the experiments that have a verdict on the claim, by title, those verdicts, and the claim's plot.
Drawing = Callable[[Mapping[str, Results], Sequence[Row], Plot], Figure]

COLUMN, PAGE, PANEL_HEIGHT = 3.35, 6.7, 2.55  # inches
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
MARKERS = "osD^vPX*"
PREDICTED: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8}
_LEGEND_WIDTH, _LINE_HEIGHT = 44, 0.14  # characters, and inches
_MOST_SERIES = 4  # in a panel


def panels(count: int, columns: int = 2) -> tuple[Figure, list[Axes]]:
    """One panel is as wide as a column, and more are as wide as a page."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(COLUMN if columns == 1 else PAGE, PANEL_HEIGHT * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def is_finite(value: Any) -> bool:
    """In verdicts.json an infinity is text, and a missing number is null."""
    return isinstance(value, int | float)


def colour(k: int) -> Any:
    """From the user's Matplotlib style, if that sets colours."""
    cycle = matplotlib.rcParams["axes.prop_cycle"]
    own = cycle.by_key().get("color") if cycle != matplotlib.rcParamsDefault["axes.prop_cycle"] else None
    return (own or COLOURS)[k % len(own or COLOURS)]


def series_label(row: Row, rows: Iterable[Row]) -> str:
    """What tells a verdict's series from those of the other verdicts of its figure."""
    words: dict[str, Callable[[Any], str]] = {
        "nu0": "ν₀ = {:g}".format,
        "estimator": wording.estimator,
        "case": str,
    }
    told = [key for key in words if key == "nu0" or len({other[key] for other in rows}) > 1]
    parts = [words[key](row[key]) for key in told if row[key] is not None] or [row["case"] or ""]
    return ", ".join(parts).replace("$", r"\$")


def series_styles(rows: Sequence[Row]) -> Callable[[Row], dict[str, Any]]:
    """Gives a verdict's label, colour and marker. The same label looks the same in every panel."""
    labels = {id(row): series_label(row, rows) for row in rows}
    place = {label: k for k, label in enumerate(sorted(set(labels.values())))}

    def style(row: Row) -> dict[str, Any]:
        k = place[labels[id(row)]]
        return {
            "label": labels[id(row)],
            "color": colour(k),
            "marker": MARKERS[k % len(MARKERS)],
            "markersize": 3,
        }

    return style


def by_panel(rows: Sequence[Row]) -> list[list[Row]]:
    """The verdicts of each experiment and d, a few to a panel. Panels with a failure come first."""
    groups: dict[tuple[str, int], list[Row]] = {}
    for row in sorted(rows, key=lambda row: (row["experiment"], row["d"] or 0)):
        groups.setdefault((row["experiment"], row["d"] or 0), []).append(row)
    found = []
    for own in groups.values():
        each = len(own) if len(own) <= _MOST_SERIES + 2 else _MOST_SERIES
        found += [own[k : k + each] for k in range(0, len(own), each)]
    return sorted(found, key=lambda own: min(wording.SEVERITY.index(row["verdict"]) for row in own))


def titled_panels(rows: Sequence[Row]) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    groups = by_panel(rows)
    figure, axes = panels(len(groups))
    for ax, (row, *_) in zip(axes, groups, strict=True):
        words = [row["experiment"].strip(), f"d = {row['d']}" if row["d"] else ""]
        ax.set_title(", ".join(filter(None, words)), parse_math=False)
    return figure, list(zip(axes, groups, strict=True))


def label_powers_of_ten(ax: Axes) -> None:
    """For a horizontal axis that holds log₁₀ n."""
    ax.set_xlabel(r"$\log_{10} n$")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def finish(figure: Figure) -> None:
    """Move every legend beneath its panel, where it hides no data, and settle empty axes.

    A logarithmic axis cannot be drawn without a positive value, and a very small study may give it none.
    """
    legend_lines: dict[int, float] = {}  # by row of panels
    for ax in figure.axes:
        if ax.get_xscale() == "log" and not 0 < ax.dataLim.minposx <= ax.dataLim.x1 < math.inf:
            ax.set_xlim(1, 10)
        if ax.get_yscale() == "log" and not 0 < ax.dataLim.minposy <= ax.dataLim.y1 < math.inf:
            ax.set_ylim(1, 10)
        if legend := ax.get_legend():
            labels = [text.get_text() for text in legend.get_texts()]
            labels = [label if "$" in label else textwrap.fill(label, _LEGEND_WIDTH) for label in labels]
            width = figure.get_figwidth() / ax.get_subplotspec().get_geometry()[1]  # type: ignore[union-attr]
            columns = max(1, min(3, int(15 * width / (max(map(len, labels), default=0) + 6))))
            beneath = ax.transAxes + ScaledTranslation(0, -0.38, figure.dpi_scale_trans)
            place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": beneath}
            handles: Any = legend.legend_handles
            ax.legend(handles, labels, ncols=columns, columnspacing=1, borderaxespad=0, **place)
            row = ax.get_subplotspec().rowspan.start  # type: ignore[union-attr]
            lines = sum(label.count("\n") + 1 for label in labels) / columns
            legend_lines[row] = max(legend_lines.get(row, 0), lines)
    # A panel's height allows for two lines of legend.
    extra_lines = sum(max(lines - 2, 0) for lines in legend_lines.values())
    figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT * extra_lines)
