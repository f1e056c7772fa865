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
from gpstudy.report.figures.base import PREDICTED, Drawing, Row, by_panel, colour, is_finite, titled_panels

Guide = Callable[[Floats, Floats, float], Floats]  # sizes, curve and prediction → the dashed line


def _power(n: Floats, curve: Floats, predicted: float) -> Floats:
    return curve[-1] * (n / n[-1]) ** predicted


def _level(n: Floats, curve: Floats, predicted: float) -> Floats:
    return np.full(len(n), predicted)


def _label(row: Row, rows: Sequence[Row]) -> str:
    """What tells a row from the others in its panel."""
    parts = {"nu0": "ν₀ = {:g}", "case": "{}", "estimator": "{}"}
    told = [key for key in parts if len({other[key] for other in rows}) > 1] or ["case"]
    return ", ".join(parts[key].format(row[key]) for key in told if row[key] is not None).replace("$", r"\$")


def curves(
    rows: Sequence[Row], name: str, guide: Guide | None = _power, xscale: str = "log", yscale: str = "log"
) -> Figure:
    """A panel for each experiment and d, with the vertical axis `name`."""
    figure, parts = titled_panels(rows)
    for ax, own in parts:
        if all("log10_n" in row for row in own):
            _deep_curves(ax, own, name)
            continue
        for k, row in enumerate(own):
            n, curve = np.array(row.get("sizes", []), float), np.array(row.get("curve", []), float)
            ax.plot(n, curve, "o-", color=colour(k), markersize=3 * (len(n) < 50), label=_label(row, own))
            if guide and len(n) and is_finite(row["predicted"]):
                tail = n[len(n) // 3 :]
                ax.plot(tail, guide(tail, curve, row["predicted"]), **PREDICTED)
        ax.set(xlabel="n", ylabel=name)
        _finish(ax, xscale, yscale)
    if max(len(own) for _, own in parts) > 3:
        figure.set_figheight(1.25 * figure.get_figheight())
    return figure


def _deep_curves(ax: Axes, rows: Sequence[Row], name: str) -> None:
    for k, row in enumerate(rows):
        digits, curve = np.array(row["log10_n"], float), np.array(row["log10_curve"], float)
        ax.plot(digits, curve, color=colour(k), linewidth=2, label=_label(row, rows))
        tail = digits[len(digits) // 3 :]
        if is_finite(row["predicted"]):
            ax.plot(tail, curve[-1:] + row["predicted"] * (tail - digits[-1:]), **PREDICTED)
    ax.set(xlabel=r"$\log_{10} n$", ylabel=r"$\log_{10}$ of " + name)
    _finish(ax, "linear", "linear")


def _finish(ax: Axes, xscale: str, yscale: str) -> None:
    if any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
        ax.set(xscale=xscale, yscale=yscale)
        ax.xaxis.set_minor_formatter(NullFormatter())
    count = len(ax.get_legend_handles_labels()[1])
    beneath: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, -0.22),
        "ncols": 2,
        "columnspacing": 0.8,
    }
    if count:
        ax.legend(fontsize="x-small", frameon=False, **(beneath if count > 3 else {}))


def _exponential(n: Floats, curve: Floats, predicted: float) -> Floats:
    return curve[-1] * np.exp(predicted * (n - n[-1]))


def _of_curves(guide: Guide | None, xscale: str = "log", yscale: str = "log") -> Drawing:
    return lambda experiments, rows, plot: curves(rows, plot.axis, guide, xscale, yscale)


def divergence(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure = curves(rows, plot.axis, None, yscale="linear")
    for ax in figure.axes:
        # A few points can favour the top of the search by chance, which would flatten the rest.
        last = np.array([line.get_ydata() for line in ax.lines], float)[:, -3:]
        ax.set_ylim(0, 1.2 * np.nanmax(last, initial=1))
    return figure


def divergence_speed(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure = curves(rows, plot.axis, None)
    ends = [end for ax in figure.axes for end in ax.get_ylim() if end > 0]
    for ax, own in zip(figure.axes, by_panel(rows), strict=True):
        ax.set_ylim(min(ends), max(ends))
        ax.text(0.96, 0.04, own[0]["case"], transform=ax.transAxes, ha="right", fontsize="small")
    return figure


KINDS: dict[str, Drawing] = {
    "rate": _of_curves(_power),
    "growth": _of_curves(None),
    "limit": _of_curves(_level, yscale="linear"),
    "exponential": _of_curves(_exponential, xscale="linear"),
    "divergence": divergence,
    "divergence_speed": divergence_speed,
}
