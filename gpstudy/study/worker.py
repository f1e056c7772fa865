"""What runs on a worker."""

from __future__ import annotations

import io
import os
import pickle
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import PACKAGE, worker_fingerprint

if TYPE_CHECKING:
    from gpstudy.measures.base import Experiment, Pool, Task

# More threads would change the rounding, and the cores are already shared out among the workers.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
ENVIRONMENT = ONE_THREAD | {
    # Dask's own setting makes glibc hand every temporary array back to the system, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    # Dask's own seed, which it cannot give to a fork. A user's code may depend on the order of a set.
    "PYTHONHASHSEED": "6640",
}
_STARTED_WITH_ONE_THREAD = ONE_THREAD.items() <= os.environ.items()
_CODE = worker_fingerprint()
_one_at_a_time = threading.Lock()  # Arb's precision belongs to the process, as does the memory limit


def _use_one_thread() -> None:
    """For workers that someone else started."""
    import numba
    import scipy.linalg  # noqa: F401  # the limit reaches only the libraries that are loaded
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    numba.set_num_threads(1)


def call(code: str, payload: bytes) -> tuple[Any, float]:
    """The result of a pickled (function, arguments), and its time. The scheduler never opens the payload."""
    if code != _CODE:
        raise StudyError(
            f"a worker runs other gpstudy code (from {PACKAGE}) than this run. "
            "Install the same version everywhere, restart the workers, and repeat the run"
        )
    with _one_at_a_time:
        if not _STARTED_WITH_ONE_THREAD:
            _use_one_thread()
        function, arguments = pickle.loads(payload)
        start = time.perf_counter()
        try:
            return function(*arguments), time.perf_counter() - start
        except SystemExit as error:  # Dask would stop the worker, and blame no task
            raise RuntimeError(f"the task called exit({error.code!r})") from error


def compute_shards(
    experiment: Experiment, task: Task, cells: Sequence[tuple[float, range]], pool: Pool | None = None
) -> list[bytes]:
    """One .npz for each (ν₀, replicates): the variables in their declared order of dimensions, less d."""
    import numpy as np

    computed = experiment.compute_divided(task, pool) if pool else experiment.compute(task)
    variables, contents = experiment.as_declared(task, computed), []
    for nu0, replicates in cells:
        k, first = task.nu0.index(nu0), task.replicates.index(replicates.start)
        part = {"nu0": slice(k, k + 1), "replicate": slice(first, first + len(replicates))}
        arrays: dict[str, Any] = {
            name: np.array(values[tuple(part.get(dim, slice(None)) for dim in dims)], order="C")
            for name, (dims, values) in variables.items()
        }
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        contents.append(buffer.getvalue())
    return contents
