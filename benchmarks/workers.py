"""How well more workers are used."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.pipeline import BIN, MILLION, seconds, write_config
from benchmarks.timing import ROOT, duration, row

CUSP = {"truth": "self_similar", "design": "dyadic", "nu0": 0.75, "max_level": 0}
ONE_EXPERIMENT = {
    "one long search: a function at a million points in d = 2": CUSP | {"d": 2, "max_n": 1_046_529},
    "300,000 ML replicates of 15 points": MILLION | {"replicates": 300_000},
}
WORKERS = 32
SLEEPER = """
import os, time

def f(x, nu0, rng):
    start = time.time()
    time.sleep({seconds} * len(x))
    with open("calls", "a") as calls:
        calls.write(f"{{start}} {{time.time()}} {{len(x)}} {{os.getpid()}}\\n")
    return abs(x[:, 0] - rng.uniform(0.4, 0.6)) ** nu0
"""


def whole_run(config: Path, out: Path, cores: int) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return seconds(BIN / "gpstudy", "run", config, "--outdir", out, "--cores", cores)


def two_against_one(quick: bool) -> Iterator[dict]:
    """`gpstudy run` with `--cores 2` against `--cores 1`, once each, from its start to the finished report.

    With one worker, the scheduler and the simulate jobs have the second core to themselves.
    """
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        whole_run(ROOT / "config" / "smoke.yaml", folder / "out", 2)  # which fills the compile cache
        name = "smoke" if quick else "config"
        cases = {f"the whole {'smoke' if quick else 'default'} study": ROOT / "config" / f"{name}.yaml"}
        for k, (case, experiment) in enumerate({} if quick else ONE_EXPERIMENT.items()):
            cases[case] = write_config(folder, **{f"case{k}": experiment})
        for case, config in cases.items():
            two, one = (whole_run(config, folder / "out", cores) for cores in (2, 1))
            yield row(case, two, one, "one worker")


def sleeping(quick: bool) -> Iterator[dict]:
    """A user's truth that sleeps, on 32 local workers, which therefore need no more cores than the machine has.

    **Busy** is the time spent inside the truth, over 32 times the span from its first call to its last. That span
    includes the first calls, which measure its cost on one worker.
    """
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for pause, max_n, replicates in ((1.0, 4095, 1), (0.01, 1023, 256)):
            pause /= 10 if quick else 1
            (folder / "sleeper.py").write_text(SLEEPER.format(seconds=pause))
            experiment = {
                "truth": {"python": "sleeper.py:f", "kind": "sobolev"},
                "nu0": 0.5,
                "d": 1,
                "max_n": max_n,
            }
            experiment |= {"replicates": replicates, "estimators": "ml", "amplitudes": 1, "max_level": 0}
            whole_run(write_config(folder, sleeper=experiment), folder / "out", WORKERS)
            start, end, points, pid = np.loadtxt(folder / "out" / "calls").T
            busy = (end - start).sum() / (WORKERS * (span := end.max() - start.min()))
            yield {
                "Case": f"{replicates} × {max_n:,} points, at {duration(pause)} a point",
                "Evaluations": f"{points.sum():,.0f}",
                "Calls": f"{len(points):,}",
                "Workers used": str(len(set(pid))),
                "Span": duration(span),
                "Busy": f"{busy:.1%}",
            }
