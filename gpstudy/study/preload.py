"""Importing this loads what every worker needs."""

from contextlib import suppress
from importlib import import_module

from gpstudy.study.forking import lasting_objects

with lasting_objects():
    for _name in ("distributed", "scipy.linalg", "gpstudy.measures", "gpstudy.study.worker"):
        import_module(_name)
    from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE

    with suppress(OSError, RuntimeError):  # an unwritable compile cache is for a task to report
        DOUBLE_DOUBLE.zeros(1) + 1.0  # most of Numba loads only with the first compiled call
