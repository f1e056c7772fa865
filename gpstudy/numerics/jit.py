"""Numba compilation, with a disk cache that cannot go stale.

Compiled code lives in files named `*_loops.py`, which are imported only when first needed: loading Numba
takes longer than a small fit.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import platformdirs


def _cache_folder() -> str | None:
    """Numba notices an edit to a function's own file only, so the folder is keyed by all compiled files.

    It is keyed by the processor too: two kinds that compile at once can mix up their code in one folder.
    Where no folder can be written, there is no cache.
    """
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted(Path(__file__).parent.parent.glob("*/*_loops.py")):
        digest.update(path.read_bytes())
    processor = [llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # on some systems LLVM cannot list them
        processor.append(llvm.get_host_cpu_features().flatten())
    digest.update(repr((processor, _config.CPU_NAME, _config.CPU_FEATURES, _config.ENABLE_AVX)).encode())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gpstudy")
    folder = os.path.join(root, digest.hexdigest()[:16])
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


_config: Any = numba.config
_CACHE_FOLDER = _cache_folder()


def compiled(function: Callable[..., Any]) -> Any:
    """Strict IEEE arithmetic, which the error-free transformations need, and no hold on the GIL."""
    theirs, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_FOLDER
    try:
        return numba.njit(cache=_CACHE_FOLDER is not None, nogil=True, error_model="numpy")(function)
    finally:
        _config.CACHE_DIR = theirs


def inner(function: Callable[..., Any]) -> Any:
    """A function that only compiled code calls."""
    no_wrappers: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", forceinline=True, **no_wrappers)(function)
