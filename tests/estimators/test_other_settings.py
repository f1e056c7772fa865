"""Quadrature, the white-noise model, kernel flow and the Fisher information, against their definitions."""

import numpy as np
import pytest
import scipy
from in_process import simulate

import gpstudy
from gpstudy.claims.laws import profiled_deviation
from gpstudy.estimators.kernel_means import kernel_means
from gpstudy.estimators.quadrature import integrate
from gpstudy.estimators.white_noise import Blocks, Observations, credible_ball, estimate_regularity
from gpstudy.model.data import Stored
from gpstudy.model.kernels import Hardy, IntegratedBrownian, Stretched
from gpstudy.model.regions import Cube, Torus

X = np.array([[0.1], [0.5], [0.77]])


def matern(r, nu, lengthscale=0.2):
    t = np.maximum(np.sqrt(2 * nu) * r / lengthscale, 1e-30)
    return 2 ** (1 - nu) / scipy.special.gamma(nu) * t**nu * scipy.special.kv(nu, t)


@pytest.mark.parametrize(
    ("kernel", "mean", "overall"),
    [
        (
            gpstudy.Matern(0.5, 0.2),
            lambda x: (2 - np.exp(-5 * x) - np.exp(5 * x - 5)) / 5,
            0.32 + 0.08 * np.exp(-5),
        ),
        (IntegratedBrownian(), lambda x: x**2 * (6 - 4 * x + x**2) / 24, 1 / 20),
        (Hardy(), lambda x: -np.log1p(-x) / x, np.pi**2 / 6),
        (gpstudy.Wendland(0.5, 0.1), lambda x: 0.2 / 3 + 0 * x, 0.2 / 3 - 0.01 / 6),
    ],
)
def test_kernel_means_match_their_closed_forms(kernel, mean, overall):
    found = kernel_means(kernel, X, Cube(1))
    assert found.at_points == pytest.approx(mean(X[:, 0]), abs=1e-14)
    assert found.overall == pytest.approx(overall, abs=1e-13)


@pytest.mark.parametrize("region", [Cube(2), Torus(2)])
def test_matern_kernel_means_in_two_dimensions(region):
    x, (u, w) = region.embed(np.array([[0.3, 0.8]])), scipy.special.roots_sh_legendre(200)
    nodes = region.embed(np.stack(np.meshgrid(u, u), axis=-1).reshape(-1, 2))
    expected = np.outer(w, w).ravel() @ matern(np.linalg.norm(nodes - x, axis=1), 1.7)
    assert kernel_means(gpstudy.Matern(1.7, 0.2), x, region).at_points == pytest.approx([expected], rel=1e-7)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("domain", [Cube, Torus])
def test_any_radial_kernel_has_the_means_that_the_matern_kernel_gets_from_its_gaussians(domain, d):
    x, matern = np.random.default_rng(d).random((5, d)) ** 2, gpstudy.Matern(0.7, 0.3)
    expected, found = (kernel_means(kernel, x, domain(d)) for kernel in (matern, Stretched(matern, 1.0)))
    assert found.error < 1e-9
    assert [*found.at_points, found.overall] == pytest.approx(
        [*expected.at_points, expected.overall], abs=1e-14
    )


@pytest.mark.parametrize(("d", "expected"), [(2, np.pi / 7), (3, 2 * np.pi / 21)])
def test_a_wendland_kernel_whose_support_fits_has_its_whole_integral(d, expected):
    found = kernel_means(gpstudy.Wendland(1.5, 0.3), np.full((1, d), 0.4), Cube(d))
    assert found.at_points == pytest.approx([expected * 0.3**d], rel=1e-13)


def test_the_brownian_quadrature_rule_is_exact_on_a_translate_and_flags_a_lost_variance():
    x, kernel = (np.arange(1, 10) / 10)[:, None], IntegratedBrownian()
    found = integrate(kernel, Cube(1), x, Stored(kernel.matrix(x, x[4:5])), [9])
    assert found.mean[0] == pytest.approx([0.25 * 4.25 / 24], abs=1e-14) and 0 < found.variance[0] < 1e-4
    smooth = simulate(measure="quadrature", truth="runge", family="gaussian", d=1, max_n=31).isel(n=-1)
    assert smooth["status"].item() == gpstudy.Status.precision_limited and smooth["deviation"].isnull().all()
    assert smooth["integral"].item() == pytest.approx(2 * np.arctan(2), abs=1e-13)


def test_the_integral_of_a_path_has_the_posterior_variance_as_its_mean_square_error():
    data = simulate(measure="quadrature", truth="sample_path", nu0=1, nu=1, d=2, max_n=49, replicates=2000)
    ratio = np.sqrt((data["error"] ** 2).mean("replicate")) / data["deviation"]
    assert ratio.values.ravel() == pytest.approx(1, abs=0.05)


