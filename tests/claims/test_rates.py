import numpy as np
import pytest

from gpstudy import estimate_rate
from gpstudy.claims.rates import increment_rate, rate_of_sum

N = 2.0 ** np.arange(4, 15)


@pytest.mark.parametrize(
    ("values", "rate", "widest"),
    [
        (3 * N**-1.5, -1.5, 0.006),
        (N**0.5 + 20, 0.5, 0.3),
        ((N + 30) ** -2, -2, 0.02),
        (N * np.log(N), 1, 0.1),
        (N**0.7 * (1 + 0.1 * (-1) ** np.arange(len(N))), 0.7, 0.6),
    ],
)
def test_the_interval_covers_the_rate_despite_drift_logarithms_and_wobble(values, rate, widest):
    low, high = estimate_rate(N, values).interval()
    assert low <= rate <= high and high - low < 2 * widest


def test_extrapolation_beats_the_last_slope():
    assert estimate_rate(N, (N + 300) ** -2).estimate == pytest.approx(
        -2, abs=0.01
    )  # the last slope is −1.95


def test_intervals_cover_the_rate_of_noisy_replicates():
    rng = np.random.default_rng(7)
    intervals = [
        estimate_rate(N, N[:, None] * rng.lognormal(0, 0.1, (len(N), 5))).interval() for _ in range(300)
    ]
    assert np.mean([low <= 1 <= high for low, high in intervals]) >= 0.95
    assert np.median(np.diff(intervals)) < 1


@pytest.mark.parametrize(("sums", "rate"), [(N**0.3 + 50, 0.3), (np.log(N), 0), (5 - 1 / N, 0)])
def test_a_running_sum_is_read_past_its_constant_part(sums, rate):
    assert rate_of_sum(increment_rate(N, sums[:, None])).estimate == pytest.approx(rate, abs=1e-3)


@pytest.mark.parametrize(("n", "values"), [(N[:3], N[:3]), (N[::-1], N), (N, -N), (N, N[1:])])
def test_bad_arguments_are_refused(n, values):
    with pytest.raises(ValueError, match="n "):
        estimate_rate(n, values)
