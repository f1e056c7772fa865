import numpy as np
import pytest
from fitting.dense_fit import kernel_matrix

import gpstudy


def test_paths_have_the_kernels_covariance_at_points_in_any_order():
    x = 50 + 10 * np.random.default_rng(0).random((6, 2))
    paths = gpstudy.sample_path(x[[0, 1, 2, 3, 4, 5, 2]], gpstudy.Matern(1.2, 7), 1, 40_000, scale=2)
    assert (paths[2] == paths[6]).all()
    assert np.cov(paths[:6]) / 4 == pytest.approx(kernel_matrix(x, 1.2, 7), abs=0.025)
    alone = gpstudy.sample_path(x[::-1], gpstudy.Matern(1.2, 7), seed=1, scale=2)
    assert alone == pytest.approx(paths[5::-1, 0])


@pytest.mark.parametrize("x", [np.linspace(3, 0, 6000), 3 * np.random.default_rng(0).random(6000)])
def test_long_paths_of_the_exponential_kernel_have_white_innovations(x):
    order = np.argsort(x)
    y, rho = gpstudy.sample_path(x, gpstudy.Matern(0.5, 0.2), 2, 5)[order], np.exp(-np.diff(x[order]) / 0.2)
    innovations = (y[1:] - rho[:, None] * y[:-1]) / np.sqrt(1 - rho**2)[:, None]
    assert innovations.std() == pytest.approx(1, abs=0.015)
    assert abs((innovations[1:] * innovations[:-1]).mean()) < 0.02


def test_a_smooth_kernel_needs_no_jitter():
    y = gpstudy.sample_path(np.linspace(0, 1, 60), gpstudy.Gaussian(0.5), seed=0)
    assert abs(np.diff(y, 8)).max() < 1e-8 < np.ptp(y)


@pytest.mark.parametrize("bad", [{"replicates": 0}, {"seed": 1.5}, {"kernel": "matern"}, {"x": [np.nan]}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} "):
        gpstudy.sample_path(**{"x": [0, 1], "kernel": gpstudy.Matern(1, 1)} | bad)
