"""What all figures share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results

Row = Mapping[str, Any]  # an entry of verdicts.json
# Takes the experiments that have a verdict on the claim, by name, those verdicts, and the claim's plot.
Drawing = Callable[[Mapping[str, Results], Sequence[Row], Plot], Figure]

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
PREDICTED: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.0}


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(3.6 * columns, 5.0), 2.9 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def is_finite(value: Any) -> bool:
    """In verdicts.json an infinity is text, and a missing number is null."""
    return isinstance(value, int | float)


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def by_panel(rows: Sequence[Row]) -> list[list[Row]]:
    """The verdicts of each experiment and d."""
    keys = sorted({(row["experiment"], row["d"] or 0) for row in rows})
    return [[row for row in rows if (row["experiment"], row["d"] or 0) == key] for key in keys]


def titled_panels(rows: Sequence[Row]) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    groups = by_panel(rows)
    figure, axes = panels(len(groups), 2 if len(groups) == 4 else 3)
    for ax, (row, *_) in zip(axes, groups, strict=True):
        ax.set_title(row["experiment"] + (f", d = {row['d']}" if row["d"] else ""), parse_math=False)
    return figure, list(zip(axes, groups, strict=True))


def settle_empty_axes(figure: Figure) -> None:
    """A logarithmic axis cannot be drawn without a positive value, and a very small study may give it none."""
    for ax in figure.axes:
        if ax.get_xscale() == "log" and not 0 < ax.dataLim.minposx <= ax.dataLim.x1 < math.inf:
            ax.set_xlim(1, 10)
        if ax.get_yscale() == "log" and not 0 < ax.dataLim.minposy <= ax.dataLim.y1 < math.inf:
            ax.set_ylim(1, 10)
