"""The kinds of figure that a claim can name."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results
from gpstudy.report.figures import exclusion, posteriors, rates, smoothness
from gpstudy.report.figures.base import Drawing, Row, settle_empty_axes

KINDS: dict[str, Drawing] = {**smoothness.KINDS, **exclusion.KINDS, **rates.KINDS, **posteriors.KINDS}
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "gpstudy",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def draw(plot: Plot, experiments: Mapping[str, Results], rows: Sequence[Row]) -> Figure:
    """A claim's figure, from its verdicts and their experiments."""
    figure = KINDS[plot.kind](experiments, rows, plot)
    settle_empty_axes(figure)
    return figure
