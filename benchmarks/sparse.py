"""The sparse engine against GPBoost's Vecchia likelihood."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import cases, peers
from benchmarks.cases import BOUNDS, LENGTHSCALE, NU0, Data
from benchmarks.exact import ours
from benchmarks.timing import row, timed

_NEIGHBOURS = 20, 40  # its default, and twice that


def against_vecchia(quick: bool) -> Iterator[dict]:
    """One ML estimate of ν in (0.5, 3) for a sample path in d = 2, from the arrays to the answer.

    Errors are root mean squares against the exact engine, over three paths at 2,000 scattered points or on
    a lattice of 3,969. A whole GPBoost fit takes many minutes, so its time is that of building the model,
    plus one timed evaluation of the likelihood multiplied by the mean number that Brent's method needed on
    those smaller cases, to a tolerance of 1e-3. The target is held against the cheapest setting that is as
    accurate as we are, or against the more accurate one if neither is.
    """
    few, many, series = (600, 5000, 1) if quick else (2000, 100_000, 3)
    yield from _compare("scattered", cases.scattered(few, 2, series), cases.scattered(many), 10)
    few, many = (31, 127) if quick else (63, 511)
    yield from _compare("on a lattice", cases.lattice(few, 2, series), cases.lattice(many), 100)


def _compare(kind: str, small: Data, large: Data, factor: int) -> Iterator[dict]:
    exact = ours(*small, engine="exact")

    def error(nu: np.ndarray) -> float:
        return float(np.sqrt(np.mean((nu - exact) ** 2)))

    my_error, x, y = error(ours(*small, engine="sparse")), large[0], large[1][:, 0]
    mine, nu = timed(partial(ours, x, y), 5)
    target = f"≥ {factor}"
    for m in _NEIGHBOURS:
        objectives = (peers.gpboost_objective(small[0], path, LENGTHSCALE, m) for path in small[1].T)
        found, counts = np.array([peers.brent(objective, BOUNDS, 1e-3) for objective in objectives]).T
        building, objective = timed(partial(peers.gpboost_objective, x, y, LENGTHSCALE, m), 0)
        theirs = building + counts.mean() * timed(partial(objective, NU0), 0)[0]
        note = f"error {my_error:.1e} against {error(found):.1e}; our ν̂ is {nu:.4f}, and ν₀ is {NU0}; "
        note += f"the peer's time is for {counts.mean():.1f} evaluations"
        matched = error(found) <= my_error or m == _NEIGHBOURS[-1]
        yield row(f"{len(x):,} {kind}", mine, theirs, f"GPBoost, {m} neighbours", target * matched, note)
        if matched:
            return
