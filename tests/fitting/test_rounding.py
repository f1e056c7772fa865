import numpy as np
import pytest

from gpstudy.fitting.coordinates import place
from gpstudy.fitting.rounding import resolution
from gpstudy.readers.arrays import from_points

VALUES = np.random.default_rng(0).uniform(128, 256, 300)


@pytest.mark.parametrize(
    ("values", "step"),
    [
        (VALUES.round(2), 0.01),
        (VALUES.round(-1), 10),
        (np.array([float(f"{value * 1e-9:.6g}") for value in VALUES]), 1e-12),
        (VALUES.astype(np.float32).astype(float), 2.0**-16),
        (VALUES.astype(np.float32).astype(str).astype(float), 2.0**-16),
        (VALUES.astype(np.float16).astype(float), 2.0**-3),
        (np.round(VALUES * 2**9) / 2**9, 2.0**-9),
        (0.3048 * VALUES.round() + np.pi, 0.3048),
        (np.round(4 * VALUES) / 4, 0.25),
    ],
)
def test_the_step_is_read_from_the_values(values, step):
    assert resolution(values) == pytest.approx(step, rel=1e-9, abs=0)


def test_full_precision_is_not_taken_for_rounding():
    assert resolution(VALUES) <= np.spacing(256.0)


@pytest.mark.parametrize(
    "saved", [lambda x: x.round(3), lambda x: (x + 100).astype(np.float32).astype(float)]
)
def test_a_grid_saved_with_few_digits_is_snapped(saved):
    x = np.linspace(0, 1, 32)[:, None]
    placed = place(from_points(saved(x), np.sin(3 * x[:, 0])), None)(saved(x))[:, 0]
    assert np.array_equal(placed, placed[1] * np.arange(32))
    assert placed[1] == pytest.approx(1 / 31)


def test_rounded_coordinates_stay_where_the_values_were_computed_at_them():
    x = np.linspace(0, 1, 32)[:, None].round(3)
    assert np.array_equal(place(from_points(x, np.sin(3 * x[:, 0])), None)(x), x)
