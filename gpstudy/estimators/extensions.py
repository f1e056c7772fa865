"""A user's own estimator, named in the config."""

from pydantic import Field

from gpstudy.estimators.objectives import ESTIMATORS, Estimator, Family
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


def estimator_of(entry: str | UserEstimator) -> Estimator:
    """Turn an entry of the config's `estimators` into an `Estimator`."""
    return ESTIMATORS[entry] if isinstance(entry, str) else entry.estimator()


def family_of(entry: str | UserEstimator) -> Family:
    """Say whether the estimator takes ML's terms or CV's, without running any of the user's code."""
    return ESTIMATORS[entry].family if isinstance(entry, str) else entry.terms
