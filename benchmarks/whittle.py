"""Fits on grids, beside the debiased Whittle likelihood (Guillaumin, Sykulski, Olhede and Simons 2022)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import fft
from scipy.optimize import minimize
from scipy.special import gamma, kv

import gpstudy
from benchmarks import cases
from benchmarks.timing import row, timed


def debiased_whittle(values: np.ndarray, spacing: float, noisy: bool) -> float:
    """ν from a square grid with NaN in its holes, with λ, σ and perhaps a nugget estimated beside it."""
    side, seen = len(values), np.isfinite(values)
    window = np.hanning(side + 2)[1:-1]
    taper = np.outer(window, window) * seen
    periodogram = abs(fft.rfft2(taper * np.where(seen, values - np.nanmean(values), 0))).ravel()[1:] ** 2
    overlaps = fft.irfft2(abs(fft.rfft2(taper, (2 * side,) * 2)) ** 2)
    lags = abs(fft.fftfreq(2 * side, 1 / (2 * side)))
    distances, which = np.unique(np.hypot(lags[:, None], lags) * spacing, return_inverse=True)

    def objective(logs: np.ndarray) -> float:
        nu, lengthscale, *nugget = np.exp(logs)
        t = np.sqrt(2 * nu) * distances[1:] / lengthscale
        covariance = np.append(1 + sum(nugget), 2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t))[which]
        folded = (covariance * overlaps).reshape(2, side, 2, side).sum(axis=(0, 2))
        expected = abs(fft.rfft2(folded).real.ravel()[1:])
        return np.log(expected).mean() + np.log((periodogram / expected).mean())

    start, bounds = [1.0, 0.1, 1e-3], [(0.2, 6), (1e-3, 10), (1e-10, 1)]
    options = {"eps": 1e-5, "ftol": 1e-10, "gtol": 1e-7}
    found = minimize(
        objective,
        np.log(start[: 2 + noisy]),
        method="L-BFGS-B",
        bounds=np.log(bounds[: 2 + noisy]),
        options=options,
    )
    return float(np.exp(found.x[0]))


def on_grids(quick: bool) -> Iterator[dict]:
    """Whole fits to three sample paths with ν₀ = 1.3 on 511 × 511 cells: the mean time, and the error in ν.

    Ours is the default fit, with its tests and intervals. The debiased Whittle likelihood is told which model is
    true, and gives ν̂ alone. It is written out in `benchmarks/whittle.py`, with a Hann taper, since its authors'
    package needs an older NumPy; it runs one local optimiser, and was not checked against that package. Errors are
    root mean squares against ν₀.
    """
    side, series = (127, 2) if quick else (511, 3)
    (x, paths), rng = cases.lattice(side, 2, series), np.random.default_rng(2)
    spacing = cases.square(side, 2).spacing[0]
    everywhere = np.ones(len(x), bool)
    kinds = {
        "full": (everywhere, 0),
        "full, 1% noise": (everywhere, 0.01),
        "two discs missing, 16% in all": ((np.hypot(*(x - 0.3).T) > 0.2) & (np.hypot(*(x - 0.8).T) > 0.1), 0),
        "5% missing at random": (rng.random(len(x)) > 0.05, 0),
        "30% missing at random": (rng.random(len(x)) > 0.3, 0),
    }
    gpstudy.fit(
        x[kinds["5% missing at random"][0]], paths[kinds["5% missing at random"][0], 0], progress=False
    )
    for kind, (seen, noise) in kinds.items():
        mine, theirs = [], []
        for y in paths.T + noise * rng.standard_normal(paths.T.shape):
            values = np.full((side, side), np.nan)
            values[tuple(np.round(x[seen] / spacing - 1).astype(int).T)] = y[seen]
            seconds, fit = timed(partial(gpstudy.fit, x[seen], y[seen], progress=False), 0)
            mine.append((seconds, fit.nu))
            theirs.append(timed(partial(debiased_whittle, values, spacing, bool(noise)), 0))
        (my_times, my_nus), (times, nus) = np.transpose(mine), np.transpose(theirs)
        errors = [np.sqrt(np.mean((found - cases.NU0) ** 2)) for found in (my_nus, nus)]
        yield row(
            kind,
            my_times.mean(),
            times.mean(),
            "debiased Whittle",
            note="error {:.4f} against {:.4f}".format(*errors),
        )
