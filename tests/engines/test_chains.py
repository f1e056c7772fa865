import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.engines.chains import chains
from gpstudy.numerics.arithmetic import LADDER, rounded


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from(LADDER[:3]))
def test_each_set_gets_the_last_row_of_its_own_inverse_factor(seed, points, arithmetic):
    """The sets grow, shrink, repeat and jump, and some have no neighbour at all."""
    rng = np.random.default_rng(seed)
    flips = np.eye(points + 1, points, dtype=int)[rng.integers(points + 1, size=(12, 2))]
    sets = np.column_stack([flips.sum(axis=1).cumsum(axis=0) % 2 > 0, np.ones(12, bool)])
    x = rng.random(points + 1)
    gram = np.exp(-abs(x[:, None] - x))
    expected = [np.linalg.inv(np.linalg.cholesky(gram[np.ix_(own, own)]))[-1] for own in sets]
    found = [rounded(chain.rows(arithmetic.array(gram), arithmetic)) for chain in chains(sets)]
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-8)
