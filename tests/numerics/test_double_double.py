import mpmath as mp
import numpy as np
import pytest
from definitions import exactly
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.numerics.double_double import DoubleDouble

numbers = st.floats(1e-3, 30).map(lambda v: DoubleDouble([v]) / 3.0)
FORMULAS = [
    (lambda a, b: a + b, lambda a, b: a + b),
    (lambda a, b: a * b - 1.0, lambda a, b: a * b - 1),
    (lambda a, b: a / b, lambda a, b: a / b),
    (lambda a, b: np.sqrt(a) + abs(-b), lambda a, b: mp.sqrt(a) + b),
    (lambda a, b: np.exp(a - b), lambda a, b: mp.exp(a - b)),
    (lambda a, b: np.log(a), lambda a, b: mp.log(a)),
    (lambda a, b: np.cos(a) + np.sin(b), lambda a, b: mp.cos(a) + mp.sin(b)),
    (lambda a, b: a**3 + b**-2 + a**0.3, lambda a, b: a**3 + b**-2 + a**0.3),
]


@pytest.mark.parametrize(("ours", "theirs"), FORMULAS)
@settings(max_examples=30, deadline=None, derandomize=True)
@given(a=numbers, b=numbers)
def test_formulas_have_thirty_digits(ours, theirs, a, b):
    with mp.workprec(200):
        expected = theirs(exactly(a)[0], exactly(b)[0])
        assert abs(exactly(ours(a, b))[0] - expected) < 1e-30 * max(1, abs(expected))


def test_comparisons_see_the_low_part():
    a = DoubleDouble([1.0, 1.0, 2.0], [1e-20, -1e-20, 0.0])
    assert (a > 1.0).tolist() == [True, False, True]


def test_an_unsupported_function_refuses_to_round():
    with pytest.raises(TypeError):
        np.tanh(DoubleDouble([1.0]))
    with pytest.raises(TypeError):
        np.asarray(DoubleDouble([1.0]))
