"""A truth, a design, a kernel and an estimator of one's own. study.yaml names them."""

import numpy as np
from scipy.special import gamma, kv


def cusp(x, nu0, rng):
    """‖x − ½‖^ν₀ inside a smooth bump: self-similar unless ν₀ is an even integer."""
    r = np.linalg.norm(x - 0.5, axis=1)
    return r**nu0 * np.exp(1 - 1 / np.maximum(1 - (r / 0.45) ** 2, 1e-9))


def silver(n, d, rng):
    """Multiples of √2 − 1, modulo 1: quasi-uniform in one dimension."""
    return np.arange(1, n + 1)[:, None] * (np.sqrt(2) - 1) % 1


def plain_matern(r, nu, lengthscale):
    """The Matérn kernel with t = r/λ in place of √(2ν) r/λ."""
    t = np.maximum(r / lengthscale, 1e-30)
    return np.where(r > 0, 2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t), 1.0)


def posterior_mode(data_fit, log_det, n, nu):
    """Maximum likelihood with an exponential prior on ν."""
    return data_fit + log_det + 2 * nu
