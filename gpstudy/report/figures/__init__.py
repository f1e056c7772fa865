"""One figure for each claim."""

from gpstudy.report.figures import smoothness
from gpstudy.report.figures.base import Drawing

# By claim.
FIGURES: dict[str, Drawing] = {
    **smoothness.FIGURES,
}
