"""Gaussian conditioning from its definitions, in mpmath at 120 digits. Points are numbers or rows."""

import definitions
import mpmath as mp
import numpy as np

DIGITS = 120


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


@mp.workdps(DIGITS)
def posterior(kernel, x, y, at):
    """Means and variances."""
    inverse, cross = gram(kernel, x) ** -1, gram(kernel, x, at)
    weights = inverse * cross
    means = weights.T * mp.matrix(list(y))
    return list(means), [kernel(t, t) - mp.fdot(weights[:, j], cross[:, j]) for j, t in enumerate(at)]


@mp.workdps(DIGITS)
def terms(kernel, x, y, estimator):
    """The data fit and the log-determinant; for CV, by leaving each point out in turn."""
    of_matrix = definitions.likelihood_terms if estimator == "ml" else definitions.leave_one_out_terms
    return of_matrix(gram(kernel, x), y)


def floats(values):
    return np.array([float(value) for value in values])
