"""Whole runs of one experiment, with `--cores 2` against `--cores 1`.

The time is the life of the process that owns the cluster, so it includes about 1.2 s of start-up. With one
worker, the scheduler has the second core to itself. Functions are self-similar with ν₀ = 0.75, and the
estimators are ML and CV. A case with a target is the median of three runs, taken in turns; the others run once.
"""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.pipeline import BIN, MILLION, write_config
from benchmarks.timing import row
from gpstudy.study import processes

CUSP = {"truth": "self_similar", "design": "dyadic", "nu0": 0.75}
HELD_TO_TARGET = {
    "one function, d = 2, a million points": CUSP | {"d": 2, "max_n": 1_046_529},
    "one function, d = 3, two million points": CUSP | {"d": 3, "max_n": 2_048_383},
    "300,000 ML replicates of 15 points": MILLION | {"replicates": 300_000},
}
SINGLE, PATHS = CUSP | {"amplitudes": 1}, {"truth": "sample_path", "nu0": [0.5, 1.25], "replicates": 200}
OTHERS = {
    "one function, d = 1, a million points": CUSP | {"d": 1, "max_n": 1_048_575},
    "one amplitude, d = 2, 16.8 million points": SINGLE | {"d": 2, "max_n": 16_769_025},
    "one amplitude, d = 2, 32,768 Halton points": SINGLE | {"design": "halton", "d": 2, "max_n": 32_768},
    "one amplitude, d = 1, 4,095 Kronecker points": SINGLE | {"design": "kronecker", "d": 1, "max_n": 4095},
    "400 paths, d = 2, 65,025 points": PATHS | {"d": 2, "max_n": 65_025},
}


def simulation(config: Path, out: Path, cores: int) -> tuple[float, float]:
    """The life of the process that owns the cluster, and of the whole run.

    It watches one process only, since a search of all of them takes time from a second worker.
    """
    shutil.rmtree(out, ignore_errors=True)
    words = [BIN / "gpstudy", "run", config, "--outdir", out, "--cores", str(cores)]
    start, service = time.perf_counter(), None
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not service and process.poll() is None:
            time.sleep(0.01)
            with suppress(psutil.NoSuchProcess):
                service = next(
                    (c for c in process.children() if "gpstudy.study.cluster.service" in c.cmdline()), None
                )
        born = time.perf_counter()
        while service and processes.alive(service.pid):
            time.sleep(0.03)
        life = time.perf_counter() - born
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return life, time.perf_counter() - start


def two_against_one() -> Iterator[dict]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        simulation(write_config(folder, warm_up=CUSP | {"d": 2, "max_n": 16_129}), folder / "out", 2)
        for case, experiment in (HELD_TO_TARGET | OTHERS).items():
            config, held = write_config(folder, scaling=experiment), case in HELD_TO_TARGET
            times = np.array(
                [
                    [simulation(config, folder / "out", cores) for cores in (2, 1)]
                    for _ in range(3 if held else 1)
                ]
            )
            (two, whole_two), (one, whole_one) = np.median(times, axis=0).tolist()
            ratios = times[:, 1, 0] / times[:, 0, 0]
            note = f"single ratios from {ratios.min():.2f} to {ratios.max():.2f}; " * held
            note += f"with the check and the report, {whole_two:.0f} s against {whole_one:.0f} s"
            yield row(case, two, one, "one worker", "≥ 1.7" * held, note)
