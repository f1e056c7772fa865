"""Wendland's kernels against their polynomials and their defining integral."""

import mpmath
import numpy as np
import pytest

from gpstudy.model.wendland import Wendland
from gpstudy.numerics.arithmetic import LADDER, rounded

R = np.array([0, 1e-9, 1e-3, 0.1, 0.19, 0.21, 0.5, 0.99, 1, 1.5])


@pytest.mark.parametrize(
    ("nu", "d", "polynomial"),
    [
        (0.5, 2, lambda r: (1 - r) ** 2),
        (1.5, 3, lambda r: (1 - r) ** 4 * (4 * r + 1)),
        (2.5, 1, lambda r: (1 - r) ** 6 * (35 * r**2 + 18 * r + 3) / 3),
        (1.5, 5, lambda r: (1 - r) ** 5 * (5 * r + 1)),
    ],
)
def test_half_integers_give_the_polynomials(nu, d, polynomial):
    assert Wendland(nu, 2, d)(2 * R) == pytest.approx(polynomial(np.minimum(R, 1)), abs=2e-15)


@pytest.mark.parametrize("nu", [0.2, 0.75, 1, 2 + 1e-9, 3.3, 8])
def test_every_rung_has_its_own_accuracy(nu):
    with mpmath.workdps(80):
        kappa, mu = mpmath.mpf(nu) - 0.5, mpmath.mpf(nu) + 1.5

        def shape(z):
            return (1 - z) ** (kappa + mu) * mpmath.hyp2f1(mu / 2, (mu + 1) / 2, kappa + mu + 1, 1 - z)

        expected = [shape(mpmath.mpf(z)) / shape(0) for z in R[1:-2] ** 2]
        for arithmetic in LADDER[:3]:
            with arithmetic.working():
                left = Wendland(nu, 1).correlation(arithmetic.array(R[1:-2] ** 2), arithmetic)
                rest = list(expected)
                for _ in range(4):
                    part = np.array(rest, float)
                    left, rest = left - part, [value - p for value, p in zip(rest, part, strict=True)]
            assert abs(rounded(left)).max() < 16 * arithmetic.eps


def test_it_is_refused_where_it_is_not_positive_definite():
    x = np.random.default_rng(0).random((200, 4))
    assert np.linalg.eigvalsh(Wendland(0.3, 0.9, 4).matrix(x, x)).min() > 0
    with pytest.raises(ValueError, match="give it d=4"):
        Wendland(0.3, 0.9).matrix(x, x)
