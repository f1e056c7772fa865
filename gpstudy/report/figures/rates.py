"""Curves along n beside their predicted rates. Each verdict carries its own curve."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from gpstudy.claims.base import Results
from gpstudy.numerics.arithmetic import Floats
from gpstudy.report.figures.base import PREDICTED, Drawing, Row, by_panel, colour, titled_panels

Guide = Callable[[Floats, Floats, float], Floats]  # sizes, curve and prediction → the dashed line


def _power(n: Floats, curve: Floats, predicted: float) -> Floats:
    return curve[-1] * (n / n[-1]) ** predicted


def _level(n: Floats, curve: Floats, predicted: float) -> Floats:
    return np.full(len(n), predicted)


def _label(row: Row, rows: Sequence[Row]) -> str:
    """What tells a row from the others in its panel."""
    parts = {"nu0": "ν₀ = {:g}", "case": "{}", "estimator": "{}"}
    told = [key for key in parts if len({other[key] for other in rows}) > 1] or ["case"]
    return ", ".join(parts[key].format(row[key]) for key in told if row[key] is not None)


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
            n, curve = np.array(row["sizes"], float), np.array(row["curve"], float)
            ax.plot(n, curve, "o-", color=colour(k), markersize=3, label=_label(row, own))
            if guide and len(n):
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


def variance_rate(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The largest conditional variance and the least leave-one-out variance. Dashed lines have the slope
    −2ν/d."""
    return curves(rows, "variance")


def driscoll_trace(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Driscoll's trace. It levels off where ν + d/2 < ν₀, grows like log n at equality, and else like a
    power."""
    return curves(rows, "trace", None)


def gaussian_variance_ratio(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The Gaussian kernel's largest variance for λ₀ over that for λ. Dashed lines go like (λ²/λ₀²)ⁿ."""
    return curves(rows, "ratio of variances", lambda n, c, rate: c[-1] * np.exp(rate * (n - n[-1])), "linear")


def data_fit_rate(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The data fit of a model that oversmooths. Dashed lines have the slope 2(ν − ν₀)/d."""
    return curves(rows, "data fit")


def scale_rate(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """ML estimates of σ, as in the slides' figure for ν = 3/2. Dashed lines have the slope
    max(ν − ν₀, 0)/d − ½. At ν₀ = ν the estimate has a further factor √(log n)."""
    return curves(rows, r"$\sigma_n$")


def error_rate(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The largest error of a model that oversmooths. Dashed lines have the slope −ν₀/d."""
    return curves(rows, "largest error")


def superconvergence(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The largest error of a model that undersmooths, over the whole cube and over [¼, ¾]^d. Dashed lines
    have the slope −2ν/d: a steeper curve beats that rate, and a flatter one misses it."""
    return curves(rows, "largest error")


def fixed_scale_overconfidence(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The standard score at the singularity, with σ fixed. Dashed lines have the slope (ν − ν₀)/d."""
    return curves(rows, "standard score")


def scale_score(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The largest standard score with σ estimated, divided by √(log n) where the function lies outside the
    RKHS. No curve should end steeper than the dashed slope of ½."""
    return curves(rows, "standard score")


def smoothness_score(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """The largest standard score with ν estimated, divided by √(log n). No curve should end steeper than the
    dashed slope of ½."""
    return curves(rows, "standard score / √(log n)")


def undersmoothing_coverage(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Sums of kernel translates, whose norm is known. No error exceeds ‖f‖√V, and the data fit rises to
    ‖f‖²."""
    return curves(rows, "ratio to the bound", _level, yscale="linear")


def smooth_divergence(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Estimates of ν for infinitely smooth functions. A level curve at the top is the end of the search."""
    figure = curves(rows, r"$\hat\nu$", None, yscale="linear")
    for ax in figure.axes:
        # A few points can favour the top of the search by chance, which would flatten the rest.
        last = np.array([line.get_ydata() for line in ax.lines], float)[:, -3:]
        ax.set_ylim(0, 1.2 * np.nanmax(last, initial=1))
    return figure


def divergence_speed(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Estimates of ν on one common scale, for functions inside and outside the Gaussian kernel's RKHS. A
    level curve at the top is the end of the search."""
    figure = curves(rows, r"$\hat\nu$", None)
    ends = [end for ax in figure.axes for end in ax.get_ylim() if end > 0]
    for ax, own in zip(figure.axes, by_panel(rows), strict=True):
        ax.set_ylim(min(ends), max(ends))
        ax.text(0.96, 0.04, own[0]["case"], transform=ax.transAxes, ha="right", fontsize="small")
    return figure


def lengthscale_bound(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Estimates of λ over λ₀, the supremum of the lengthscales whose RKHS holds the function, as geometric
    means over the replicates."""
    return curves(rows, r"$\hat\lambda/\lambda_0$", _level, yscale="linear")


def sequence_model(experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """Estimates of α from n coefficients that decay like i^(−s), with s (dashed) labelled ν₀. Another
    amplitude than 1 shifts the estimate by a multiple of 1/log n."""
    return curves(rows, r"$\alpha_n$", _level, yscale="linear")


FIGURES: dict[str, Drawing] = {
    drawing.__name__: drawing
    for drawing in (
        variance_rate,
        driscoll_trace,
        gaussian_variance_ratio,
        data_fit_rate,
        scale_rate,
        error_rate,
        superconvergence,
        fixed_scale_overconfidence,
        scale_score,
        smoothness_score,
        undersmoothing_coverage,
        smooth_divergence,
        divergence_speed,
        lengthscale_bound,
        sequence_model,
    )
}
