"""A tiny study, and ways to run it and to disturb it."""

import copy
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import xarray as xr
import yaml
from zarr.storage import LocalStore

ROOT = Path(__file__).parents[2]
PATIENCE = 300  # seconds; reached only if something hangs

# In d = 2 it obeys the files in the folder $CONTROL, so that a fault needs no change to the config.
TRUTH = """
import os, subprocess, time
from pathlib import Path
import numpy as np

def wave(x, nu0, rng):
    if x.shape[1] == 2 and "CONTROL" in os.environ:
        control = Path(os.environ["CONTROL"])
        (control / f"pid-{os.getpid()}").touch()
        if (control / "raise").exists():
            raise ArithmeticError("no wave today")
        if (control / "crash").exists():
            os.kill(os.getpid(), 9)
        if (control / "leak").exists():
            leaked = np.ones(150_000_000)
            time.sleep(60)
        if (control / "child").exists():
            child = subprocess.Popen(["sleep", "300"], start_new_session=(control / "child").read_text() == "apart")
            (control / f"child-{child.pid}").touch()
        while (control / "hold").exists():
            time.sleep(0.05)
    return np.abs(x - 0.4).sum(axis=1) ** (nu0 + 0.5)
"""
PATHS = {
    "truth": "sample_path",
    "design": "dyadic",
    "nu0": [0.75, 1.25],
    "d": [1],
    "max_n": 31,
    "replicates": 6,
    "estimators": ["ml", "cv"],
    "bounds": [0.3, 2.5],
}
MINE = PATHS | {
    "truth": {"python": "truths.py:wave", "kind": "sobolev"},
    "max_level": 0,
    "nu0": [0.5],
    "d": [1, 2],
    "max_n": {1: 31, 2: 49},
    "replicates": 1,
    "estimators": ["ml"],
}
STUDY = {
    "seed": 7,
    "experiments": {"paths": PATHS, "mine": MINE},
    "archive": {"title": "Waves <&> paths", "creators": ["The gpstudy project"], "licence": "CC0-1.0"},
}
SHARDS = 4  # two ν₀ of paths, and two d of mine


def write_study(folder: Path, study: dict = STUDY, truth: str = TRUTH) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "truths.py").write_text(truth)
    (folder / "study.yaml").write_text(yaml.safe_dump(copy.deepcopy(study), sort_keys=False))
    return folder / "study.yaml"


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "gpstudy", *map(str, arguments)]


def gpstudy(*arguments: object, fails: bool = False, **options) -> str:
    """What the command printed, once its exit status is as expected."""
    return finish(start(command(*arguments), **options), fails=fails)


def start(arguments: list[str], env: dict | None = None, **options) -> subprocess.Popen:
    return subprocess.Popen(
        arguments,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        **options,
    )


def finish(process: subprocess.Popen, fails: bool = False) -> str:
    try:
        output, _ = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert (process.returncode != 0) == fails, output
    return output


def wait_for(condition: Callable[[], object]):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def held_workers(control: Path) -> set[int]:
    return {int(path.name[4:]) for path in control.glob("pid-*")}


def shard_files(outdir: Path) -> list[Path]:
    return sorted(outdir.glob("shards/*/*.npz"))


def counts(outdir: Path) -> tuple[int, int]:
    record = json.loads((outdir / "run.json").read_text())
    return record["shards_computed"], record["shards_reused"]


def cube_bytes(outdir: Path) -> dict[Path, bytes]:
    cube = outdir / "cube.zarr"
    files = {path.relative_to(cube): path.read_bytes() for path in cube.rglob("*") if path.is_file()}
    assert files
    return files


def group(outdir: Path, name: str) -> xr.Dataset:
    return xr.open_zarr(LocalStore(outdir / "cube.zarr"), group=name, consolidated=False).load()


def flip(path: Path, position: int = -20) -> None:
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def require_namespaces() -> None:
    if sys.platform != "linux" or subprocess.run(["unshare", "--mount", "--net", "true"]).returncode:
        pytest.skip("needs the right to make Linux namespaces")
