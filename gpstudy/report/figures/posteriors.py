"""Credible intervals: their coverage on sample paths, and their collapse on constant data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results
from gpstudy.estimators.prediction import critical_value
from gpstudy.report.figures.base import MARKERS, PREDICTED, Drawing, Row, colour, panels, titled_panels

_SHOWN = (0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 10.0)  # the slides' lengthscales


def path_coverage(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure, parts = titled_panels(rows)
    for ax, own in parts:
        for k, nu0 in enumerate(sorted({row["nu0"] for row in own})):
            measured = [row for row in own if row["nu0"] == nu0 and row["interval"]]
            level, share = (np.array([row[key] for row in measured]) for key in ("predicted", "estimate"))
            half = np.array([row["interval"][1] for row in measured]) - share
            ax.errorbar(
                level + 0.012 * k,
                share - level,
                half,
                fmt=MARKERS[k % len(MARKERS)],
                color=colour(k),
                label=f"ν₀ = {nu0:g}",
            )
        ax.axhline(0, **PREDICTED)
        ax.set(xlabel="nominal level", ylabel="coverage − level")
        ax.margins(y=0.3)
        ax.legend(fontsize="x-small", frameon=False, ncols=3, loc="upper right")
    return figure


def constant_data(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    cells = {}
    for name in sorted({row["experiment"] for row in rows}):
        data = experiments[name].data.isel(nu0=0, d=0, replicate=0)
        cells[name] = data.isel(n=int(np.flatnonzero(data["most"].notnull().values)[-1]))
    shown = min(cells.values(), key=lambda data: float(data["most"] - data["least"]))
    figure, axes = panels(len(_SHOWN) + 1, columns=4)
    figure.set_figheight(3.9)
    for ax, lengthscale in zip(axes, _SHOWN, strict=False):
        at = shown.sel(lengthscale=lengthscale)
        reach = critical_value(0.95) * np.sqrt(at["variance"])
        ax.fill_between(
            at["position"], at["mean"] - reach, at["mean"] + reach, color=colour(0), alpha=0.25, lw=0
        )
        ax.plot(at["position"], at["mean"], color=colour(0))
        seen = at.isel(position=(at["variance"] == 0).values)
        ax.plot(seen["position"], seen["mean"], "ko", markersize=3)
        ax.set(title=f"λ = {lengthscale:g}", xlabel="x")
        ax.sharey(axes[0])
    axes[0].autoscale()
    last, lines = axes[-1], []
    for k, data in enumerate(cells.values()):
        lines += last.plot(
            data["lengthscale"],
            data["objective"].sel(estimator="ml"),
            MARKERS[k % len(MARKERS)] + "-",
            color=colour(k),
            ms=3,
        )
    falling = shown["objective"].sel(estimator="ml")
    span = float(np.nan_to_num(abs(falling[0] - falling.min()))) + 1
    last.set(xscale="log", xlabel="λ", title="ML objective")
    last.set_ylim(float(np.nan_to_num(falling[0])) + span * np.array([-1.1, 0.5]))
    kinds = ["constant" if data["most"] == data["least"] else "not constant" for data in cells.values()]
    last.legend(lines, kinds)
    return figure


KINDS: dict[str, Drawing] = {"coverage": path_coverage, "posteriors": constant_data}
