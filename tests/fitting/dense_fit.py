"""The likelihood and the CV objective from their definitions, in SciPy."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from scipy.special import gamma, kv


def kernel_matrix(x, nu, lengthscale):
    t = np.sqrt(2 * nu) * pdist(x) / lengthscale
    return squareform(2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t)) + np.eye(len(x))


def kriged(k, cross, y, basis, new_basis):
    """The mean and the variance for σ = 1, from the bordered system of universal kriging."""
    system = np.block([[k, basis], [basis.T, np.zeros((basis.shape[1],) * 2)]])
    right = np.vstack([cross, new_basis.T])
    weights = np.linalg.solve(system, right)
    return y @ weights[: len(y)], 1 - (weights * right).sum(axis=0)


def left_out(k, y, mean):
    """Errors and variances, by refitting without each point. A mean of None is estimated."""
    y, ones = y - (mean or 0), np.ones((len(y), int(mean is None)))
    errors, variances = [], []
    for i in range(len(k)):
        rest = np.arange(len(k)) != i
        (guess,), (variance,) = kriged(k[rest][:, rest], k[rest, i, None], y[rest], ones[rest], ones[:1])
        errors.append(y[i] - guess)
        variances.append(variance + k[i, i] - 1)
    return np.array(errors), np.array(variances)


def path(x, nu, lengthscale, rng):
    return np.linalg.cholesky(kernel_matrix(x, nu, lengthscale)) @ rng.standard_normal(len(x))


def objective(x, y, nu, lengthscale, scale=None, mean=None, estimator="ml", nugget=0.0):
    """For ML, −2 times the log-likelihood."""
    k, n = kernel_matrix(x, nu, lengthscale) + nugget * np.eye(len(y)), len(y)
    given = mean
    if mean is None:
        weights = np.linalg.solve(k, np.ones(n))
        mean = weights @ y / weights.sum()
    if estimator == "ml":
        data_fit, log_det = (y - mean) @ np.linalg.solve(k, y - mean), np.linalg.slogdet(k)[1]
    else:
        errors, variances = left_out(k, y, given)
        data_fit, log_det = (errors**2 / variances).sum(), np.log(variances).sum()
    variance = data_fit / n if scale is None else scale**2
    return data_fit / variance + log_det + n * np.log(2 * np.pi * variance)


def minimum(x, y, start, **given):
    """The best values of the parameters named in `start`, and the objective there."""

    def at(logs):
        return objective(x, y, **dict(zip(start, np.exp(logs), strict=True)), **given)

    found = minimize(at, np.log(list(start.values())), method="Nelder-Mead", options={"xatol": 1e-5})
    return dict(zip(start, np.exp(found.x), strict=True)), found.fun
