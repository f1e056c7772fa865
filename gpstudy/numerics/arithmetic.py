"""The precision ladder: float64, double-double, then Arb with ever more bits.

An array in any of them takes NumPy's notation. Work on Arb arrays inside `with arithmetic.working():`.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from gpstudy.numerics.double_double import DoubleDouble, sweep

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Numbers = Any  # a float64 array, a DoubleDouble, or an object array of Arb numbers

_ARB_PRECISION = threading.RLock()  # python-flint has one precision for the whole process


def rounded(a: Numbers) -> Floats:
    """The nearest float64 values."""
    return a.hi if isinstance(a, DoubleDouble) else np.asarray(a, dtype=float)


def parts(a: Numbers) -> tuple[Floats, Floats]:
    """High and low parts for compiled loops, to which an empty low part means float64."""
    return (a.hi, a.lo) if isinstance(a, DoubleDouble) else (a, a[:0])


@dataclass(frozen=True)
class Arithmetic:
    """float64, and the interface of the higher precisions."""

    bits: int
    largest: int  # the largest matrix that is worth factorising

    @property
    def eps(self) -> float:
        """The error of a kernel matrix and its factorisation, relative to the diagonal."""
        return 2.0 ** (1 - self.bits)

    def working(self) -> AbstractContextManager[None]:
        return nullcontext()

    def array(self, a: Any) -> Numbers:
        """Convert from any arithmetic."""
        return rounded(a)

    def zeros(self, *shape: int) -> Numbers:
        return self.array(np.zeros(shape))

    def product(self, a: Numbers, b: Numbers) -> Numbers:
        return a @ b

    def cholesky(self, a: Numbers) -> int:
        """Overwrite the lower triangle of a C-ordered matrix with its factor; the rest is left undefined.

        Returns the number of rows completed before a pivot failed.
        """
        _, failed = scipy.linalg.lapack.dpotrf(a.T, lower=False, clean=False, overwrite_a=True)
        return int(failed - 1) if failed else len(a)

    def solve(self, lower: Numbers, b: Numbers) -> Numbers:
        """lower⁻¹ b for a matrix b."""
        return scipy.linalg.blas.dtrsm(1.0, lower.T, b.T, side=1).T

    def solve_transposed(self, lower: Numbers, b: Numbers) -> Numbers:
        """lower⁻ᵀ b."""
        return scipy.linalg.blas.dtrsm(1.0, lower.T, b.T, side=1, trans_a=True).T

    def inverse_rows(self, lower: Numbers, which: Ints) -> Numbers:
        """Some rows of lower⁻¹, as columns."""
        units = np.zeros((len(lower), len(which)))
        units[which, np.arange(len(which))] = 1
        return self.solve_transposed(lower, self.array(units))

    def inverse(self, lower: Numbers) -> Floats:
        """lower⁻¹, rounded."""
        inverse = scipy.linalg.lapack.dtrtri(lower.T)[0].T
        for i in range(0, len(inverse), 256):
            inverse[i : i + 256] = np.tril(inverse[i : i + 256], i)
        return inverse


class _Extended(Arithmetic):
    def solve_transposed(self, lower: Numbers, b: Numbers) -> Numbers:
        return self.solve(lower[::-1, ::-1].T, b[::-1])[::-1]

    def inverse(self, lower: Numbers) -> Floats:
        n = len(lower)
        inverse, width = np.zeros((n, n)), min(max(n // 4, 16), 256)
        for i in range(0, n, width):  # above the diagonal these columns are zero
            columns = self.array(np.eye(n - i, min(width, n - i)))
            inverse[i:, i : i + width] = rounded(self.solve(lower[i:, i:], columns))
        return inverse


class _DoubleDouble(_Extended):
    def array(self, a: Any) -> Numbers:
        if isinstance(a, DoubleDouble):
            return a
        hi = rounded(a)
        return DoubleDouble(hi, rounded(a - hi) if np.asarray(a).dtype == object else None)

    def cholesky(self, a: Numbers) -> int:
        from gpstudy.numerics.matrix_loops import cholesky

        return int(cholesky(a.hi, a.lo))

    def solve(self, lower: Numbers, b: Numbers) -> Numbers:
        return sweep(lower, b, solve=True)


class Arb(_Extended):
    @contextmanager
    def working(self) -> Iterator[None]:
        from flint import ctx

        with _ARB_PRECISION, ctx.workprec(self.bits + 8):
            yield

    def array(self, a: Any) -> Numbers:
        from flint import arb

        if isinstance(a, DoubleDouble):
            with self.working():
                return self.array(a.hi) + a.lo
        return np.asarray(np.frompyfunc(arb, 1, 1)(np.asarray(a)), dtype=object)

    def product(self, a: Numbers, b: Numbers) -> Numbers:
        from gpstudy.numerics.arb_matrices import product

        with self.working():
            return product(a, b)

    def cholesky(self, a: Numbers) -> int:
        from gpstudy.numerics.arb_matrices import cholesky, midpoints

        with self.working():
            a[...] = midpoints(a)
            return cholesky(a)

    def solve(self, lower: Numbers, b: Numbers) -> Numbers:
        from gpstudy.numerics.arb_matrices import midpoints, solve

        with self.working():
            return solve(lower, midpoints(b))


FLOAT64 = Arithmetic(53, 20_000)
DOUBLE_DOUBLE = _DoubleDouble(102, 10_000)
# The ladder ends where inverse variances would overflow the float64 in which results are returned.
LADDER = (FLOAT64, DOUBLE_DOUBLE, Arb(184, 1024), Arb(312, 1024), Arb(568, 512), Arb(952, 512))
