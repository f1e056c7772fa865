import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpstudy.numerics import tree_loops


@pytest.mark.parametrize("d", [1, 2, 5])
def test_searches_match_brute_force(d):
    x = np.random.default_rng(d).random((300, d))
    distance, tree = cdist(x, x), tree_loops.build(x)
    rows = tree_loops.predecessors(tree, 7, 0)
    for i, found in zip(range(300), rows, strict=True):
        assert found[found >= 0].tolist() == np.argsort(distance[i, :i])[:7].tolist()
    np.testing.assert_array_equal(tree_loops.predecessors(tree, 7, 150), rows[150:])
    picked = [0]
    for _ in range(299):
        picked.append(distance[picked].min(axis=0).argmax())
    assert tree_loops.farthest(tree, distance[0] ** 2, 299).tolist() == picked[1:]
