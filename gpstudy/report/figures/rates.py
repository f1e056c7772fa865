"""Curves along n beside their predicted rates. Each verdict carries its own curve."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from gpstudy.claims.base import Plot, Results
from gpstudy.numerics.arithmetic import Floats
from gpstudy.report.figures.base import (
    PREDICTED,
    Drawing,
    Row,
    is_finite,
    label_powers_of_ten,
    series_styles,
    titled_panels,
)

Guide = Callable[[Floats, Floats, float], Floats]  # sizes, curve and prediction → the dashed line
_MARKED = 12  # points of a line


def _power(n: Floats, curve: Floats, predicted: float) -> Floats:
    return curve[-1] * (n / n[-1]) ** predicted


def _level(n: Floats, curve: Floats, predicted: float) -> Floats:
    return np.full(len(n), predicted)


def curves(
    rows: Sequence[Row], name: str, guide: Guide | None = _power, xscale: str = "log", yscale: str = "log"
) -> Figure:
    """A panel for each experiment and d, with the vertical axis `name`."""
    (figure, parts), style = titled_panels(rows), series_styles(rows)
    for ax, own in parts:
        if all("log10_n" in row for row in own):
            for row in own:
                _deep_curve(ax, row, style(row))
            label_powers_of_ten(ax)
            ax.set_ylabel(r"$\log_{10}$ of " + name)
        else:
            for row in own:
                _visited_curve(ax, row, guide, style(row))
            ax.set(xlabel="$n$", ylabel=name)
            if any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
                ax.set(xscale=xscale, yscale=yscale)
                ax.xaxis.set_minor_formatter(NullFormatter())
        if ax.get_legend_handles_labels()[1]:
            ax.legend()
    return figure


def _visited_curve(ax: Axes, row: Row, guide: Guide | None, style: dict[str, Any]) -> None:
    """A cross marks a value that is only the end of a search."""
    n, curve = np.array(row.get("sizes", []), float), np.array(row.get("curve", []), float)
    cut_off = np.array(row.get("cut_off", np.zeros(len(n))), bool)
    ax.plot(n, np.where(cut_off, np.nan, curve), markevery=max(len(n) // _MARKED, 1), **style)
    if cut_off.any():
        ax.plot(n[cut_off], curve[cut_off], "x", color=style["color"], gid=f"{style['label']}: not ok")
    if guide and len(n) and is_finite(row["predicted"]):
        tail = n[len(n) // 3 :]
        ax.plot(tail, guide(tail, curve, row["predicted"]), **PREDICTED, gid=f"{style['label']}: prediction")


def _deep_curve(ax: Axes, row: Row, style: dict[str, Any]) -> None:
    digits, curve = np.array(row["log10_n"], float), np.array(row["log10_curve"], float)
    ax.plot(digits, curve, markevery=max(len(digits) // _MARKED, 1), **style)
    if is_finite(row["predicted"]):
        tail = digits[len(digits) // 3 :]
        guide = curve[-1:] + row["predicted"] * (tail - digits[-1:])
        ax.plot(tail, guide, **PREDICTED, gid=f"{style['label']}: prediction")


def _exponential(n: Floats, curve: Floats, predicted: float) -> Floats:
    return curve[-1] * np.exp(predicted * (n - n[-1]))


def _of_curves(guide: Guide | None, xscale: str = "log", yscale: str = "log") -> Drawing:
    return lambda experiments, rows, plot: curves(rows, plot.axis, guide, xscale, yscale)


def divergence_speed(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure = curves(rows, plot.axis, None)
    ends = [end for ax in figure.axes for end in ax.get_ylim() if end > 0]
    for ax in figure.axes:
        ax.set_ylim(min(ends), max(ends))
    return figure


KINDS: dict[str, Drawing] = {
    "rate": _of_curves(_power),
    "growth": _of_curves(None),
    "limit": _of_curves(_level, yscale="linear"),
    "exponential": _of_curves(_exponential, xscale="linear"),
    "divergence_speed": divergence_speed,
}
