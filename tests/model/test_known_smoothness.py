"""The truths have the smoothness and the norms that they declare."""

import math

import dense_posterior as oracle
import numpy as np
import pytest
from in_process import simulate
from numpy.testing import assert_allclose

from gpstudy import Status
from gpstudy.model.smooth_truths import Bell, Constant, Runge, Translates
from gpstudy.model.truths import SelfSimilar
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, rounded

X = np.array([[0.1], [0.6]])


def spectrum(nu0, d, side):
    """|f̂|² along the first axis, at the frequencies 2πk."""
    x = np.indices((side,) * d).reshape(d, -1).T / side
    values = SelfSimilar().function(d, nu0, None)(x, FLOAT64).reshape(side, -1)
    return abs(np.fft.rfft(values.mean(axis=1)) / side) ** 2


@pytest.mark.parametrize(("nu0", "d", "side"), [(0.75, 1, 2**15), (2.0, 1, 2**15), (1.5, 2, 2**10)])
def test_lemma_3_8_the_self_similar_function_decays_like_a_matern_spectrum(nu0, d, side):
    power = spectrum(nu0, d, side)
    assert math.log2(power[128] / power[64]) == pytest.approx(-2 * (nu0 + d), abs=0.1)


def test_lemma_3_7_its_sobolev_norms_converge_below_its_order_and_diverge_above():
    power, order = spectrum(0.75, 1, 2**16), 1.25

    def octave(alpha, k):
        return (np.arange(k, 2 * k) ** (2 * alpha) * power[k : 2 * k]).sum()

    assert octave(order - 0.1, 512) < 0.8 * octave(order - 0.1, 128)
    assert octave(order + 0.1, 512) > 1.2 * octave(order + 0.1, 128)


@pytest.mark.parametrize("arithmetic", LADDER[:3])
@pytest.mark.parametrize(
    ("truth", "values"),
    [
        (Runge(), 1 / (0.25 + X**2)),
        (Bell(), np.exp(-(X**2) / 4) / (2 * np.pi**0.5)),
        (Constant(tilt=2), 1 + 2 * X),
    ],
)
def test_smooth_truths_follow_their_formulas(truth, values, arithmetic):
    with arithmetic.working():
        assert_allclose(rounded(truth.function(1, 1.0, None)(X, arithmetic)), values[:, 0], rtol=1e-14)


def test_the_norm_of_translates_is_the_limit_of_the_data_fit():
    truth, x = Translates(count=3), np.linspace(0, 1, 25)[:, None]
    y = truth.function(1, 3.5, np.random.default_rng(1))(x, FLOAT64)
    fit = oracle.terms(oracle.matern(3.5, 0.2), x, y, "ml")[0]
    assert fit == pytest.approx(truth.squared_norm(1, 3.5, np.random.default_rng(1)), rel=1e-4)


def test_an_unbounded_search_gives_the_reference_values():
    search = {
        "d": 1,
        "kernel": {"lengthscale": 2**0.5},
        "bounds": [0.2, math.inf],
        "amplitudes": 1,
        "estimators": "ml",
    }
    runge = simulate(truth="runge", max_n=63, **search)["nu"].sel(n=[7, 15, 31, 63]).values.ravel()
    assert (
        abs(np.log(runge / [1.5, 1.7, 2.1, 2.4])).max() < math.log(1.19) * 0.6
    )  # read off a grid of that ratio
    bell = simulate(truth="bell", max_n=3, **search)
    assert (bell["nu"].item(), bell["status"].item()) == (400, Status.at_upper_bound)
