"""Hashes of the package's own source, so that results follow the code that made them."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gpstudy.study.integrity import digest, files_under, sha256

PACKAGE = Path(__file__).resolve().parent.parent
NUMERICAL = ("status.py", "numerics", "model", "engines", "estimators", "measures")
LIBRARIES = (
    "gpstudy",
    "numpy",
    "scipy",
    "numba",
    "python-flint",
    "xarray",
    "zarr",
    "distributed",
    "snakemake",
)


@cache
def _sources(part: str) -> dict[Path, str]:
    return {
        path: sha256(path)
        for path in files_under(PACKAGE / part)
        if "__pycache__" not in path.parts and not path.name.startswith(".") and not path.name.endswith("~")
    }


def fingerprint(*parts: str, without: Iterable[Path] = ()) -> str:
    """Of the named files and folders of the package, as this process first saw them."""
    sources = {path: checksum for part in parts for path, checksum in _sources(part).items()}
    return digest({path.relative_to(PACKAGE).as_posix(): sources[path] for path in sources.keys() - without})


def worker_fingerprint() -> str:
    """Of everything that a worker runs."""
    return fingerprint(*NUMERICAL, "study/worker.py")


def _defining_file(measure: type) -> Path:
    return Path(str(sys.modules[measure.__module__].__file__)).resolve()


@cache
def measure_fingerprint(measure: type) -> str:
    """Of the numerical code, less the files of other measures, unless this measure's code imports them."""
    from gpstudy.measures import MEASURES

    others = {_defining_file(other) for other in MEASURES.values()} - {_defining_file(measure)}
    while True:
        kept = _sources("measures").keys() - others - {PACKAGE / "measures" / "__init__.py"}
        text = "\n".join(path.read_text(encoding="utf-8") for path in kept)
        imports = " ".join(
            re.findall(r"^\s*(?:from|import) (?:gpstudy\.measures|\.)(?:[^(\n]*\([^)]*|.*)", text, re.M)
        )
        imported = {path for path in others if re.search(rf"\b{path.stem}\b", imports)}
        if not imported:
            return fingerprint(*NUMERICAL, without=others)
        others -= imported


def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}
