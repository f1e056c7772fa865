"""Cholesky factorisation and triangular solve on object arrays of Arb numbers.

Both halve the matrix until nearly all work is Arb's matrix product. Error radii are dropped as they arise:
they are far too pessimistic here, and Arb lowers its working precision to match them.
"""

from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

Balls = NDArray[np.object_]

midpoints: Any = np.frompyfunc(arb.mid, 1, 1)
_SMALL = 16


def _matrix(a: Balls) -> Any:
    return arb_mat(a.shape[0], a.shape[1], a.ravel().tolist())


def _array(matrix: Any) -> Balls:
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.mid().entries(), object, shape[0] * shape[1]).reshape(shape)


def product(a: Balls, b: Balls) -> Balls:
    return _array(_matrix(a) * _matrix(b))


def solve(lower: Balls, b: Balls) -> Balls:
    """lower⁻¹ b."""
    n = len(lower)
    if n <= _SMALL:
        # Reversed, the matrix is upper triangular, and so Arb's elimination swaps no rows and only substitutes.
        upper = _matrix(np.tril(lower)[::-1, ::-1])
        return _array(upper.solve(_matrix(b[::-1]), algorithm="approx"))[::-1]
    half = n // 2
    top = solve(lower[:half, :half], b[:half])
    rest = _array(_matrix(b[half:]) - _matrix(lower[half:, :half]) * _matrix(top))
    return np.concatenate([top, solve(lower[half:, half:], rest)])


def cholesky(a: Balls) -> int:
    """Overwrite a lower triangle with its factor. Returns the number of rows before a pivot fails."""
    n = len(a)
    if n == 1:
        if not a[0, 0].mid() > 0:
            return 0
        a[0, 0] = a[0, 0].mid().sqrt().mid()
        return 1
    half = n // 2
    done = cholesky(a[:half, :half])
    if done < half:
        return done
    below = solve(a[:half, :half], a[half:, :half].T)
    a[half:, :half] = below.T
    columns = _matrix(below)
    a[half:, half:] = _array(_matrix(a[half:, half:]) - columns.transpose() * columns)
    return half + cholesky(a[half:, half:])
