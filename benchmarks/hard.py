"""Smooth data, where the answers differ."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gpstudy
from benchmarks import peers
from benchmarks.timing import duration, timed, warm
from gpstudy.model.designs import DESIGNS

BOUNDS = (0.5, 8.0)
# In 256-bit arithmetic, from the definitions.
CUSP = {256: 5.006, 512: 4.856, 1024: 4.596, 2048: 4.388}


def _cusp(n: int) -> tuple[np.ndarray, np.ndarray]:
    x = DESIGNS["halton"].points(n, 1, np.random.default_rng(0))
    room = 1 - ((x[:, 0] - 0.5) / 0.45) ** 2
    return x, abs(x[:, 0] - 1 / 3) ** 2.5 * np.exp(1 - 1 / np.maximum(room, 1e-9))


def cases(quick: bool) -> Iterator[dict]:
    """ML estimates of ν in (0.5, 8), with σ = 1 and λ = 0.2, and the time that each took.

    The function is |x − ⅓|^2.5 times a smooth cut-off, at van der Corput points, and the right answer comes
    from 256-bit arithmetic. Answers more than 0.01 from it are struck out. SciPy has no nugget, and stops
    where its Cholesky factorisation fails. scikit-learn has its default nugget of 1e-10, GPmp its own of
    2e-15, and GPBoost one of 1e-14. Peers are left out at the largest size, where they take minutes.
    """
    for n, right in list(CUSP.items())[: 1 if quick else None]:
        x, y = _cusp(n)
        ours = partial(gpstudy.estimate_smoothness, x, y, lengthscale=0.2, scale=1.0, bounds=BOUNDS)
        seconds, result = (warm if n == min(CUSP) else timed)(ours, 0)
        found = {"gpstudy": (seconds, result["nu"].item())}
        for name in peers.OBJECTIVES if n < max(CUSP) else ():
            found[name] = timed(partial(peers.estimate, name, x, y, 0.2, BOUNDS), 0)
        yield {"n": f"{n:,}", "Right answer": f"{right:.3f}"} | {
            name: (f"{nu:.3f}" if abs(nu - right) <= 0.01 else f"~~{nu:.3f}~~") + f" in {duration(seconds)}"
            for name, (seconds, nu) in found.items()
        }
