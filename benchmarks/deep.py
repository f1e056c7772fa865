"""The deep levels: their cost, and their agreement with the real lattice."""

import resource
import sys
from collections.abc import Iterator

from benchmarks.timing import duration, in_fresh_process, timed

CUSP = {"name": "self_similar", "centre": 0.41}


def _part(settings: dict, which: int) -> tuple[float, float, dict]:
    """CPU time, peak memory in GB, and the estimates that are ok at each level, by estimator."""
    # Imported here to keep the parent small, since a child's peak memory starts from its parent's.
    from gpstudy.measures.base import Task
    from gpstudy.measures.smoothness import Smoothness

    part, prefix = Smoothness(**settings, nu0=0.75, amplitudes=1).parts()[which], "deep_" * which
    Smoothness(truth="self_similar", nu0=1, d=1, max_n=4095, amplitudes=1).dataset(Task(1, 1, (1,), range(1)))
    seconds, data = timed(lambda: part.dataset(Task(1, settings["d"], (0.75,), range(1))).squeeze(), 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e9, data[prefix + "nu"].where(data[prefix + "status"] == 1).values


def against_lattice(quick: bool) -> Iterator[dict]:
    """One function with ν₀ = 0.75, by ML and CV: to n = 10¹⁰⁰, and on the real lattice to about a million points.

    The difference is the largest in ν̂ over the levels that are deep in one and visited in the other. A Weierstrass
    function costs more, since each of its values is a sum of hundreds of terms in Arb.
    """
    import numpy as np

    cases = [
        (CUSP, 1, 20, 12),
        (CUSP, 2, 10, 8),
        (CUSP, 3, 7, 5),
        ("weierstrass", 1, 20, 12),
        ("weierstrass", 2, 10, 8),
    ]
    for truth, d, level, base in cases[: 1 if quick else None]:
        settings = {"truth": truth, "d": d, "max_n": (2**level - 1) ** d}
        (lattice, _, visited), (seconds, peak, deep) = (in_fresh_process(_part, settings, k) for k in (0, 1))
        yield {
            "Function": "a cusp at 0.41" if truth == CUSP else "Weierstrass",
            "d": str(d),
            "Real lattice": f"{duration(lattice)} to n = {settings['max_n']:,}",
            "To 10¹⁰⁰": duration(seconds),
            "Times as long": f"{seconds / lattice:.2f}",
            "Peak memory": f"{peak:.2f} GB",
            "Largest difference": f"{np.nanmax(abs(deep[:, base:level] - visited[:, base - 1 :])):.4f}",
        }


def sparse_at_a_million(quick: bool) -> Iterator[dict]:
    """The default sparse engine at a million points of the lattice, against itself with far more neighbours.

    The functions have ν₀ = 0.4, 0.75 and 1.5 and a random centre, at amplitudes from 1/16 to 4,096, by ML and CV.
    """
    from gpstudy import Status
    from gpstudy.measures.base import Task
    from gpstudy.measures.smoothness import Smoothness

    nu0 = (0.4, 0.75, 1.5)
    for d, n, many in [(1, 4095, 128)] if quick else [(1, 1_048_575, 128), (2, 1_046_529, 480)]:
        settings = dict(
            truth=CUSP | {"centre": "random"}, nu0=nu0, d=d, max_n=n, amplitudes=[1 / 16, 1, 16, 256, 4096]
        )
        default, reference = (
            Smoothness(**settings, neighbours=m).narrowed({"n": [n]}).dataset(Task(11, d, nu0, range(1)))
            for m in (None, many)
        )
        ok, difference = default["status"] == Status.ok, abs(default["nu"] - reference["nu"])
        yield {
            "d": str(d),
            "Neighbours of the reference": str(many),
            "`ok`": str(int(ok.sum())),
            "`neighbour_limited`": str(int((default["status"] == Status.neighbour_limited).sum())),
            "Largest difference among the `ok`": f"{float(difference.where(ok).max()):.4f}",
        }
