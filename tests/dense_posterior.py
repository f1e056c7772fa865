"""Gaussian conditioning from its definitions, in mpmath at 120 digits. Points are numbers or rows."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 120


def radial(profile, lengthscale):
    def kernel(a, b):
        steps = [mp.mpf(float(p)) - float(q) for p, q in zip(np.ravel(a), np.ravel(b), strict=True)]
        return profile(mp.norm(steps) / lengthscale)

    return kernel


def matern(nu, lengthscale):
    """For half-integer ν, where it is a polynomial times an exponential."""
    p, f = int(nu), mp.factorial
    assert nu == p + 0.5

    def profile(r):
        t = mp.sqrt(2 * nu) * r
        return (
            mp.exp(-t)
            * f(p)
            / f(2 * p)
            * sum(f(p + i) / f(i) / f(p - i) * (2 * t) ** (p - i) for i in range(p + 1))
        )

    return radial(profile, lengthscale)


def gaussian(lengthscale):
    return radial(lambda r: mp.exp(-(r**2) / 2), lengthscale)


def cauchy(lengthscale):
    return radial(lambda r: 1 / (1 + r**2), lengthscale)


def gram(kernel, x, y=None):
    return mp.matrix([[kernel(a, b) for b in (x if y is None else y)] for a in x])


def posterior(kernel, x, y, at):
    """Means and variances."""
    inverse, cross = gram(kernel, x) ** -1, gram(kernel, x, at)
    weights = inverse * cross
    means = weights.T * mp.matrix(list(y))
    return list(means), [kernel(t, t) - mp.fdot(weights[:, j], cross[:, j]) for j, t in enumerate(at)]


def terms(kernel, x, y, estimator):
    """The data fit and the log-determinant; for CV, by leaving each point out in turn."""
    if estimator == "ml":
        matrix, values = gram(kernel, x), mp.matrix(list(y))
        return float(mp.fdot(values, mp.lu_solve(matrix, values))), float(mp.log(mp.det(matrix)))
    left_out = [posterior(kernel, np.delete(x, i, 0), np.delete(y, i), [x[i]]) for i in range(len(x))]
    fit = sum((y[i] - mean[0]) ** 2 / variance[0] for i, (mean, variance) in enumerate(left_out))
    return float(fit), float(sum(mp.log(variance[0]) for _, variance in left_out))


def floats(values):
    return np.array([float(value) for value in values])