def test_white_noise_in_blocks_agrees_with_the_model_coefficient_by_coefficient():
    blocks, n, rng = Blocks.up_to(14), 1e6, np.random.default_rng(0)
    i = np.arange(1.0, 2**14)
    f, z, starts = 2 * i**-1.5, rng.standard_normal(len(i)), blocks.first.astype(int) - 1
    x = f + z / np.sqrt(n)

    def objective(alpha):
        variances = i ** (-1 - 2 * alpha) + 1 / n
        return (np.log(variances) + x**2 / variances).sum()

    alpha = scipy.optimize.minimize_scalar(objective, bounds=(0.3, 3)).x
    kept = 1 / (1 + i ** (1 + 2 * alpha) / n)
    radius = np.sqrt(np.quantile(rng.standard_normal((2000, 2000)) ** 2 @ kept[:2000] / n, 0.95))
    sums = [np.add.reduceat(each, starts) for each in (n * f**2, z, z**2 - 1)]
    data = Observations(
        blocks, n, *np.array([np.sqrt(sums[0]), sums[1] / np.sqrt(blocks.count), sums[2]])[:, None]
    )
    found, status = estimate_regularity(data, (0.2, 6))
    assert found == pytest.approx([alpha], abs=2e-3) and status == gpstudy.Status.ok
    expected = radius, np.linalg.norm(f - kept * x)
    assert np.ravel(credible_ball(data, found)) == pytest.approx(expected, rel=0.02)


def test_a_blocks_noise_has_the_moments_of_its_sums():
    blocks, rng = Blocks.up_to(40), np.random.default_rng(0)
    along, surplus = np.stack([blocks.noise(rng) for _ in range(300)], axis=1)
    for part in slice(0, 20), slice(-20, None):
        scaled = (surplus / np.sqrt(2 * blocks.count))[:, part]
        assert [along[:, part].var(), scaled.var(), scaled.mean()] == pytest.approx([1, 1, 0], abs=0.1)


@pytest.mark.parametrize("engine", ["exact", "sparse"])
def test_kernel_flow_minimises_its_definition(engine):
    x = np.arange(1, 2048) / 2048
    y = np.cumsum(np.cumsum(np.random.default_rng(0).standard_normal(2047))) * np.sin(np.pi * x) ** 4

    def rho(nu):
        column = matern(x - x[0], nu)
        whole, half = (
            v @ scipy.linalg.solve_toeplitz(c, v) for c, v in [(column, y), (column[:-1:2], y[1::2])]
        )
        return 1 - half / whole

    expected = scipy.optimize.minimize_scalar(rho, bounds=(0.2, 0.8), options={"xatol": 1e-4}).x
    found = gpstudy.estimate_smoothness(x, y, "kernel_flow", lengthscale=0.2, bounds=(0.2, 2), engine=engine)
    assert found["status"].item() == gpstudy.Status.ok
    assert found["nu"].item() == pytest.approx(expected, abs=2e-3)


def test_kernel_flow_does_not_depend_on_the_order_of_scattered_rows_or_on_the_other_estimators():
    x = np.random.default_rng(1).random((120, 2))
    y, order = np.sin(6 * x[:, 0]) * abs(x[:, 1] - 0.4), x[:, 0].argsort()
    one, other = (
        gpstudy.estimate_smoothness(x[k], y[k], "kernel_flow", 0.2)["nu"] for k in (order, order[::-1])
    )
    assert one.item() == other.item()
    settings = {"truth": "self_similar", "nu0": 1.5, "d": 1, "max_n": 63, "amplitudes": [1, 2]}
    both = simulate(estimators=["ml", "kernel_flow"], max_level=12, **settings)
    for name in ("ml", "kernel_flow"):
        assert both["nu"].sel(estimator=[name]).equals(simulate(estimators=name, **settings)["nu"])


@pytest.mark.parametrize(("domain", "side"), [("cube", 31), ("torus", 32)])
def test_the_fisher_information_matches_its_formula(domain, side):
    data = simulate(truth="sample_path", domain=domain, nu0=0.8, d=1, max_n=side, information=True).isel(n=-1)
    steps = abs(np.arange(side)[:, None] - np.arange(side)) / 32
    r = np.sin(np.pi * steps) / np.pi if domain == "torus" else steps
    a = np.linalg.solve(matern(r, 0.8), (matern(r, 0.8001) - matern(r, 0.7999)) / 2e-4)
    known = np.trace(a @ a) / 2
    found = data["information"].item(), data["profiled_information"].item()
    assert found == pytest.approx((known, known - np.trace(a) ** 2 / (2 * side)), rel=2e-3)


def test_the_profiled_information_on_the_circle_tends_to_its_constant():
    assert [profiled_deviation(0.5), profiled_deviation(1.5)] == pytest.approx([0.6205, 0.6924], abs=1e-4)
    data = simulate(
        truth="sample_path", domain="torus", nu0=[0.5, 1.5], d=1, min_n=2**16, max_n=2**16, information=True
    )
    assert (2**16 / data["profiled_information"].values.ravel()) ** 0.5 == pytest.approx(
        [0.6205, 0.6924], rel=2e-3
    )
