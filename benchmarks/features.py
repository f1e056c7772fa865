"""Each kind of experiment, small and large, by itself and as a whole run."""

import contextlib
import io
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gpstudy
from benchmarks.timing import command, duration, timed
from gpstudy.measures.base import Task
from gpstudy.study.config import parse_study

PATH = {"truth": "sample_path", "nu0": 0.75, "d": 2, "estimators": "ml"}
JOINT = PATH | {"measure": "joint"}
NOISY = JOINT | {
    "truth": {"name": "sample_path", "noise": 0.1},
    "free": ["nu", "scale", "lengthscale", "noise"],
}
INTEGRAL = {"measure": "quadrature", "truth": "bump", "nu": 1, "d": 2}
# By name: the settings, and the small and the large `max_n`.
FEATURES = {
    "joint, on the cube": (JOINT, 3969, 65_025),
    "joint by CV": (JOINT | {"estimators": "cv"}, 3969, 65_025),
    "joint with noise": (NOISY, 3969, 65_025),
    "joint with noise, on the torus": (NOISY | {"domain": "torus"}, 65_536, 1_048_576),
    "joint with a Wendland kernel": (JOINT | {"family": "wendland"}, 3969, 65_025),
    "joint, on the sphere": (JOINT | {"domain": "sphere"}, 1538, 24_578),
    "ν̂ on the ball": (PATH | {"domain": "ball"}, 3205, 51_429),
    "ν̂ on the sphere": (PATH | {"domain": "sphere"}, 1538, 24_578),
    "ν̂ with a Wendland kernel": (PATH | {"family": "wendland"}, 65_025, 1_046_529),
    "the same, on Halton points": (PATH | {"family": "wendland", "design": "halton"}, 1024, 16_384),
    "kernel flow, on the torus": (
        PATH | {"domain": "torus", "nu0": 3, "estimators": "kernel_flow"},
        65_536,
        1_048_576,
    ),
    "quadrature": (INTEGRAL, 225, 3969),
    "quadrature with a Wendland kernel": (INTEGRAL | {"family": "wendland"}, 225, 3969),
}


def _config(settings: dict, max_n: int) -> dict:
    return {"seed": 3, "experiments": {"it": settings | {"max_n": max_n}}}


def computing(settings: dict, max_n: int) -> float:
    experiment = parse_study(_config(settings, max_n)).experiments["it"]
    return timed(lambda: experiment.compute(Task(3, 2, experiment.nu0, range(1))), 0)[0]


def _whole_runs(config: dict) -> tuple[float, float]:
    with TemporaryDirectory() as temporary, contextlib.redirect_stdout(io.StringIO()):
        folder, start = Path(temporary), time.perf_counter()
        gpstudy.run(config, folder / "python")
        from_python = time.perf_counter() - start
        (folder / "study.yaml").write_text(json.dumps(config))
        return from_python, command(sys.executable, "-m", "gpstudy", "run", "study.yaml", cwd=folder)[0]


def small_and_large(quick: bool) -> Iterator[dict]:
    """One replicate in d = 2, at every size up to n and up to 16 n. The last columns are whole runs of the larger."""
    for name, (settings, small, large) in list(FEATURES.items())[: 1 if quick else None]:
        computing(settings, 255)  # which loads the compiled code
        first, second = (computing(settings, n) for n in (small, large))
        from_python, from_shell = _whole_runs(_config(settings, large))
        yield {
            "Experiment": name,
            "n": f"{small:,}",
            "To n": duration(first),
            "To 16 n": duration(second),
            "`gpstudy.run`": duration(from_python),
            "`gpstudy run`": duration(from_shell),
        }
