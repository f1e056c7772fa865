"""The likelihood and the CV objective from their definitions, in SciPy."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from scipy.special import gamma, kv


def kernel_matrix(x, nu, lengthscale):
    t = np.sqrt(2 * nu) * pdist(x) / lengthscale
    return squareform(2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t)) + np.eye(len(x))


def left_out(k, residuals):
    """Errors and variances, by refitting without each point."""
    errors, variances = [], []
    for i in range(len(k)):
        rest = np.arange(len(k)) != i
        weights = np.linalg.solve(k[rest][:, rest], k[rest, i])
        errors.append(residuals[i] - weights @ residuals[rest])
        variances.append(1 - weights @ k[rest, i])
    return np.array(errors), np.array(variances)


def objective(x, y, nu, lengthscale, scale=None, mean=None, estimator="ml"):
    """For ML, −2 times the log-likelihood."""
    k, n = kernel_matrix(x, nu, lengthscale), len(y)
    if mean is None:
        weights = np.linalg.solve(k, np.ones(n))
        mean = weights @ y / weights.sum()
    if estimator == "ml":
        data_fit, log_det = (y - mean) @ np.linalg.solve(k, y - mean), np.linalg.slogdet(k)[1]
    else:
        errors, variances = left_out(k, y - mean)
        data_fit, log_det = (errors**2 / variances).sum(), np.log(variances).sum()
    variance = data_fit / n if scale is None else scale**2
    return data_fit / variance + log_det + n * np.log(2 * np.pi * variance)


def minimum(x, y, start, **given):
    """The best values of the parameters named in `start`, and the objective there."""

    def at(logs):
        return objective(x, y, **dict(zip(start, np.exp(logs), strict=True)), **given)

    found = minimize(at, np.log(list(start.values())), method="Nelder-Mead", options={"xatol": 1e-5})
    return dict(zip(start, np.exp(found.x), strict=True)), found.fun
