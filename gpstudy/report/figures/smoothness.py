"""Trajectories of ν̂ against their predicted limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results
from gpstudy.claims.summary import accuracy
from gpstudy.claims.trajectories import Trajectories, longest_trajectories
from gpstudy.report.figures.base import PREDICTED, Drawing, Row, by_panel, colour, is_finite, panels

_MOST_PATHS = 12


def _draw_panels(
    experiments: Mapping[str, Results],
    rows: Sequence[Row],
    draw: Callable[[Axes, Trajectories, Row, str, str], None],
) -> Figure:
    """A panel for each experiment and d, and a colour for each ν₀ and estimator."""
    groups = by_panel([row for row in rows if row["verdict"] != "not_applicable"] or rows)
    figure, axes = panels(len(groups))
    for ax, own in zip(axes, groups, strict=True):
        name, d = own[0]["experiment"], own[0]["d"]
        several = len({row["estimator"] for row in own}) > 1
        for k, row in enumerate(own):
            label = f"ν₀ = {row['nu0']:g}" + (f", {row['estimator']}" if several else "")
            label += f", amplitude {row['amplitude']:g}" * (len({row["amplitude"] for row in own}) > 1)
            results = replace(
                experiments[name], data=experiments[name].data.sel(amplitude=[row["amplitude"]])
            )
            draw(ax, longest_trajectories(results, row["estimator"], row["nu0"], d), row, colour(k), label)
        ax.set_title(f"{name}, d = {d}", parse_math=False)
        ax.legend(fontsize="small", edgecolor="none")
    return figure


def _frame(ax: Axes, least: float, most: float) -> None:
    """Widen the vertical range to hold these. The first sizes, far from any limit, may leave it."""
    low, high = ax.get_ylim() if not ax.get_autoscaley_on() else (np.inf, -np.inf)
    ax.set_ylim(max(0, min(low, least - 0.2)), max(high, most + 0.6))


def envelopes(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    def draw(ax: Axes, t: Trajectories, row: Row, hue: str, label: str) -> None:
        (least, most), digits = (envelope[:, t.unit] for envelope in t.envelopes()), np.log10(t.n.clip(2))
        least, most = np.fmin.reduce(least, 1), np.fmax.reduce(most, 1)
        ax.fill_between(digits, least, most, color=hue, alpha=0.15, linewidth=0)
        shown = np.where(t.ok, t.nu, np.nan)[:, t.unit, :_MOST_PATHS]
        ax.plot(digits, shown, color=hue, linewidth=1.2 if t.nu.shape[2] == 1 else 0.5)[0].set_label(label)
        heights = [least[t.tail], most[t.tail]]
        if row["verdict"] != "not_applicable" and is_finite(row["predicted"]):
            ax.axhline(row["predicted"], **PREDICTED).set_color(hue)
            heights.append(row["predicted"])
        if np.isfinite(heights).any():
            _frame(ax, np.nanmin(heights), np.nanmax(heights))
        ax.set(xlabel=r"$\log_{10} n$", ylabel=r"$\hat\nu$")

    return _draw_panels(experiments, rows, draw)


def errors(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    def draw(ax: Axes, t: Trajectories, row: Row, hue: str, label: str) -> None:
        found = accuracy(t, row["predicted"])
        rmse, error = found["rmse"][:, t.unit], np.nan_to_num(found["rmse_mcse"][:, t.unit])
        ax.errorbar(t.n, rmse, 2 * error, color=hue, marker=".", linewidth=1, label=label)
        ax.set(xscale="log", yscale="log", xlabel="n", ylabel="RMSE")

    return _draw_panels(experiments, rows, draw)


KINDS: dict[str, Drawing] = {"envelopes": envelopes, "errors": errors}
