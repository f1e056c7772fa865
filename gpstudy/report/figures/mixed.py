"""The figure of a claim that reads both limits and rates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from gpstudy.claims.base import Plot, Results
from gpstudy.report.figures.base import PREDICTED, Drawing, Row, by_panel, is_finite, panels, series_styles


def by_case(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    """A panel for each experiment, d and case. A rate has logarithmic axes."""
    groups = [
        [row for row in own if row["case"] == case]
        for own in by_panel(rows)
        for case in dict.fromkeys(row["case"] for row in own)
    ]
    figure, axes = panels(len(groups))
    series = {id(row): {**row, "case": None} for row in rows}  # the case is in the panel's title
    style = series_styles(list(series.values()))
    for ax, own in zip(axes, groups, strict=True):
        is_rate = own[0].get("reading") == "rate"
        for row in own:
            n, curve = (np.array(row.get(key, []), float) for key in ("sizes", "curve"))
            ax.plot(n, curve, **style(series[id(row)]))
            if len(n) and is_finite(predicted := row["predicted"]):
                guide = curve[-1] * (n / n[-1]) ** predicted if is_rate else np.full(len(n), predicted)
                ax.plot(n, guide, **PREDICTED)
        ax.set_title(f"{own[0]['experiment']}, d = {own[0]['d']}\n{own[0]['case']}", parse_math=False)
        ax.set(xscale="log", yscale="log" if is_rate else "linear", xlabel="$n$", ylabel=plot.axis)
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.legend()
    return figure


KINDS: dict[str, Drawing] = {"by_case": by_case}
