import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.claims.slow_paths import extrapolated_mean
from gpstudy.claims.trajectories import Trajectories
from gpstudy.status import Status

LEVELS = np.arange(2, 21)


def paths(mean, seed=0):
    """Eight, whose errors are running means of independent terms, as those of an estimate are."""
    n = 2**LEVELS - 1
    terms = np.random.default_rng(seed).normal(size=(len(n), 8)) * np.sqrt(np.diff(n, prepend=0))[:, None]
    nu = (mean[:, None] + 0.1 * terms.cumsum(axis=0) / n[:, None])[:, None]
    return Trajectories(1, 0.2, n, np.ones(1), nu, np.full(nu.shape, Status.ok), np.zeros(nu.shape))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0.5, 3), st.floats(-1.5, 1.5), st.floats(-2, 1.9), st.booleans(), st.integers(0, 99))
def test_the_interval_holds_the_limit_of_either_shape_and_is_narrow(limit, factor, origin, slow, seed):
    distance = 1 / (LEVELS - origin) if slow else 30 * 2.0**-LEVELS
    low, high = extrapolated_mean(paths(limit + factor * distance, seed)).interval()
    assert limit - 0.05 < low <= limit <= high < limit + 0.05


def test_estimates_that_are_not_ok_are_not_extrapolated():
    t = paths(1 + 1 / LEVELS)
    t.status[-3, 0, 5] = Status.at_lower_bound
    assert extrapolated_mean(t) is None
