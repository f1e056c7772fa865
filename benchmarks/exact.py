"""The exact engine against dense float64 tools."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.linalg

import gpstudy
from benchmarks import cases, peers
from benchmarks.cases import BOUNDS, LENGTHSCALE
from benchmarks.timing import row, timed, warm
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE


def ours(x: np.ndarray, y: np.ndarray, **options: object) -> np.ndarray:
    found = gpstudy.estimate_smoothness(x, y, lengthscale=LENGTHSCALE, scale=1.0, bounds=BOUNDS, **options)
    return found["nu"].values[0]


def estimates(quick: bool) -> Iterator[dict]:
    """ML estimates of ν in (0.5, 3) with σ = 1 and λ = 0.2.

    The data are sample paths with ν₀ = 1.3 at random points in d = 2. Each peer's likelihood is minimised
    by bounded Brent, to 1e-4. SciPy evaluates `kv` on condensed distances. The careful script shares ten
    factorisations among all the series and interpolates.
    """
    large = 400 if quick else 1024
    for n in (200, large):
        x, series = cases.scattered(n, series=500)
        y = series[:, 0].copy()
        mine, nu = warm(partial(ours, x, y))
        times = {}
        for name in peers.OBJECTIVES:
            times[name], theirs = timed(partial(peers.estimate, name, x, y, LENGTHSCALE, BOUNDS))
            yield row(f"one estimate, n = {n:,}", mine, times[name], name, _agreement(nu, theirs))
    case, (mine, nu) = f"500 series, n = {large:,}", timed(partial(ours, x, series), 3)
    yield row(case, mine, 500 * times["SciPy"], "SciPy", "the peer's time is 500 times that of one")
    shared, theirs = timed(partial(peers.scipy_shared, x, series, LENGTHSCALE, BOUNDS), 3)
    yield row(case, mine, shared, "careful SciPy script", _agreement(nu, theirs))


def _agreement(nu: np.ndarray, theirs: np.ndarray) -> str:
    return f"ν̂ differs by {abs(nu - theirs).max():.0e}" + (" at most" if np.ndim(nu) else "")


def cholesky(quick: bool) -> Iterator[dict]:
    """A Matérn kernel matrix. The error is the largest entry of LLᵀ − K in the last 32 rows and columns."""
    n = 512 if quick else 2048
    matrix = gpstudy.Matern(0.7, LENGTHSCALE).gram(np.random.default_rng(0).random((n, 2)))
    matrix = np.tril(matrix) + np.tril(matrix, -1).T

    def extended() -> object:
        lower = DOUBLE_DOUBLE.array(matrix.copy())
        DOUBLE_DOUBLE.cholesky(lower)
        return lower

    def error(lower: object) -> float:
        rows = np.where(np.tri(n, dtype=bool), DOUBLE_DOUBLE.array(lower), 0.0)[-32:]
        return abs((rows @ rows.T - matrix[-32:, -32:]).hi).max()

    mine, lower = warm(extended, 3)
    theirs, plain = warm(partial(scipy.linalg.cholesky, matrix, lower=True))
    note = f"error {error(lower):.0e} against {error(plain):.0e}"
    yield row(f"n = {n:,}", mine, theirs, "scipy.linalg.cholesky, float64", note)
