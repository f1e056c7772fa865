"""One figure for each claim."""

from gpstudy.report.figures.base import Drawing

FIGURES: dict[str, Drawing] = {}  # by claim
