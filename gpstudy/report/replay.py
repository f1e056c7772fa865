"""The picture of one replicate: its data and its objective."""

from collections.abc import Mapping

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpstudy.report.figures.base import panels

MOST_POINTS = 20_000  # the first points of a nested design already cover the domain


def _data(axes: Axes, data: xr.Dataset) -> None:
    shown = data.isel(point=slice(MOST_POINTS))
    if "x2" in shown:
        points = axes.scatter(
            shown.x1, shown.x2, c=shown.y, s=min(30, 20_000 / shown.y.size), rasterized=True
        )
        axes.figure.colorbar(points, label="y")
        axes.set(xlabel="x₁", ylabel="x₂")
    else:
        shown = shown.sortby("x1")
        axes.plot(shown.x1, shown.y, linewidth=0.8)
        axes.set(xlabel="x", ylabel="y")


def _objective(axes: Axes, curves: xr.Dataset) -> None:
    excess = curves.objective - curves.objective.min(curves.objective.dims[-1])
    excess.plot.line(x=excess.dims[-1], ax=axes, marker=".")
    axes.set_yscale("symlog")
    axes.set(ylabel="objective above its least value", ylim=(0, None))


def draw_replay(details: Mapping[str, xr.Dataset], title: str) -> Figure:
    """`details` is what the measure's `replay` gives."""
    drawings = {name: draw for name, draw in (("data", _data), ("objective", _objective)) if name in details}
    figure, all_axes = panels(len(drawings))
    for axes, (name, draw) in zip(all_axes, drawings.items(), strict=True):
        draw(axes, details[name])
    figure.suptitle(title)
    return figure
