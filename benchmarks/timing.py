"""Clocks, and the row that a comparison fills."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


def timed(function: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """The least CPU time of up to five calls, repeated until `budget` seconds are spent, and the result."""
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) < budget):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def warm(function: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """The same, after a first call that loads or compiles whatever it needs."""
    function()
    return timed(function, budget)


def command(*words: object, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> tuple[float, str]:
    """The wall time of a whole process, and what it printed."""
    start, variables = time.perf_counter(), os.environ | dict(env or {})
    done = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, cwd=cwd, env=variables)
    return time.perf_counter() - start, done.stdout.decode()


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def row(case: str, ours: float, peer: float | None = None, peer_name: str = "", note: str = "") -> dict:
    """`ratio` is the peer's time over ours, so more is better."""
    ratio = peer and peer / ours
    return dict(case=case, ours=ours, peer=peer, peer_name=peer_name, ratio=ratio, note=note)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.{3 if seconds < 999 else 4}g} s"
