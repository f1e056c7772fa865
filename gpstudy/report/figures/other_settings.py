"""Figures of the claims on laws, slow limits, the white-noise model and excluded sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from gpstudy.claims.base import Plot, Results
from gpstudy.claims.laws import QUANTILES
from gpstudy.claims.white_noise import INFLATION
from gpstudy.report import wording
from gpstudy.report.figures.base import MARKERS, PREDICTED, Drawing, Row, colour, panels, titled_panels

_PARAMETERS = {"nu": r"\nu", "scale": r"\sigma", "lengthscale": r"\lambda"}
_SPAN = 8  # of log n; smaller sizes would take most of an axis of 1/log n


def _style(k: int) -> dict[str, Any]:
    return {"color": colour(k), "marker": MARKERS[k % len(MARKERS)], "markersize": 3, "linewidth": 1}


def _curve(row: Row) -> tuple[np.ndarray, np.ndarray]:
    return np.array(row["sizes"], float), np.array(row["curve"], float)


def quantiles(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure, parts = titled_panels([row for row in rows if "quantiles" in row])
    for ax, own in parts:
        for k, row in enumerate(own):
            # Quantiles with few paths beyond them say little.
            shown = np.minimum(QUANTILES, 1 - QUANTILES) * row["replicates"] >= 2
            values, label = (
                np.array(row["quantiles"], float),
                f"ν₀ = {row['nu0']:g}, {wording.estimator(row['estimator'])}",
            )
            ax.plot(
                scipy.special.ndtri(QUANTILES[shown]),
                values[shown],
                ls="",
                mfc="none",
                label=label,
                **_style(k),
            )
        ax.axline((0, 0), slope=1, **PREDICTED)
        ax.set(xlabel="standard normal quantile", ylabel=plot.axis)
        ax.legend()
    return figure


def _against_inverse_logarithm(ax: Axes, rows: Sequence[Row], labels: Sequence[str], axis: str) -> None:
    for k, (row, label) in enumerate(zip(rows, labels, strict=True)):
        n, curve = _curve(row)
        shown = np.log(n) >= np.log(n[-1]) / _SPAN
        ax.plot(1 / np.log2(n[shown]), curve[shown], label=label, **_style(k))
        ax.axhline(row["predicted"], **PREDICTED)
    ax.set(xlabel=r"$1/\log_2 n$", ylabel=axis)
    ax.set_xlim(left=0)
    ax.legend()


def slow_limit(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure, parts = titled_panels(rows)
    for ax, own in parts:
        _against_inverse_logarithm(ax, own, [f"ν₀ = {row['nu0']:g}" for row in own], plot.axis)
    return figure


def white_noise(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    def label(row: Row) -> str:
        return f"β = {row['nu0']:g}, {row['case'].partition(',')[0]}" + ", gaps" * (row["relation"] == "<=")

    limits, radii, ratios = (
        [r for r in rows if r["shows"] == name] for name in ("limit", "radius", "least coverage")
    )
    figure, axes = panels(3 if limits else 1)
    if limits:
        _against_inverse_logarithm(axes[0], limits, [*map(label, limits)], r"$\hat\alpha$")
        for k, row in enumerate(radii):
            n, radius = _curve(row)
            axes[1].loglog(n, radius, label=label(row), **_style(k))
            axes[1].loglog(n, radius[-1] * (n / n[-1]) ** row["predicted"], **PREDICTED)
        axes[1].set(xlabel="$n$", ylabel="radius")
        axes[1].legend()
    for k, row in enumerate(sorted(ratios, key=lambda row: row["relation"] == "<=")):
        axes[-1].loglog(*_curve(row), label=label(row), **_style(k))
    axes[-1].axhline(INFLATION, **PREDICTED)
    axes[-1].set(xlabel="$n$", ylabel="error over radius")
    axes[-1].legend()
    return figure


def excluded(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    figure, parts = titled_panels(rows)
    for ax, own in parts:
        series = sorted({(row["estimator"], row["nu0"] or 0) for row in own}, reverse=True)
        several, end = len({nu0 for _, nu0 in series}) > 1, max(own[0]["sizes"])
        for k, (estimator, nu0) in enumerate(series):
            members = [row for row in own if (row["estimator"], row["nu0"] or 0) == (estimator, nu0)]
            ax.loglog(
                *_curve(members[0]),
                label=wording.estimator(estimator) + f", ν₀ = {nu0:g}" * several,
                **_style(k),
            )
            for row in (row for row in members if "excluded" in row):
                end *= 1.7
                ax.plot([end] * len(row["excluded"]), row["excluded"], ls="", mfc="none", **_style(k))
                number = row["case"].rpartition(" ")[2]
                ax.text(
                    end, 0.01, number, transform=ax.get_xaxis_transform(), rotation=90, ha="center", size=6
                )
        ax.axhline(own[0]["reference"], **PREDICTED)
        ax.margins(y=0.2)
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.set(xlabel="$n$", ylabel=rf"$\hat{_PARAMETERS[own[0]['parameter']]}$")
        ax.legend()
    return figure


KINDS: dict[str, Drawing] = {draw.__name__: draw for draw in (quantiles, slow_limit, white_noise, excluded)}
