import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.model.data import Evaluated
from gpstudy.numerics.arithmetic import FLOAT64

X = np.random.default_rng(0).random((100_000, 1))


def by_company(x, arithmetic):
    """Like a kernel's table, which is built to suit the closest of the points, it depends on all of them."""
    return x[:, 0] + 1e-12 * x.min()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, len(X)), max_size=4), st.integers(1, len(X)))
def test_values_do_not_depend_on_earlier_requests(earlier, n):
    used = Evaluated([by_company], X)
    for count in earlier:
        used.values(count, FLOAT64)
    np.testing.assert_array_equal(used.values(n, FLOAT64), Evaluated([by_company], X).values(n, FLOAT64))
    np.testing.assert_allclose(used.values(n, FLOAT64), X[:n], rtol=0, atol=2e-12)
