"""The sparse engine against GPBoost's Vecchia likelihood."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import cases, peers
from benchmarks.cases import BOUNDS, LENGTHSCALE, NU0, Data
from benchmarks.exact import ours
from benchmarks.timing import row, timed

_NEIGHBOURS = 20  # its default


def against_vecchia(quick: bool) -> Iterator[dict]:
    """One ML estimate of ν in (0.5, 3) for a sample path in d = 2, from the arrays to the answer.

    Errors are root mean squares against the exact engine, over three paths at 2,000 scattered points or on
    a lattice of 3,969. GPBoost's likelihood is minimised by Brent's method, to a tolerance of 1e-3, and timed to
    its end, with its default of 20 neighbours.
    """
    few, many, series = (600, 5000, 1) if quick else (2000, 100_000, 3)
    yield from _compare("scattered", cases.scattered(few, 2, series), cases.scattered(many))
    few, many = (31, 127) if quick else (63, 511)
    yield from _compare("on a lattice", cases.lattice(few, 2, series), cases.lattice(many))


def _compare(kind: str, small: Data, large: Data) -> Iterator[dict]:
    exact = ours(*small, engine="exact")

    def error(nu: np.ndarray) -> float:
        return float(np.sqrt(np.mean((nu - exact) ** 2)))

    my_error, x, y = error(ours(*small, engine="sparse")), large[0], large[1][:, 0]
    mine, nu = timed(partial(ours, x, y), 5)
    found = np.array([_theirs(small[0], path) for path in small[1].T])
    theirs, their_nu = timed(partial(_theirs, x, y), 0)
    note = f"error {my_error:.1e} against {error(found):.1e}; ν̂ = {nu:.4f} against {their_nu:.4f}, for ν₀ = {NU0}"
    yield row(f"{len(x):,} {kind}", mine, theirs, f"GPBoost, {_NEIGHBOURS} neighbours", note)


def _theirs(x: np.ndarray, y: np.ndarray) -> float:
    return peers.brent(peers.gpboost_objective(x, y, LENGTHSCALE, _NEIGHBOURS), BOUNDS, 1e-3)[0]
