"""Oracles that share no code with gpstudy: the paper's definitions in mpmath, and closed forms."""

import mpmath as mp
import numpy as np


def exactly(array):
    """The entries of an array in any of the three arithmetics, as a flat list of mpmath numbers."""
    if hasattr(array, "lo"):
        return [mp.mpf(hi) + lo for hi, lo in zip(array.hi.ravel(), array.lo.ravel(), strict=True)]
    if array.dtype == object:
        return [mp.ldexp(*map(int, ball.mid().man_exp())) for ball in array.ravel()]
    return [mp.mpf(value) for value in array.ravel()]


def matern(nu, lengthscale, r):
    nu = mp.mpf(nu)
    t = mp.sqrt(2 * nu) * r / lengthscale
    return 2 ** (1 - nu) / mp.gamma(nu) * t**nu * mp.besselk(nu, t) if r else mp.mpf(1)


def kernel_matrix(nu, lengthscale, x):
    known, k = {}, mp.eye(len(x))
    for i in range(len(x)):
        for j in range(i):
            square = sum((mp.mpf(a) - b) ** 2 for a, b in zip(x[i], x[j], strict=True))
            if square not in known:
                known[square] = matern(nu, lengthscale, mp.sqrt(square))
            k[i, j] = k[j, i] = known[square]
    return k


def likelihood_terms(k, y):
    """yᵀK⁻¹y and log det K."""
    y = mp.matrix(list(y))
    return float((y.T * mp.lu_solve(k, y))[0]), float(mp.log(mp.det(k)))


def leave_one_out_terms(k, y):
    """Σ residual²/variance and Σ log variance, from one solve for each point left out."""
    fit = log_variance = 0
    for i in range(len(y)):
        rest = [j for j in range(len(y)) if j != i]
        cross = mp.matrix([k[i, j] for j in rest])
        weights = mp.lu_solve(mp.matrix([[k[a, b] for b in rest] for a in rest]), cross)
        variance = k[i, i] - (cross.T * weights)[0]
        fit += (y[i] - sum(w * y[j] for w, j in zip(weights, rest, strict=True))) ** 2 / variance
        log_variance += mp.log(variance)
    return float(fit), float(log_variance)


def markov_terms(x, y, lengthscale):
    """For ν = ½ on a line, where K⁻¹ is tridiagonal: (data fit, log-determinant) for ML, then for CV."""
    order = np.argsort(x)
    gaps, y = np.diff(x[order]) / lengthscale, y[order]
    rho, variance = np.exp(-gaps), -np.expm1(-2 * gaps)
    innovation = np.diff(y) - np.expm1(-gaps) * y[:-1]
    weights = np.r_[y[0], innovation / variance] - np.r_[rho * innovation / variance, 0]
    precisions = np.r_[1, 1 / variance] + np.r_[rho**2 / variance, 0]
    return (
        (y[0] ** 2 + (innovation**2 / variance).sum(), np.log(variance).sum()),
        ((weights**2 / precisions).sum(), -np.log(precisions).sum()),
    )
