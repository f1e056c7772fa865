import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.claims.base import Measurement
from gpstudy.claims.envelopes import Envelopes, envelope_slopes, worst_member

T = np.arange(5.0, 334)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    limit=st.floats(0.3, 5),
    constant=st.floats(-15, 15),
    logarithm=st.floats(-1.5, 1.5),
    origin=st.floats(-2, 2),
    wobble=st.floats(0, 0.7),
)
def test_the_interval_covers_a_limit_that_is_approached_like_one_over_t(
    limit, constant, logarithm, origin, wobble
):
    noise = wobble * np.random.default_rng(0).uniform(-1, 1, len(T))
    estimates = limit + (constant + logarithm * np.log(T) + noise) / (T + origin)
    found = envelope_slopes(T, T * estimates, np.full(len(T), 0.01), doubt_in_t=2)
    low, high = worst_member([found], "=").interval()
    assert low <= limit <= high < low + 0.05


def test_a_sequence_that_swings_once_an_octave_has_two_envelopes():
    found = envelope_slopes(T, T * (2 + 0.25 * np.cos(2 * np.pi * np.log2(T))) + 7, 0 * T)
    assert (found.lim_inf.estimate, found.lim_sup.estimate) == pytest.approx((1.75, 2.25), abs=0.002)


def test_a_few_points_are_not_read():
    assert envelope_slopes(T[:5], T[:5], 0 * T[:5]) is None


@pytest.mark.parametrize(
    ("relation", "interval"), [(">=", (0.9, 1.1)), ("<=", (2.8, 3.2)), ("=", (0.9, 3.2))]
)
def test_the_worst_member_stands_for_a_family(relation, interval):
    steady = Envelopes(Measurement(1, 0.1, 0.1), Measurement(1, 0.1, 0.1))
    swinging = Envelopes(Measurement(2, 0.1, 0.1), Measurement(3, 0.2, 0.2))
    assert worst_member([steady, swinging], relation).interval() == pytest.approx(interval)
