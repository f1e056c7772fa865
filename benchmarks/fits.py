"""The joint fit of ν, σ, λ and a mean."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gpstudy
from benchmarks import cases, peers, scipy_fit
from benchmarks.timing import command, row, timed, warm

_RIGHT = 0.01


def in_process(quick: bool) -> Iterator[dict]:
    """`gpstudy.fit` on sample paths with ν₀ = 1.3 and λ = 0.2.

    Our time includes the scan for the global minimum, the interval and the Sobolev order. The peers run one
    local optimiser, and give ν̂ alone. One that is within 0.01 of our exact engine counts as right, and the
    target is held against the fastest of those. Peers that would take minutes are left out of the larger
    cases.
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
        mine, fit = warm(partial(gpstudy.fit, x, y))
        found = {name: timed(partial(peers.JOINT[name], x, y)) for name in names}
        right = [name for name in names if abs(found[name][1] - fit.nu) <= _RIGHT]
        best = min(right, key=found.__getitem__, default=None)
        for name, (seconds, nu) in found.items():
            note = f"ν̂ = {fit.nu:.4f} against {nu:.4f}" + ("" if name in right else ", which is not right")
            yield row(case, mine, seconds, name, "≥ 2" * (name == best), note)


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
            yield row(case, min(mine)[0], min(theirs)[0], "SciPy script", "≥ 1/2" * (n == 50), note)
