"""One figure for each claim."""

from gpstudy.report.figures import exclusion, posteriors, rates, smoothness
from gpstudy.report.figures.base import Drawing

# By claim.
FIGURES: dict[str, Drawing] = {
    **smoothness.FIGURES,
    **exclusion.FIGURES,
    **rates.FIGURES,
    **posteriors.FIGURES,
}
