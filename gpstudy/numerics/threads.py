"""One BLAS thread for small matrices."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 1500  # rows


@cache
def _libraries() -> Any:
    import_module("scipy.linalg")  # only libraries that are loaded can be found
    return ThreadpoolController()


def threads_for(rows: int) -> AbstractContextManager[Any]:
    """NumPy's and SciPy's thread pools spin against each other, which costs small matrices far more than it gains."""
    return nullcontext() if rows >= _WORTH_THREADS else _libraries().limit(limits=1, user_api="blas")
