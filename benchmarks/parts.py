"""Our own times, part by part."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from tempfile import TemporaryDirectory

import numpy as np

import gpstudy
from benchmarks import cases
from benchmarks.cases import LENGTHSCALE, NU0
from benchmarks.timing import command, duration, timed, warm
from gpstudy.estimators.inputs import prepare
from gpstudy.estimators.objectives import ESTIMATORS, evaluate
from gpstudy.measures.base import MAX_DIMENSION, Task
from gpstudy.measures.smoothness import Smoothness
from gpstudy.model.designs import DESIGNS
from gpstudy.numerics.arithmetic import FLOAT64, LADDER

TRUTHS = "sample_path", "self_similar", "singular", "weierstrass", "lacunary"
Work = Callable[[], object]  # each function below prepares one, for n points in d dimensions

_calls = count()
_path = cache(partial(cases.scattered, design="kronecker"))


def _kernel() -> gpstudy.Matern:
    """A new one each time, as in a search, so that no repeat finds its table ready."""
    return gpstudy.Matern(NU0 + 1e-9 * next(_calls), LENGTHSCALE)


def _estimator(name: str, n: int, d: int) -> Work:
    return partial(gpstudy.estimate_smoothness, *_path(n, d), name, LENGTHSCALE, 1.0)


def _fit(n: int, d: int) -> Work:
    return partial(gpstudy.fit, *_path(n, d))


def _design(name: str, n: int, d: int) -> Work:
    return partial(DESIGNS[name].points, n, d, np.random.default_rng(0))


def _truth(name: str, n: int, d: int) -> Work:
    experiment = Smoothness(truth=name, design="kronecker", d=d, nu0=0.75, max_n=n)
    return lambda: experiment.observe(Task(1, d, (0.75,), range(1))).data.values(n, FLOAT64)


def _engine(engine: str, on_grid: bool, n: int, d: int) -> Work:
    x = cases.square(round(n ** (1 / d)), d).points() if on_grid else _design("kronecker", n, d)()
    prepared = prepare(x, np.cos(x.sum(axis=1)), engine=engine)
    method = prepared.methods[len(x)]
    evaluate(prepared.sample, method, _kernel(), [2], False)  # builds the engine
    return lambda: evaluate(prepared.sample, method, _kernel(), [len(x)], False)


def _prediction(n: int, d: int) -> Work:
    x = _design("kronecker", n, d)()
    return lambda: gpstudy.predict(
        x, np.cos(x.sum(axis=1)), np.random.default_rng(0).random((100, d)), _kernel()
    )


def by_dimension(quick: bool) -> Iterator[dict]:
    """Estimators, fits and truths use the `kronecker` design, and the data are a sample path with ν₀ = 1.3.

    An engine's time is for one evaluation of the likelihood at that ν, on a lattice of about n points or on
    `kronecker` points. Lattices in d > 3 have no shared stencils, and count as scattered. Prediction is at
    100 points.
    """
    parts = [
        *((f"estimator {name}", partial(_estimator, name), 1024) for name in ESTIMATORS),
        ("joint fit", _fit, 512),
        *((f"design {name}", partial(_design, name), 16_384) for name in DESIGNS),
        *(
            (f"truth {name}", partial(_truth, name), 8192 if name == "sample_path" else 262_144)
            for name in TRUTHS
        ),
        ("exact engine, scattered", partial(_engine, "exact", False), 4096),
        ("exact engine, lattice", partial(_engine, "exact", True), 4096),
        ("sparse engine, scattered", partial(_engine, "sparse", False), 16_384),
        ("sparse engine, lattice", partial(_engine, "sparse", True), 15_625),
        ("prediction", _prediction, 4096),
    ]
    for name, make, large in parts:
        make(256, 1)()
        for n in (30, large // 8 if quick else large):
            times = {f"d = {d}": timed(make(n, d), 0.1)[0] for d in range(1, MAX_DIMENSION + 1)}
            yield {"Part": name, "n": f"{n:,}"} | {column: duration(time) for column, time in times.items()}


def by_precision(quick: bool) -> Iterator[dict]:
    """Filling and factorising a kernel matrix at random points in d = 2. Arb stops at 128 points."""
    for arithmetic, name in zip(LADDER, ["float64", "double-double", *["Arb"] * len(LADDER)], strict=False):
        cells = {"Arithmetic": name, "Bits": str(arithmetic.bits)}
        for n in (30, 128) if quick or name == "Arb" else (30, 128, 4096):
            x = np.random.default_rng(0).random((n, 2))
            seconds, _ = warm(lambda a=arithmetic, x=x: a.cholesky(_kernel().gram(x, a)))
            cells[f"n = {n:,}"] = duration(seconds)
        yield cells


def by_cache(quick: bool) -> Iterator[dict]:
    """A whole Python process that imports gpstudy and makes one ML estimate.

    Compiled code is kept on disk, so only the first run after installation is cold.
    """
    rough = "abs(np.sin(9 * x)).sum(axis=1) ** 0.5"
    for case, points, values in [
        ("30 scattered points, float64", "rng.random((30, 2))", rough),
        ("30 points, double-double", "rng.random((30, 1))", "np.sin(5 * x)"),
        ("1,024 scattered points", "rng.random((1024, 2))", rough),
        ("10,000 scattered points", "rng.random((10_000, 2))", rough),
        ("a lattice of 65,536 points", "np.indices((256, 256)).reshape(2, -1).T / 256", rough),
    ][: 2 if quick else None]:
        script = (
            f"import numpy as np, gpstudy; rng = np.random.default_rng(0); x = {points}; "
            f"gpstudy.estimate_smoothness(x, {values}, lengthscale=0.2, scale=1.0)"
        )
        with TemporaryDirectory() as folder:
            run = partial(command, sys.executable, "-c", script, env={"NUMBA_CACHE_DIR": folder})
            yield {"Case": case, "Cold": duration(run()[0]), "Warm": duration(run()[0])}
