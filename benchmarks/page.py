"""docs/benchmarks.md."""

import inspect
import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path

import psutil

from benchmarks.timing import ROOT, duration

PAGE = ROOT / "docs" / "benchmarks.md"
_PACKAGES = "numpy", "scipy", "numba", "python-flint", "scikit-learn", "gpmp", "gpboost"
_METHOD = """\
## Method

`make benchmarks` measures every section below and rewrites it. `ARGS="exact fits"` runs some sections
alone, and `ARGS=--help` lists them, with some that this page does not show.

Each comparison runs side by side in one process on one thread. A time is CPU time with a warm compile
cache, and the least of up to five runs where a run is short; whole processes are timed by the wall clock.
**Ratio** is the peer's time over ours, so below 1 we lose. `benchmarks/peers.py` shows how each peer is
called.
"""


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {package.name.lower(): package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _PACKAGES if name in installed)
    return (
        f"Measured on {model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()},\n"
        f"Python {platform.python_version()}, {versions}.\n"
    )


def _comparison(row: dict) -> dict[str, str]:
    ratio = row["ratio"]
    return {
        "Case": row["case"],
        "gpstudy": duration(row["ours"]),
        "Peer": row["peer_name"],
        "Peer's time": duration(row["peer"]) if row["peer"] else "",
        "Ratio": f"{ratio:,.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}" if ratio else "",
        "Accuracy and notes": row["note"],
    }


def section(heading: str, text: str, rows: Sequence[dict]) -> str:
    """Rows are comparisons from `timing.row`, or else text by column heading."""
    cells = [_comparison(row) if "ours" in row else row for row in rows]
    columns = list(dict.fromkeys(column for row in cells for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in cells)]
    table = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    return f"## {heading}\n\n{inspect.cleandoc(text)}\n\n{table}\n"


def update(new: str, headings: Sequence[str]) -> None:
    """Replace one section. The others stay, and so do the conclusions above them."""
    conclusions, *old = re.split(r"\n(?=## )", PAGE.read_text("utf-8") if PAGE.exists() else "# Benchmarks\n")
    texts = {text.partition("\n")[0].removeprefix("## "): text for text in (*old, new)}
    parts = [conclusions, _METHOD, _machine(), *(texts[heading] for heading in headings if heading in texts)]
    PAGE.write_text("\n".join(parts), "utf-8")
