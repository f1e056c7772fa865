import numpy as np
import pytest
import xarray as xr
from in_process import simulate

from gpstudy import Status


@pytest.mark.parametrize(
    ("d", "centre", "expected", "tolerance"),
    [
        (1, 0.5, {4095: 1.449, 65535: 1.389, 1048575: 1.357}, 1e-3),
        (1, "1/3", {4095: 1.589, 65535: 1.480, 1048575: 1.424}, 1e-3),
        (2, 0.5, {3969: 2.621, 65025: 2.306, 1046529: 2.157}, 2e-3),
        (2, "1/3", {3969: 3.440, 65025: 2.761}, 2e-3),
    ],
)
def test_reference_trajectories(d, centre, expected, tolerance):
    truth = {"name": "self_similar", "centre": centre}
    data = simulate(
        truth=truth, nu0=0.75, d=d, max_n=max(expected), estimators="ml", amplitudes=1, bounds=[1.2, 3.6]
    )
    np.testing.assert_allclose(
        data["nu"].sel(n=list(expected)).squeeze(), list(expected.values()), atol=tolerance
    )


def test_a_smooth_truth_does_not_stop_at_float64():
    data = simulate(truth="self_similar", nu0=2.5, d=1, max_n=65535, amplitudes=1, bounds=[2, 6]).sel(n=65535)
    assert (data["status"] == Status.ok).all()
    assert ((data["nu"] > 3) & (data["nu"] < 3.5)).all()
    assert (data["bits"] > 53).all()


def test_a_cell_does_not_depend_on_the_rest_of_its_task():
    common = {"truth": "sample_path", "d": 1, "bounds": [0.4, 3]}
    small = simulate(nu0=[1.5], max_n=2047, replicates=2, estimators="ml", **common)
    large = simulate(nu0=[0.6, 1.5], max_n=8191, replicates=5, **common)
    same = large.sel({dim: small[dim] for dim in small["nu"].dims})
    xr.testing.assert_allclose(same["nu"], small["nu"], atol=1e-8, rtol=0)
    for name in ("status", "bits", "searched_to", "neighbours"):
        xr.testing.assert_equal(same[name], small[name])


def test_the_kernel_scale_and_an_amplitude_cancel():
    common = {"truth": "self_similar", "nu0": 0.75, "d": 1, "max_n": 63}
    plain, scaled = simulate(amplitudes=1, **common), simulate(amplitudes=8, kernel={"scale": 8}, **common)
    np.testing.assert_allclose(scaled["nu"], plain["nu"], atol=1e-9)
