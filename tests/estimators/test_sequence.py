import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from gpstudy import Status, estimate_sequence

INDEX = np.arange(1.0, 201)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.floats(0.01, 100))
def test_a_pure_power_gives_its_exponent_at_every_size(s):
    assert estimate_sequence(INDEX**-s, sizes=[2, 3, 200])["alpha"].values == pytest.approx(s, abs=1e-10)


def test_the_estimate_minimises_eq_22():
    f = INDEX**-1.5 * np.random.default_rng(0).standard_normal(200) * (INDEX % 3 > 0)
    best = minimize_scalar(
        lambda a: (INDEX ** (2 * a) * f**2).sum() - 2 * a * math.lgamma(201), bounds=(0, 4)
    )
    assert estimate_sequence(f)["alpha"].item() == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize(
    ("f", "alpha", "status"),
    [
        ([1, 2, 3], 0, Status.at_lower_bound),
        ([1, 0, 0], np.inf, Status.at_upper_bound),
        ([0, 0], np.nan, Status.degenerate),
        ([1], np.nan, Status.degenerate),
    ],
)
def test_the_edges_have_a_status(f, alpha, status):
    found = estimate_sequence(f)
    assert found["alpha"].item() == pytest.approx(alpha, nan_ok=True) and found["status"].item() == status
