"""A researcher's own questions: sample paths, sweeps and claims, from Python and from the command line."""

import contextlib
import io
import json
import resource
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy

import gpstudy
from benchmarks.timing import command, row, timed, warm
from gpstudy.study.config import parse_study
from gpstudy.study.planning import make_plan

PATHS = {"truth": "sample_path", "nu0": 0.75, "d": 1, "max_n": 255, "replicates": 20, "estimators": "ml"}


def sweep(count: int) -> dict:
    lengthscales = np.linspace(0.1, 1, count).tolist()
    return {"seed": 1, "experiments": {"sweep": PATHS | {"kernel": {"lengthscale": lengthscales}}}}


def scipy_paths(x: np.ndarray, nu: float, replicates: int) -> np.ndarray:
    t = np.sqrt(2 * nu) * scipy.spatial.distance.pdist(x) / 0.2
    matrix = scipy.spatial.distance.squareform(
        2 ** (1 - nu) / scipy.special.gamma(nu) * t**nu * scipy.special.kv(nu, t)
    )
    z = np.random.default_rng(1).standard_normal((len(x), replicates))
    return np.linalg.cholesky(matrix + np.eye(len(x))) @ z


def with_children(function: Callable[[], object]) -> float:
    """CPU time, with that of all the processes that it starts and waits for."""

    def spent() -> float:
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    start = spent()
    with contextlib.redirect_stdout(io.StringIO()):
        function()
    return spent() - start


def whole_runs(folder: Path) -> Iterator[dict]:
    config, file, outdir = sweep(2), folder / "study.yaml", folder / "results"
    yield row("`gpstudy.run`, a sweep of two", with_children(lambda: gpstudy.run(config, outdir, cores=1)))
    config["claims"] = {"mine": {"experiment": "sweep", "quantity": "nu", "predicted": "nu0"}}
    yield row("the same with a new claim", with_children(lambda: gpstudy.run(config, outdir, cores=1)))
    file.write_text(json.dumps(config))
    shell = with_children(
        lambda: command(sys.executable, "-m", "gpstudy", "run", file, "--outdir", outdir, "--cores", 1)
    )
    yield row(
        "the same with nothing new",
        with_children(lambda: gpstudy.run(config, outdir, 1)),
        shell,
        "the command",
    )
    yield row("`gpstudy.load`", timed(lambda: gpstudy.load(outdir))[0])


def own_questions(quick: bool) -> Iterator[dict]:
    """Sample paths with ν = 0.75 and λ = 0.2, and sweeps over λ. Whole runs are in CPU time here too."""
    kernel, x = gpstudy.Matern(0.75, 0.2), np.random.default_rng(0).random((1000, 2))
    ours = warm(lambda: gpstudy.sample_path(x, kernel, 1, 100))[0]
    peer = timed(lambda: scipy_paths(x, 0.75, 100))[0]
    yield row("100 paths at 1,000 points, d = 2", ours, peer, "SciPy's Bessel function and Cholesky")
    for n in (2**17 - 1, 2**20 - 1)[: 1 if quick else 2]:
        line = np.arange(1, n + 1) / (n + 1)
        yield row(
            f"a path on a line of {n:,} points", timed(lambda x=line: gpstudy.sample_path(x, kernel, 1))[0]
        )
    with TemporaryDirectory() as folder:
        few, many = (warm(lambda k=k: make_plan(parse_study(sweep(k)), Path(folder)))[0] for k in (100, 1000))
        yield row("planning a sweep of 1,000", many, few, "a sweep of 100")
        if not quick:
            yield from whole_runs(Path(folder))
