"""The kinds of figure that a claim can name."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results, label_text
from gpstudy.report.figures import exclusion, mixed, other_settings, posteriors, rates, smoothness
from gpstudy.report.figures.base import Drawing, Row, settle_empty_axes

KINDS: dict[str, Drawing] = {
    **smoothness.KINDS,
    **exclusion.KINDS,
    **rates.KINDS,
    **posteriors.KINDS,
    **mixed.KINDS,
    **other_settings.KINDS,
}
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "gpstudy",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def _by_variant(
    experiments: Mapping[str, Results], rows: Sequence[Row]
) -> tuple[dict[str, Results], list[Row]]:
    """Each variant of a sweep is drawn as an experiment of its own, whose name has its labels."""

    def title(name: str, labels: Mapping[str, Any]) -> str:
        return "\n".join([name, *textwrap.wrap(label_text(labels), 44)])

    def apart(row: Row) -> Row:
        labels = row.get("labels", {})
        case = (row["case"] or "").removeprefix(label_text(labels)).removeprefix(", ")
        return {**row, "experiment": title(row["experiment"], labels), "case": case or None}

    variants = {
        title(name, own.labels): own for name, whole in experiments.items() for own in whole.variants()
    }
    return variants, [apart(row) for row in rows]


def draw(plot: Plot, experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """A claim's figure, from its verdicts and their experiments."""
    figure = KINDS[plot.kind](*_by_variant(experiments, rows), plot)
    settle_empty_axes(figure)
    return figure
