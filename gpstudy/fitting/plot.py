"""The picture of a fit."""

from __future__ import annotations

import io
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from gpstudy.estimators.intervals import CRITICAL
from gpstudy.fitting.result import Fit, writable
from gpstudy.numerics.arithmetic import Floats
from gpstudy.readers.observations import printable


def checked(path: str | PathLike[str], overwrite: bool) -> Path:
    """Refuse a file that the plot cannot or may not go to, which is worth knowing before a long fit."""
    target = Path(path)
    if target.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"the plot's name must end in .png, .pdf or .svg, unlike {target}")
    return writable(target, overwrite)


def draw(fit: Fit, path: str | PathLike[str], overwrite: bool) -> None:
    target = checked(path, overwrite)
    x, scores = fit.leave_one_out()
    x, scores = x[np.isfinite(scores)], scores[np.isfinite(scores)]
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    _objective(left, fit)
    _histogram(middle, scores)
    _map(right, x, scores, fit.inputs)
    title = f"{printable(fit.response)}: ν = {fit.nu:.3f} from {fit.n:,} points ({fit.status})"
    figure.suptitle(title, parse_math=False)
    image = io.BytesIO()
    figure.savefig(image, format=target.suffix[1:].lower(), dpi=110)
    with target.open("wb" if overwrite else "xb") as file:
        file.write(image.getvalue())


def _objective(axes: Axes, fit: Fit) -> None:
    curve = fit.curve
    axes.plot(list(curve), list(curve.values()), "o-", markersize=3)
    axes.axvline(fit.nu, color="black", linewidth=0.8, label="estimate")
    if fit.nu_interval:
        axes.axhline(CRITICAL, color="grey", linestyle=":", label="95% level")
        axes.axvspan(*fit.nu_interval, alpha=0.15)
    if fit.sobolev_interval:
        axes.axvspan(*fit.sobolev_interval, color="C1", alpha=0.25, label="Sobolev order")
    axes.set(xscale="log", xlabel="ν", ylabel="rise above the minimum", ylim=(0, None))
    axes.set_title("−2 log-likelihood" if fit.estimator == "ml" else "Cross-validation objective")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 1.5, 2, 3, 5)),
        major_formatter="{x:g}",
        minor_formatter=NullFormatter(),
    )
    axes.legend(loc="upper left")


def _histogram(axes: Axes, scores: Floats) -> None:
    reach = max(4.0, abs(scores).max())
    bins = np.linspace(-reach, reach, int(np.clip(2 * len(scores) ** 0.5, 12, 80)))
    axes.hist(scores, bins.tolist(), density=True, alpha=0.6, log=len(scores) > 2000)
    z = np.linspace(-4, 4, 200)
    axes.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), color="black", label="standard normal")
    axes.set(title="Leave-one-out scores", xlabel="standard score", ylabel="density")
    axes.legend(loc="lower center")


def _map(axes: Axes, x: Floats, scores: Floats, names: tuple[str, ...]) -> None:
    """Against the first two inputs, with the largest scores on top."""
    order, size = np.argsort(abs(scores)), float(np.clip(5e4 / len(x), 0.4, 40))
    axes.set_title("Where they lie")
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(printable(names[0]), parse_math=False)
    axes.set_ylabel(printable(names[1]) if len(names) > 1 else "standard score", parse_math=False)
    dots = axes.scatter(
        x[order, 0],
        x[order, 1] if len(names) > 1 else scores[order],
        size,
        scores[order],
        cmap="coolwarm",
        vmin=-3,
        vmax=3,
        linewidths=0,
        rasterized=True,
    )
    axes.figure.colorbar(dots, ax=axes, extend="both", label="standard score")
