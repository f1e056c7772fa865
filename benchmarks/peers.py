"""The other tools. All take ν and λ in our convention, and return an estimate of ν."""

import warnings
from collections.abc import Callable
from functools import partial

import gpboost
import gpmp
import numpy as np
from scipy.interpolate import BarycentricInterpolator
from scipy.linalg import LinAlgError, solve_triangular
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from benchmarks import scipy_fit
from benchmarks.timing import timed

Objective = Callable[[float], float]  # of ν, for σ = 1 and a fixed λ
_NO_NUGGET = 1e-14  # GPBoost's Gaussian likelihood needs a positive error variance


def scipy_objective(x: np.ndarray, y: np.ndarray, lengthscale: float) -> Objective:
    distances = pdist(x)
    return lambda nu: sum(_terms(distances, y, nu, lengthscale))


def _terms(distances: np.ndarray, y: np.ndarray, nu: float, lengthscale: float) -> tuple[np.ndarray, float]:
    lower = scipy_fit.factor(distances, nu, lengthscale)
    z = solve_triangular(lower, y, lower=True, check_finite=False)
    return (z**2).sum(axis=0), 2 * np.log(lower.diagonal()).sum()


def sklearn_objective(x: np.ndarray, y: np.ndarray, lengthscale: float) -> Objective:
    """With its default `alpha`, a nugget of 1e-10."""

    def objective(nu: float) -> float:
        model = GaussianProcessRegressor(Matern(lengthscale, "fixed", nu), optimizer=None)
        return -model.fit(x, y).log_marginal_likelihood_value_

    return objective


def gpmp_objective(x: np.ndarray, y: np.ndarray, lengthscale: float) -> Objective:
    """Its ρ is √2 λ, and its kernel adds a nugget of ten rounding units."""
    model = gpmp.core.Model(None, gpmp.kernel.matern_covariance, meantype="zero")
    ranges = [1 / (np.sqrt(2) * lengthscale)] * x.shape[1]
    return lambda nu: float(model.negative_log_likelihood_zero_mean(np.log([1, nu, *ranges]), x, y))


def _gpboost_model(x: np.ndarray, neighbours: int) -> gpboost.GPModel:
    vecchia = {"gp_approx": "vecchia", "num_neighbors": neighbours} if neighbours else {}
    return gpboost.GPModel(
        gp_coords=x, cov_function="matern_estimate_shape", num_parallel_threads=1, **vecchia
    )


def gpboost_objective(x: np.ndarray, y: np.ndarray, lengthscale: float, neighbours: int = 0) -> Objective:
    model, y = _gpboost_model(x, neighbours), np.ascontiguousarray(y)  # it ignores an array's strides
    return lambda nu: model.neg_log_likelihood(np.array([_NO_NUGGET, 1, lengthscale, nu]), y)


OBJECTIVES = {
    "SciPy": scipy_objective,
    "scikit-learn": sklearn_objective,
    "GPmp": gpmp_objective,
    "GPBoost": gpboost_objective,
}


def brent(objective: Objective, bounds: tuple[float, float], tolerance: float = 1e-4) -> tuple[float, int]:
    """The minimiser and the number of evaluations. A failed factorisation counts as a very poor fit."""

    def guarded(nu: float) -> float:
        try:
            value = objective(nu)
        except (LinAlgError, gpboost.basic.GPBoostError):
            value = np.inf
        return value if np.isfinite(value) else 1e30 * nu

    found = minimize_scalar(guarded, bounds=bounds, options={"xatol": tolerance})
    return found.x, found.nfev


def estimate(
    name: str, x: np.ndarray, y: np.ndarray, lengthscale: float, bounds: tuple[float, float]
) -> float:
    return brent(OBJECTIVES[name](x, y, lengthscale), bounds)[0]


