"""The pipeline's own costs: start-up, a no-op, a million replicates, an archive, and very wide studies."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import ROOT, row

BIN = Path(sys.executable).parent
MILLION = {
    "truth": "sample_path",
    "design": "dyadic",
    "nu0": 0.75,
    "d": 1,
    "max_n": 15,
    "replicates": 1_000_000,
    "estimators": ["ml"],
    "bounds": [0.3, 2.0],
}


def seconds(*words: object, cwd: Path = ROOT) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, words)), check=True, capture_output=True, cwd=cwd)
    return time.perf_counter() - start


def best_of(first: Callable[[], float], second: Callable[[], float], repeats: int = 5) -> tuple[float, float]:
    """In turns, so that both meet the same load."""
    pairs = [(first(), second()) for _ in range(repeats)]
    return min(a for a, _ in pairs), min(b for _, b in pairs)


def write_config(folder: Path, **experiments: dict) -> Path:
    path = folder / f"{'-'.join(experiments)}.yaml"
    path.write_text(json.dumps({"seed": 1, "experiments": experiments}))
    return path


def start_up(folder: Path) -> list[dict]:
    smoke = ROOT / "config" / "smoke.yaml"
    ours = (BIN / "gpstudy", "run", smoke, "--outdir", folder / "results")
    theirs = (BIN / "snakemake", "-c", 2, "-s", ROOT / "Snakefile", "--configfile", smoke)
    rows = [row("the smoke study", seconds(*ours))]
    seconds(*theirs, cwd=folder)
    for name, words in (("gpstudy run", ours), ("snakemake", theirs)):
        times = best_of(
            lambda w=words: seconds(*w, cwd=folder), lambda: seconds(BIN / "snakemake", "--version")
        )
        rows.append(row(f"no-op of the smoke study, {name}", *times, "snakemake --version"))
    times = best_of(
        lambda: seconds(BIN / "gpstudy", "--help"), lambda: seconds(sys.executable, "-c", "import numpy")
    )
    return [*rows, row("gpstudy --help", *times, "import numpy")]


def watch(*words: object) -> dict[str, tuple[float, int]]:
    """For the service and each stage: its life in seconds, and its peak memory."""
    seen: dict[str, tuple[float, float, int]] = {}
    with psutil.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for child in process.children(recursive=True):
                try:
                    line, memory = child.cmdline(), child.memory_info().rss
                except psutil.NoSuchProcess:
                    continue
                if line[1:3] == ["-P", "-m"]:
                    name, now = line[3:5][-1].rpartition(".")[2], time.perf_counter()
                    first, _, peak = seen.get(name, (now, now, 0))
                    seen[name] = (first, now, max(peak, memory))
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return {name: (last - first, peak) for name, (first, last, peak) in seen.items()}


def million(folder: Path) -> list[dict]:
    out, archive = folder / "million", folder / "million.zip"
    run = (BIN / "gpstudy", "run", write_config(folder, million=MILLION), "--outdir", out)
    rows = [row("a million replicates: --dry-run", seconds(*run, "--dry-run"))]
    lives = watch(*run)
    files = sum(path.is_file() for path in out.rglob("*"))
    for name, label in (
        ("simulate", "simulation"),
        ("assemble", "assembly"),
        ("check", "check"),
        ("report", "report"),
    ):
        note = f"peak {lives[name][1] / 1e6:.0f} MB" + (" in the simulate job" if name == "simulate" else "")
        rows.append(row(f"a million replicates: {label}", lives[name][0], note=note))
    rows.append(row("a million replicates: no-op", seconds(*run), note=f"{files:,} files"))
    packing = seconds(BIN / "gpstudy", "archive", out, archive)
    rows.append(row("a million replicates: archive", packing, note=f"{archive.stat().st_size / 1e6:.0f} MB"))
    return [*rows, row("a million replicates: verify", seconds(BIN / "gpstudy", "verify", archive))]


def many(folder: Path) -> list[dict]:
    """Ten times the size against one time: linear growth gives a ratio of at least 1/10."""

    def timed(experiments: dict, *options: str) -> float:
        config = folder / f"wide-{len(experiments)}.yaml"
        config.write_text(json.dumps({"seed": 1, "experiments": experiments}))
        return seconds(BIN / "gpstudy", "run", config, "--outdir", config.with_suffix(""), *options)

    small = MILLION | {"replicates": 4}
    nu0 = [
        timed({"wide": small | {"nu0": [0.5 + k / n for k in range(n)]}}, "--dry-run") for n in (10_000, 1000)
    ]
    runs = [timed({f"e{k}": small | {"nu0": 0.5 + k / n} for k in range(n)}) for n in (500, 50)]
    return [
        row("10,000 values of ν₀: --dry-run", *nu0, "1,000 values"),
        row("500 experiments: the whole run", *runs, "50 experiments"),
    ]


def run(quick: bool) -> list[dict]:
    with TemporaryDirectory() as folder:
        return [
            line
            for part in ([start_up] if quick else [start_up, million, many])
            for line in part(Path(folder))
        ]
