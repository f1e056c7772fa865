"""Trajectories of ν̂ against their predicted limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpstudy.claims.base import Results
from gpstudy.claims.summary import accuracy
from gpstudy.claims.trajectories import Trajectories, trajectories
from gpstudy.estimators.growth import fit_per_point, last_root
from gpstudy.report.figures.base import COLOURS, PREDICTED, Drawing, Row, by_panel, colour, panels

_MOST_PATHS = 12
_NU = r"$\hat\nu$"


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
            draw(ax, trajectories(experiments[name], row["estimator"], row["nu0"], d), row, colour(k), label)
        ax.set_title(f"{name}, d = {d}", parse_math=False)
        ax.set(xscale="log", xlabel="n")
        ax.legend(fontsize="small", edgecolor="none")
    return figure


def _frame(ax: Axes, predicted: float, below: float, above: float) -> None:
    """Widen the vertical range around a prediction. The first sizes, far from any limit, may leave it."""
    low, high = ax.get_ylim() if not ax.get_autoscaley_on() else (np.inf, -np.inf)
    ax.set_ylim(max(0, min(low, predicted - below)), max(high, predicted + above))


def squeeze(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The squeeze. ML estimates for one function at a ladder of amplitudes, against 1/log n: small multiples fall
    and large ones rise as n grows, from right to left, towards the predicted limit (dashed). The bar at the left
    edge is the measured limit with its interval. Each panel shows the middle ν₀ of its experiment."""
    measured = [row for row in rows if row["interval"]] or rows
    shown = []
    for d in sorted({row["d"] for row in measured}):
        own = [row for row in measured if row["d"] == d]
        name = max(own, key=lambda row: row["n"])["experiment"]
        own = [row for row in own if row["experiment"] == name]
        shown.append(own[len(own) // 2])
    figure, axes = panels(len(shown))
    figure.set_figheight(1.25 * figure.get_figheight())
    for ax, row in zip(axes, shown, strict=True):
        t, limit = (
            trajectories(experiments[row["experiment"]], row["estimator"], row["nu0"], row["d"]),
            row["predicted"],
        )
        first = min(int(np.searchsorted(t.n, 100)), max(len(t.n) - 3, 0))
        nu = np.where(t.ok.all(axis=2), t.nu.mean(axis=2), np.nan)[first:]
        for k, amplitude in enumerate(t.amplitudes):
            side = COLOURS[int(nu[-1, k] < limit)]
            style = {"linewidth": 2.2, "label": "amplitude 1"} if amplitude == 1 else {"linewidth": 0.9}
            ax.plot(1 / np.log(t.n[first:]), nu[:, k], ".-", color=side, markersize=3, **style)
        ax.axhline(limit, **PREDICTED, label="ν₀ + d/2")
        if row["interval"]:
            ax.plot(
                [0, 0],
                row["interval"],
                "_-",
                color="black",
                linewidth=2,
                clip_on=False,
                label="measured limit",
            )
        ax.set(xlim=(0, None), xlabel="1/log n", ylabel=_NU)
        ax.locator_params("x", nbins=4)
        _frame(ax, limit, limit, 0.6 + 0.7 * row["d"])
        ax.set_title(f"{row['experiment']}, d = {row['d']}, ν₀ = {row['nu0']:g}", parse_math=False)
    axes[0].legend(fontsize="small", frameon=False, loc="upper left")
    return figure


def envelopes(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Estimates at the amplitude nearest 1 (lines; at most twelve replicates) with their tail envelope, from the
    infimum to the supremum over all later n and all replicates (shaded), against the predicted bound (dashed)."""

    def draw(ax: Axes, t: Trajectories, row: Row, hue: str, label: str) -> None:
        least, most = (envelope[:, t.unit] for envelope in t.envelopes())
        ax.fill_between(
            t.n, np.fmin.reduce(least, 1), np.fmax.reduce(most, 1), color=hue, alpha=0.15, linewidth=0
        )
        lines = ax.plot(
            t.n, t.nu[:, t.unit, :_MOST_PATHS], color=hue, linewidth=1.4 if t.nu.shape[2] == 1 else 0.5
        )
        lines[0].set_label(label)
        ax.axhline(row["predicted"], **PREDICTED).set_color(hue)
        _frame(ax, row["predicted"], 0.5, np.fmax(np.fmax.reduce(most[t.tail]) - row["predicted"], 0) + 0.6)
        ax.set_ylabel(_NU)

    return _draw_panels(experiments, rows, draw)


def exponents(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The growth exponent over each halving of the mesh, pooled over replicates, the measured limit with its interval
    (bar), and the prediction (dashed)."""

    def draw(ax: Axes, t: Trajectories, row: Row, hue: str, label: str) -> None:
        level = fit_per_point(t.data["data_fit"].values, t.n, t.family == "ml").mean(axis=2)
        span = 1 if len(t.n) < 2 or t.n[1] > 2 * t.n[0] else t.d  # sizes in which the mesh halves
        found = last_root(t.data["nu_node"].values, (level[span:] - level[:-span]).T)
        ax.plot(t.n[span:], found, ".-", color=hue, label=label)
        if row["interval"]:
            ax.plot([2 * t.n[-1]] * 2, row["interval"], "_-", color=hue, linewidth=2)
        ax.axhline(row["predicted"], **PREDICTED).set_color(hue)
        _frame(ax, row["predicted"], 0.4, 0.8)
        ax.set_ylabel("growth exponent")

    return _draw_panels(experiments, rows, draw)


def errors(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The root mean square error of the estimates about ν₀, with two Monte Carlo standard errors."""

    def draw(ax: Axes, t: Trajectories, row: Row, hue: str, label: str) -> None:
        found = accuracy(t, row["predicted"])
        rmse, error = found["rmse"][:, t.unit], np.nan_to_num(found["rmse_mcse"][:, t.unit])
        ax.errorbar(t.n, rmse, 2 * error, color=hue, marker=".", linewidth=1, label=label)
        ax.set(yscale="log", ylabel="RMSE")

    return _draw_panels(experiments, rows, draw)


FIGURES: dict[str, Drawing] = {
    "ml_limit": squeeze,
    "ml_lower_bound": envelopes,
    "cv_lower_bound": envelopes,
    "ml_sharpness": exponents,
    "path_ml_lower_bound": envelopes,
    "path_cv_lower_bound": envelopes,
    "cv_limit": exponents,
    "path_consistency": errors,
    "support_needed": exponents,
    "random_design": exponents,
}