def scipy_shared(x: np.ndarray, y: np.ndarray, lengthscale: float, bounds: tuple[float, float]) -> np.ndarray:
    """All series from ten factorisations, at Chebyshev nodes in log ν, with both terms interpolated."""
    distances, (low, high) = pdist(x), np.log(bounds)
    nodes = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(10) + 0.5) / 10)
    data_fit, log_det = zip(*(_terms(distances, y, nu, lengthscale) for nu in np.exp(nodes)), strict=True)
    fine = np.linspace(low, high, 400)
    values = np.exp(BarycentricInterpolator(nodes, np.log(data_fit))(fine))
    values += BarycentricInterpolator(nodes, log_det)(fine)[:, None]
    k, series = values.argmin(axis=0).clip(1, len(fine) - 2), np.arange(y.shape[1])
    left, middle, right = values[[k - 1, k, k + 1], series]
    return np.exp(fine[k] + (fine[1] - fine[0]) * (left - right) / (2 * (left - 2 * middle + right)))


def sklearn_joint(x: np.ndarray, y: np.ndarray) -> float:
    """It optimises σ and λ but not ν, so Brent's method runs around it, with warm starts."""
    start = [1.0, pdist(x).mean() / 2]

    def objective(nu: float) -> float:
        kernel = ConstantKernel(start[0]) * Matern(start[1], nu=nu)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)
        start[:] = np.exp(model.kernel_.theta)
        return -model.log_marginal_likelihood_value_

    return float(np.exp(brent(lambda u: objective(np.exp(u)), scipy_fit.LOG_BOUNDS, 5e-3)[0]))


def gpmp_joint(x: np.ndarray, y: np.ndarray) -> float:
    """Its ML selection, from its own first guess, with one range for all the inputs."""

    def covariance(a: np.ndarray, b: np.ndarray, logs: np.ndarray, pairwise: bool = False) -> np.ndarray:
        return gpmp.kernel.matern_covariance(a, b, np.append(logs[:2], [logs[-1]] * x.shape[1]), pairwise)

    model = gpmp.core.Model(lambda a, mean: mean * np.ones((len(a), 1)), covariance, meantype="parameterized")
    mean, logs = gpmp.kernel.anisotropic_parameters_initial_guess_matern_constant_mean(model, x, y)
    select = gpmp.kernel.select_parameters_sigma2_nu_rho_constant_mean_with_ml
    return float(np.exp(select(model, x, y, meanparam0=mean, covparam0=logs[:3])[0].covparam[1]))


def gpboost_joint(x: np.ndarray, y: np.ndarray, neighbours: int = 0) -> float:
    """With the nugget held near zero, which is both faster and more accurate here than estimating it."""
    model = _gpboost_model(x, neighbours)
    start = np.array([1e-10, y.var(), np.linalg.norm(x.std(axis=0)) / 2, 1.5])
    model.fit(y, X=np.ones(len(y)), params={"init_cov_pars": start, "estimate_cov_par_index": [0, 1, 1, 1]})
    return float(model.get_cov_pars(format_pandas=False)[-1])


def gpboost_noisy(x: np.ndarray, y: np.ndarray, by_input: bool) -> tuple[float, list[float]]:
    """The time of a fit with its defaults, and the noise variance, σ², the range or ranges, and ν."""
    kernel = "matern_ard_estimate_shape" if by_input else "matern_estimate_shape"

    def fitted() -> list[float]:
        model = gpboost.GPModel(
            gp_coords=np.ascontiguousarray(x),
            cov_function=kernel,
            gp_approx="vecchia",
            num_neighbors=20,
            num_parallel_threads=1,
        )
        model.fit(np.ascontiguousarray(y), X=np.ones(len(y)))
        return np.ravel(model.get_cov_pars(format_pandas=False)).tolist()

    return timed(fitted, 0)


JOINT = {
    "SciPy": lambda x, y: scipy_fit.fit(x, y)["nu"],
    "scikit-learn": sklearn_joint,
    "GPmp": gpmp_joint,
    "GPBoost": gpboost_joint,
    "GPBoost, Vecchia": partial(gpboost_joint, neighbours=20),
}
