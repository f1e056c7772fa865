"""Trajectories of ν̂ against their predicted limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results
from gpstudy.claims.summary import accuracy
from gpstudy.claims.trajectories import Trajectories, longest_trajectories
from gpstudy.report.figures.base import (
    MARKERS,
    PREDICTED,
    Drawing,
    colour,
    is_finite,
    label_powers_of_ten,
    panels,
    series_styles,
    titled_panels,
)
from gpstudy.report.wording import Row

_MOST_PATHS = 6
_MARKED = 8  # points of a line


def _trajectories(experiments: Mapping[str, Results], row: Row) -> Trajectories:
    """At the verdict's own amplitude."""
    results = experiments[row["experiment"]]
    results = replace(results, data=results.data.sel(amplitude=[row["amplitude"]]))
    nu0 = results.data["nu0"].values[0] if row["nu0"] is None else row["nu0"]
    return longest_trajectories(results, row["estimator"], nu0, row["d"])


def _draw_envelopes(ax: Axes, t: Trajectories, row: Row, style: dict[str, Any]) -> list[float]:
    """Returns the heights that the panel must show."""
    digits, hue = np.log10(t.n.clip(2)), style["color"]
    least, most = (envelope[:, 0] for envelope in t.envelopes())
    least, most = np.fmin.reduce(least, 1), np.fmax.reduce(most, 1)
    ax.fill_between(digits, least, most, color=hue, alpha=0.15, linewidth=0)
    for name, edge in ("infimum", least), ("supremum", most):
        ax.plot(digits, edge, ":", color=hue, linewidth=0.8, gid=f"{style['label']}: {name}")
    nu, ok, every = t.nu[:, 0, :_MOST_PATHS], t.ok[:, 0, :_MOST_PATHS], max(len(digits) // _MARKED, 1)
    shown = np.where(ok, nu, np.nan)
    if nu.shape[1] > 1:
        ax.plot(
            digits,
            shown[:, 1:],
            color=hue,
            linewidth=0.3,
            alpha=0.5,
            gid=f"{style['label']}: other replicates",
        )
    ax.plot(digits, shown[:, 0], linewidth=0.9, markevery=every, **style)
    if not ok[::every].all():
        doubtful = np.where(ok, np.nan, nu)[::every]
        ax.plot(digits[::every], doubtful, "x", color=hue, markersize=3, gid=f"{style['label']}: not ok")
    heights = [least[t.tail], most[t.tail]]
    if row["verdict"] != "not_applicable" and is_finite(row["predicted"]):
        ax.plot(digits[[0, -1]], [row["predicted"]] * 2, **PREDICTED, gid=f"{style['label']}: prediction")
        heights.append(row["predicted"])
    return heights


def _frame(ax: Axes, heights: list[float], above: float = 0.5) -> None:
    """The first sizes, far from any limit, may leave the panel."""
    if np.isfinite(heights).any():
        ax.set_ylim(max(0, np.nanmin(heights) - 0.12), np.nanmax(heights) + above)
    label_powers_of_ten(ax)
    ax.set_ylabel(r"$\hat\nu$")
    if ax.get_legend_handles_labels()[1]:
        ax.legend()


def envelopes(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    (figure, parts), style = titled_panels(rows), series_styles(rows)
    for ax, own in parts:
        _frame(
            ax,
            [h for row in own for h in _draw_envelopes(ax, _trajectories(experiments, row), row, style(row))],
        )
    return figure


def swings(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    """The prediction is for the band's width, and so is not drawn."""
    return envelopes(experiments, [{**row, "predicted": None} for row in rows], plot)


def overview(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    """A few verdicts in one panel."""
    (figure, (ax,)), heights = panels(1), []
    figure.set_figheight(1.2 * figure.get_figheight())
    for k, row in enumerate(rows):
        label = f"d = {row['d']}, ν₀ = {row['nu0']:g}"
        style = {"label": label, "color": colour(k), "marker": MARKERS[k % len(MARKERS)], "markersize": 3}
        heights += _draw_envelopes(ax, _trajectories(experiments, row), row, style)
    ax.plot([], [], ":", color="black", linewidth=0.8, label="inf and sup from n on")
    ax.plot([], [], **PREDICTED, label="predicted limit")
    _frame(ax, heights, above=0.7)
    return figure


def errors(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    (figure, parts), style = titled_panels(rows), series_styles(rows)
    for ax, own in parts:
        for row in own:
            t = _trajectories(experiments, row)
            found = accuracy(t, row["predicted"])
            rmse, error = found["rmse"][:, 0], np.nan_to_num(found["rmse_mcse"][:, 0])
            ax.plot(t.n, rmse, linewidth=1, **style(row))
            ax.vlines(t.n, rmse - 2 * error, rmse + 2 * error, color=style(row)["color"], linewidth=1)
        ax.set(xscale="log", yscale="log", xlabel="$n$", ylabel="RMSE")
        ax.legend()
    return figure


KINDS: dict[str, Drawing] = {"envelopes": envelopes, "swings": swings, "overview": overview, "errors": errors}
