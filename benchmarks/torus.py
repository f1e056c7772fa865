"""The torus's exact engine: its growth with n, and the sparse engine checked against it."""

import resource
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.timing import duration, in_fresh_process, timed
from gpstudy.engines.choice import choose
from gpstudy.estimators.objectives import ESTIMATORS, evaluate
from gpstudy.measures.base import Task
from gpstudy.measures.smoothness import Smoothness
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE
from gpstudy.status import Status

_STEP = 0.005


def _experiment(n: int, d: int, nu0: float, **more: object) -> tuple[Smoothness, Task]:
    settings = {"truth": "sample_path", "domain": "torus", "nu0": nu0, "d": d, "min_n": n, "max_n": n}
    return Smoothness(**settings | more), Task(1, d, (nu0,), range(1))


def _one_path(n: int, d: int) -> dict:
    small, task = _experiment(4**d, d, 2.5)
    small.compute(task), small.observe(task).data.values(4**d, DOUBLE_DOUBLE)
    experiment, task = _experiment(n, d, 2.5)
    whole, found = timed(lambda: experiment.compute(task), 0)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert (found["status"] == Status.ok).all()
    data = experiment.observe(task).data
    values = timed(lambda: data.values(n, DOUBLE_DOUBLE), 0)[0]
    return {
        "d": str(d),
        "n": f"{n:,}",
        "Path, ML and CV": duration(whole),
        "ns per n log₂ n": f"{1e9 * whole / (n * np.log2(n)):.0f}",
        "Peak memory": f"{memory / 2**20:.1f} GiB",
        "ν̂ by CV and ML": ", ".join(f"{nu:.5f}" for nu in found["nu"].ravel()),
        "Values in double-double": duration(values),
    }


def growth(quick: bool) -> Iterator[dict]:
    """One path with ν₀ = 5/2 on the torus's lattice, and ν̂ from it by ML and CV within the default bounds.

    The last column is the transform between values and coefficients in double-double. Estimates on paths
    need none, and a smooth function needs one for each level.
    """
    for d in (1, 2):
        for n in (2**12, 2**16) if quick else (2**16, 2**20, 2**24):
            yield in_fresh_process(_one_path, n, d)


def sparse_against_exact(quick: bool) -> Iterator[dict]:
    """The sparse engine for scattered points, with its first neighbour count, on one path on the torus's lattice.

    Both engines evaluate ML and CV at ν₀ ± 0.005. The difference between their estimates is the difference between
    the slopes of their objectives, over the exact objective's curvature.
    """
    for d, nu0 in (1, 0.75), (2, 0.75):
        n = 2**12 if quick else 2**20
        experiment, task = _experiment(n, d, nu0, engine="sparse")
        sample = experiment.observe(task)
        exact, sparse = choose(n, d, sample.grid), experiment.methods(d)[n]
        values, seconds = {}, {}
        for method, steps in (exact, (-1, 0, 1)), (sparse, (-1, 1)):
            start, nus = time.process_time(), [nu0 + _STEP * k for k in steps]
            terms = [evaluate(sample, method, experiment.kernel_at(d, nu), [n], True)[n] for nu in nus]
            seconds[method] = (time.process_time() - start) / len(steps)
            values[method] = np.array([[ESTIMATORS[e].at(t, n, nu0)[0] for e in ("ml", "cv")] for t in terms])
        slopes = [values[method][-1] - values[method][0] for method in (exact, sparse)]
        shifts = _STEP * (slopes[0] - slopes[1]) / 2 / np.diff(values[exact], 2, axis=0)[0]
        yield {
            "d": str(d),
            "n": f"{n:,}",
            "ν₀": f"{nu0:g}",
            "Neighbours": str(sparse.neighbours),
            "Sparse − exact, ML": f"{shifts[0]:.1e}",
            "Sparse − exact, CV": f"{shifts[1]:.1e}",
            "One kernel, exact": duration(seconds[exact]),
            "One kernel, sparse": duration(seconds[sparse]),
        }
