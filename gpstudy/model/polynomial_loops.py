"""The float64 polynomial of a Matérn table. NumPy and Numba both run it, and get the same bits."""

from typing import Any


def polynomial(c: Any, row: Any, t: Any) -> Any:
    """Degree ten, in even and odd halves that run side by side."""
    u = t * t
    even = (((c[row, 10] * u + c[row, 8]) * u + c[row, 6]) * u + c[row, 4]) * u + c[row, 2]
    odd = (((c[row, 9] * u + c[row, 7]) * u + c[row, 5]) * u + c[row, 3]) * u + c[row, 1]
    return c[row, 0] + (even * t + odd) * t
