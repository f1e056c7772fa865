"""What a SciPy user would write in place of `gpstudy fit`. Run it with a CSV file as its argument."""

import json
import sys

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.spatial.distance import pdist, squareform
from scipy.special import gamma, kv

LOG_BOUNDS = np.log([0.2, 6.0])


def factor(distances: np.ndarray, nu: float, lengthscale: float) -> np.ndarray:
    """The lower Cholesky factor of the kernel matrix, from condensed distances."""
    t = np.sqrt(2 * nu) / lengthscale * distances
    matrix = squareform(2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t))
    np.fill_diagonal(matrix, 1.0)
    return cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)


def deviance(logs: np.ndarray, distances: np.ndarray, y: np.ndarray) -> float:
    """−2 log-likelihood at log ν and log λ, with the best σ and mean."""
    try:
        lower = factor(distances, *np.exp(logs))
    except LinAlgError:
        return 1e3 * len(y)
    z, ones = solve_triangular(lower, np.column_stack([y, np.ones(len(y))]), lower=True, check_finite=False).T
    z -= ones * (ones @ z) / (ones @ ones)
    return len(y) * (1 + np.log(2 * np.pi * (z @ z) / len(y))) + 2 * np.log(lower.diagonal()).sum()


def fit(x: np.ndarray, y: np.ndarray, with_interval: bool = False) -> dict:
    distances = pdist(x)
    reach = np.log(distances.max() * np.array([1e-3, 10]))
    # Scaled by n, so that the first step is of order 1, with a difference step well above the rounding noise.
    best = minimize(
        lambda logs: deviance(logs, distances, y) / len(y),
        [0.0, np.log(distances.mean() / 2)],
        method="L-BFGS-B",
        bounds=[LOG_BOUNDS, reach],
        options={"eps": 1e-5, "ftol": 1e-7},
    )
    least = best.fun * len(y)
    result = {"nu": np.exp(best.x[0]), "lengthscale": np.exp(best.x[1]), "log_likelihood": -least / 2}

    def excess(log_nu: float) -> float:
        inner = minimize_scalar(
            lambda v: deviance([log_nu, v], distances, y), bounds=reach, options={"xatol": 1e-2}
        )
        return inner.fun - least - 3.841459

    if with_interval:
        ends = [brentq(excess, best.x[0], end, xtol=1e-3) if excess(end) > 0 else end for end in LOG_BOUNDS]
        result["nu_interval"] = np.exp(ends).tolist()
    return result


if __name__ == "__main__":
    table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
    print(json.dumps(fit(table[:, :-1], table[:, -1], with_interval=True)))
