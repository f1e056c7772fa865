from functools import partial

import dense_posterior as oracle
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from gpstudy import Cauchy, IntegratedBrownian, Kernel, Status, estimate_lengthscale, estimate_parameter

X = np.array([0.0, 0.7, 1.1, 2.3, 3.0, 4.2, 5.0])
Y = np.sin(X) + 0.5
EVEN = np.linspace(0, 1, 12)
FAMILIES = [{"nu": 0.5}, {"nu": 2.5}, {"family": "gaussian"}, {"family": "cauchy"}]
ESTIMATORS = ["ml", "cv", "ml_profiled", "cv_profiled"]


def least(exact, estimator):
    def objective(log_length):
        return sum(oracle.terms(exact(np.exp(log_length)), X, Y, estimator))

    return np.exp(minimize_scalar(objective, bounds=(0, 3), options={"xatol": 1e-6}).x)


@pytest.mark.parametrize(
    ("family", "exact", "estimator"),
    [
        ({"nu": 1.5}, partial(oracle.matern, 1.5), "ml"),
        ({"family": "gaussian"}, oracle.gaussian, "ml"),
        ({"family": "cauchy"}, oracle.cauchy, "cv"),
    ],
)
def test_the_estimate_minimises_the_objective(family, exact, estimator):
    found = estimate_lengthscale(X, Y, estimator, scale=1.0, **family)
    assert found["lengthscale"].item() == pytest.approx(least(exact, estimator), rel=2e-4)
    assert (found["status"].item(), found["reason"].item()) == (Status.ok, "")


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("family", FAMILIES)
def test_constant_alternating_and_zero_data(family, estimator):
    y = np.c_[np.ones(12), (-1.0) ** np.arange(12), np.zeros(12)]
    found = estimate_lengthscale(EVEN, y, estimator, scale=1.0, **family).isel(n=0)
    assert found["status"].values.tolist() == [
        Status.at_upper_bound,
        Status.at_lower_bound,
        Status.degenerate,
    ]
    assert found["lengthscale"][0] == np.inf and "constant" in found["reason"][0].item()
    assert 0 < found["lengthscale"][1] < EVEN[1] and np.isnan(found["lengthscale"][2])


def test_a_search_on_constant_data_runs_to_any_finite_bound():
    found = estimate_lengthscale(EVEN, np.ones(12), nu=1.5, scale=1.0, bounds=(0.1, 1e5))
    assert (found["lengthscale"].item(), found["status"].item()) == (1e5, Status.at_upper_bound)


def test_only_constant_prefixes_of_two_or_more_points_give_infinity():
    y = np.r_[np.ones(11), 1.001]
    found = estimate_lengthscale(EVEN, y, nu=1.5, scale=1.0, sizes=[12, 1, 2, 11])
    assert found["status"].values[:2].tolist() == [Status.ok, Status.degenerate]
    assert np.isinf(found["lengthscale"]).values.tolist() == [False, False, True, True]


def test_a_single_point_is_degenerate():
    assert estimate_lengthscale([0.3], [2.0], nu=1.5, scale=1.0)["status"].item() == Status.degenerate


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scale": 1}, "nu is required"),
        ({"nu": 1.5}, "scale is required"),
        ({"nu": 1.5, "scale": 1, "family": "cauchy"}, "has no nu"),
        ({"scale": 1, "family": "laplace"}, "family must be one of"),
        ({"nu": 1.5, "scale": 1, "bounds": (2, 1)}, "lower < upper"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        estimate_lengthscale(X, Y, **arguments)


def test_any_radial_family_can_be_searched_in_the_callers_units():
    found = estimate_parameter(X, Y, Cauchy, (0.1, 100), scale=1.0)
    assert found["parameter"].item() == pytest.approx(least(oracle.cauchy, "ml"), rel=2e-4)


def test_a_family_that_is_not_radial_can_be_searched():
    class Divided(Kernel):
        def __init__(self, theta):
            self.theta = theta

        def matrix(self, x, y, arithmetic):
            return IntegratedBrownian().matrix(x, y, arithmetic) / self.theta

    # The objective is θQ − n log θ, up to a constant.
    x = X[1:, None]
    fit = Y[1:] @ np.linalg.solve(IntegratedBrownian().matrix(x, x), Y[1:])
    found = estimate_parameter(x, Y[1:], Divided, (1e-3, 1e3), scale=1.0)
    assert found["parameter"].item() == pytest.approx(len(x) / fit, rel=1e-4)


@pytest.mark.parametrize("family", [Cauchy(1.0), lambda theta: theta])
def test_a_family_must_give_kernels(family):
    with pytest.raises(ValueError, match="family"):
        estimate_parameter(X, Y, family, (0.1, 100), scale=1.0)
