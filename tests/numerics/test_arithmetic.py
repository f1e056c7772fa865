import mpmath as mp
import numpy as np
import pytest
from definitions import exactly

from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, LADDER, rounded


def positive_definite(n):
    a = np.random.default_rng(n).standard_normal((n, 2 * n))
    return a @ a.T / (2 * n)


@pytest.mark.parametrize("arithmetic", LADDER[:4], ids=lambda a: a.bits)
@pytest.mark.parametrize("n", [1, 2, 9, 21])
def test_cholesky_and_solves_match_mpmath(arithmetic, n):
    k, b = positive_definite(n), np.random.default_rng(0).standard_normal((n, 3))
    lower = arithmetic.array(k.copy())
    assert arithmetic.cholesky(lower) == n
    with mp.workprec(500):
        inverse = mp.cholesky(mp.matrix(k.tolist())) ** -1
        for solve, matrix in ((arithmetic.solve, inverse), (arithmetic.solve_transposed, inverse.T)):
            expected = np.ravel((matrix * mp.matrix(b.tolist())).tolist())
            assert abs(exactly(solve(lower, arithmetic.array(b))) - expected).max() < 100 * arithmetic.eps
        np.testing.assert_allclose(arithmetic.inverse(lower), np.array(inverse.tolist(), float), atol=1e-13)


def test_double_double_agrees_with_arb_across_several_runs_and_panels():
    k, arb = positive_definite(141), LADDER[2]
    ours, theirs = DOUBLE_DOUBLE.array(k.copy()), arb.array(k)
    assert DOUBLE_DOUBLE.cholesky(ours) == arb.cholesky(theirs) == 141
    square = DOUBLE_DOUBLE.array(k) @ DOUBLE_DOUBLE.array(k[:, :11])
    with arb.working():
        assert abs(np.tril(rounded(arb.array(ours) - theirs))).max() < 100 * DOUBLE_DOUBLE.eps
        assert (
            abs(rounded(arb.array(square) - arb.product(arb.array(k), arb.array(k[:, :11])))).max()
            < 100 * DOUBLE_DOUBLE.eps
        )


@pytest.mark.parametrize("arithmetic", LADDER[:3], ids=lambda a: a.bits)
def test_a_failed_pivot_leaves_the_rows_before_it_valid(arithmetic):
    k = positive_definite(90)
    k[70, 70] = -1
    lower = arithmetic.array(k.copy())
    assert arithmetic.cholesky(lower) == 70
    np.testing.assert_allclose(np.tril(rounded(lower)[:70, :70]), np.linalg.cholesky(k[:70, :70]), atol=1e-13)
