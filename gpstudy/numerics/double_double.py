"""Arrays of about 31 decimal digits that take NumPy's notation, so that a formula is written once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, NDArray

_BINARY: tuple[Any, ...] = (np.add, np.subtract, np.multiply, np.true_divide)
_UNARY: tuple[Any, ...] = (np.sqrt, np.exp, np.log, np.cos, np.cumsum)
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)


class DoubleDouble(NDArrayOperatorsMixin):
    """The unevaluated sum hi + lo.

    Supports + − * / ** @, comparisons, indexing, and NumPy's sqrt, exp, log, cos, sin, abs, where,
    concatenate, stack and cumsum. Anything else raises TypeError, and never rounds to float64 unasked.
    """

    __slots__ = ("hi", "lo")

    def __init__(self, hi: ArrayLike, lo: ArrayLike | None = None) -> None:
        self.hi: NDArray[np.float64] = np.asarray(hi, dtype=float)
        self.lo: NDArray[np.float64] = np.zeros(self.hi.shape) if lo is None else np.asarray(lo, dtype=float)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.hi.shape

    @property
    def T(self) -> DoubleDouble:
        return self._each(np.transpose)

    def reshape(self, *shape: Any) -> DoubleDouble:
        return self._each(lambda part: part.reshape(*shape))

    def transpose(self, *axes: Any) -> DoubleDouble:
        return self._each(lambda part: part.transpose(*axes))

    def take(self, indices: Any, axis: int | None = None) -> DoubleDouble:
        return self._each(lambda part: part.take(indices, axis))

    def contiguous(self) -> DoubleDouble:
        return self._each(np.ascontiguousarray)

    def __len__(self) -> int:
        return len(self.hi)

    def __getitem__(self, key: Any) -> DoubleDouble:
        return DoubleDouble(self.hi[key], self.lo[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        value = _promote(value)
        self.hi[key], self.lo[key] = value.hi, value.lo

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("this operation would round a double-double array to float64")

    def _each(self, function: Callable[[Any], Any]) -> DoubleDouble:
        return DoubleDouble(function(self.hi), function(self.lo))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or kwargs.keys() - {"out"}:
            return NotImplemented
        a, *rest = map(_promote, inputs)
        if ufunc in _BINARY:
            return _binary(ufunc, a, *rest)
        if ufunc in _UNARY:
            return _unary(ufunc, a)
        if ufunc in _COMPARISONS:
            return np.where(a.hi == rest[0].hi, ufunc(a.lo, rest[0].lo), ufunc(a.hi, rest[0].hi))
        if ufunc is np.negative:
            return a._each(np.negative)
        if ufunc is np.absolute:
            return a._each(lambda part: part * np.sign(a.hi))
        if ufunc is np.sin:
            return _unary(np.cos, a - DoubleDouble(1.5707963267948966, 6.123233995736766e-17))
        if ufunc is np.power:
            return _power(a, inputs[1])
        if ufunc is np.matmul:
            return sweep(a, rest[0], solve=False)
        return NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.where:
            a, b = map(_promote, args[1:])
            return DoubleDouble(np.where(args[0], a.hi, b.hi), np.where(args[0], a.lo, b.lo))
        if function in (np.concatenate, np.stack):
            parts = [_promote(part) for part in args[0]]
            hi, lo = [part.hi for part in parts], [part.lo for part in parts]
            return DoubleDouble(function(hi, *args[1:], **kwargs), function(lo, *args[1:], **kwargs))
        if function is np.cumsum and self.hi.ndim == 1:
            return _unary(np.cumsum, self)
        return NotImplemented


def _promote(value: Any) -> DoubleDouble:
    return value if isinstance(value, DoubleDouble) else DoubleDouble(value)


def _flat(a: DoubleDouble, shape: tuple[int, ...]) -> list[NDArray[np.float64]]:
    if a.shape == shape or a.hi.size == 1:
        return [np.require(part.ravel(), requirements="W") for part in (a.hi, a.lo)]
    return [np.broadcast_to(part, shape).flatten() for part in (a.hi, a.lo)]


def _binary(ufunc: Any, a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    from gpstudy.numerics.scalar_loops import binary

    shape = np.broadcast_shapes(a.shape, b.shape)
    hi, lo = np.empty(shape), np.empty(shape)
    binary(_BINARY.index(ufunc), *_flat(a, shape), *_flat(b, shape), hi.reshape(-1), lo.reshape(-1))
    return DoubleDouble(hi, lo)


def _unary(function: Any, a: DoubleDouble) -> DoubleDouble:
    from gpstudy.numerics.scalar_loops import unary

    hi, lo = np.empty(a.shape), np.empty(a.shape)
    unary(_UNARY.index(function), *_flat(a, a.shape), hi.reshape(-1), lo.reshape(-1))
    return DoubleDouble(hi, lo)


def _power(base: DoubleDouble, exponent: Any) -> Any:
    if isinstance(exponent, int | float) and float(exponent).is_integer():
        k = int(exponent)
        if k <= 0:
            return 1.0 / _power(base, -k) if k else DoubleDouble(np.ones(base.shape))
        if k == 1:
            return base
        root = _power(base, k // 2)
        return root * root * base if k % 2 else root * root
    zero = base.hi == 0
    return np.where(zero, 0.0, np.exp(np.log(np.where(zero, 1.0, base)) * exponent))


def sweep(a: DoubleDouble, b: DoubleDouble, solve: bool) -> DoubleDouble:
    """a⁻¹ b for a lower triangular matrix a if `solve`, and else the matrix product a b."""
    from gpstudy.numerics import matrix_loops

    if a.hi.ndim != 2 or b.hi.ndim != 2 or a.shape[1] != len(b):
        raise ValueError(f"matrices of shapes {a.shape} and {b.shape} do not fit together")
    a, b = a.contiguous(), b.contiguous()
    x = DoubleDouble(np.empty((len(a), b.shape[1])))
    matrix_loops.sweep(a.hi, a.lo, b.hi, b.lo, x.hi, x.lo, solve)
    return x
