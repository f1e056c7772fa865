"""A user's own estimator, named in the config."""

from pydantic import Field

from gpstudy.estimators.objectives import Estimator, Family
from gpstudy.model.plugins import Plugin


class UserEstimator(Plugin):
    """function(data_fit, log_det, n, nu) → the objective to minimise, elementwise. data_fit is divided by σ²."""

    terms: Family = Field(
        default="ml", description="Whether it takes the likelihood's terms, or leave-one-out ones."
    )
    obeys: Family | None = Field(
        default=None, description="The estimator whose theorems it should obey, if any."
    )

    def estimator(self) -> Estimator:
        return Estimator(self.terms, self.load())
