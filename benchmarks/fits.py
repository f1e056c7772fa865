"""The joint fit of ν, σ, λ and a mean."""

import json
import resource
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.ndimage import map_coordinates

import gpstudy
from benchmarks import cases, peers, scipy_fit
from benchmarks.timing import command, duration, in_fresh_process, row, timed, warm

_RIGHT = 0.01


def in_process(quick: bool) -> Iterator[dict]:
    """`gpstudy.fit` on sample paths with ν₀ = 1.3 and λ = 0.2.

    Our time is that of the default fit, with its scan, its tests for noise, anisotropy and a trend, its interval
    and the Sobolev order. The peers run one local optimiser on the true model, and give ν̂ alone. One that is
    within 0.01 of our exact engine counts as right. Peers
    that would take minutes are left out of the larger cases.
    """
    everyone, faster = list(peers.JOINT), ["SciPy", "GPmp", "GPBoost, Vecchia"]
    problems = [
        *((f"200 scattered, d = {d}", partial(cases.scattered, 200, d), everyone) for d in (1, 2, 4)),
        ("1,000 scattered, d = 2", partial(cases.scattered, 1000), faster),
        ("961 on a lattice, d = 2", partial(cases.lattice, 31), ["SciPy", "GPBoost, Vecchia"]),
        ("3,000 scattered, d = 2", partial(cases.scattered, 3000), ["GPBoost, Vecchia"]),
    ]
    for case, make, names in problems[: 3 if quick else None]:
        x, series = make()
        y = series[:, 0].copy()
        mine, fit = warm(partial(gpstudy.fit, x, y, progress=False))
        found = {name: timed(partial(peers.JOINT[name], x, y)) for name in names}
        right = [name for name in names if abs(found[name][1] - fit.nu) <= _RIGHT]
        for name, (seconds, nu) in found.items():
            note = f"ν̂ = {fit.nu:.4f} against {nu:.4f}" + ("" if name in right else ", which is not right")
            yield row(case, mine, seconds, name, note)


def growth(quick: bool) -> Iterator[dict]:
    """The default fit to scattered points in d = 2, on a path with ν₀ = 1.3 and noise of 5%, each in a new process.

    The memory is that process's peak, with its libraries. The path is interpolated from a lattice of a million points.
    """
    for n in (5000,) if quick else (10_000, 100_000, 1_000_000):
        seconds, memory, fit = in_fresh_process(_noisy_fit, n)
        yield {
            "Points": f"{n:,}",
            "Time": duration(seconds),
            "Memory": f"{memory:.2f} GB",
            "Fit": fit,
        }


def _noisy_fit(n: int) -> tuple[float, float, str]:
    (lattice, path), rng = cases.lattice(1023), np.random.default_rng(3)
    values, x = np.empty((1023, 1023)), rng.random((n, 2))
    values[tuple(np.round(1024 * lattice - 1).astype(int).T)] = path[:, 0]
    y = map_coordinates(values, 1022 * x.T) + 0.05 * rng.standard_normal(n)
    gpstudy.fit(x[:600], y[:600], progress=False)  # which loads the compiled code
    seconds, fit = timed(partial(gpstudy.fit, x, y, progress=False), 0)
    found = f"ν̂ = {fit.nu:.3f}, noise {fit.noise:.4f}, {fit.neighbours} neighbours, `{fit.status}`"
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, found


def whole_process(quick: bool) -> Iterator[dict]:
    """`gpstudy fit FILE --json` against `benchmarks/scipy_fit.py`, which also finds an interval.

    Small fits in float64 need no compiled code. Beyond that, loading Numba is a fixed cost of each
    process, and compiling is one of the first run after installation.
    """
    with TemporaryDirectory() as folder:
        file = Path(folder, "data.csv")
        ours = sys.executable, "-m", "gpstudy", "fit", file, "--json"
        for n, cold in [(50, False), (50, True), (200, False), (200, True), (500, False)][
            : 3 if quick else None
        ]:
            np.savetxt(file, np.hstack(cases.scattered(n)), delimiter=",", header="a,b,y", comments="")
            command(*ours)
            mine, theirs = [], []
            for repeat in range(5 if n == 50 else 1 if cold else 2):
                env = {"NUMBA_CACHE_DIR": f"{folder}/{n}-{repeat}"} if cold else {}
                mine.append(command(*ours, env=env))
                theirs.append(command(sys.executable, scipy_fit.__file__, file))
            a, b = (json.loads(runs[0][1]) for runs in (mine, theirs))
            gap = abs(np.subtract([a["nu"], *a["nu_interval"]], [b["nu"], *b["nu_interval"]])).max()
            case = f"n = {n}, {'cold' if cold else 'warm'} cache"
            note = f"ν̂ and its interval differ by {gap:.0e}"
            yield row(case, min(mine)[0], min(theirs)[0], "SciPy script", note)
