import mpmath as mp
import numpy as np
import pytest
from definitions import exactly, matern

from gpstudy.model.streams import stream
from gpstudy.model.truths import Lacunary, SelfSimilar, Singular, Weierstrass
from gpstudy.numerics.arithmetic import FLOAT64, LADDER

X = np.array([[0.5, 0.5], [0.3, 0.61], [0.02, 0.45], [0.9, 0.95]])


def cut_off(x):
    room = 1 - sum((mp.mpf(v) - 0.5) ** 2 for v in x) / 0.49**2
    return mp.exp(1 - 1 / room) if room > 0 else 0


def singular(x):
    return matern(0.4, 0.2, mp.sqrt(sum((mp.mpf(v) - 0.3) ** 2 for v in x)))


def waves(x, octaves):
    angle = mp.mpf(x[0]) * np.sqrt(2) + mp.mpf(x[1]) * np.sqrt(3)
    return cut_off(x) * sum(2.0 ** (-1.8 * j) * mp.cos(2**j * angle) for j in octaves)


@pytest.mark.parametrize(
    ("truth", "definition"),
    [
        (Singular(centre=0.3), singular),
        (SelfSimilar(centre=0.3), lambda x: singular(x) * cut_off(x)),
        (Weierstrass(), lambda x: waves(x, range(120))),
        (Lacunary(), lambda x: waves(x, [2, 4, 8, 16, 32, 64])),
    ],
)
def test_truths_match_their_definitions_in_every_arithmetic(truth, definition):
    function = truth.function(2, 0.8, np.random.default_rng(0))
    with mp.workprec(260):
        expected = np.array([definition(x) for x in X])
        for arithmetic in LADDER[:3]:
            with arithmetic.working():
                assert abs(exactly(function(X, arithmetic)) - expected).max() < 20 * arithmetic.eps


def test_random_centres_follow_their_stream():
    x = np.linspace(0, 1, 1001)[:, None]

    def peak(replicate):
        rng = stream(7, "singular", 1, 0.5, replicate)
        return x[Singular(centre="random").function(1, 0.5, rng)(x, FLOAT64).argmax(), 0]

    peaks = [peak(replicate) for replicate in range(20)]
    assert peak(3) == peaks[3]
    assert 0.35 <= min(peaks) < 0.45 < 0.55 < max(peaks) <= 0.65
