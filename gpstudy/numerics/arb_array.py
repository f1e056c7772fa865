"""An array of Arb numbers on which a user's NumPy formula runs as it would on floats."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb

_as_arb = np.frompyfunc(lambda value: value.mid() if isinstance(value, arb) else arb(value), 1, 1)
_METHODS = {np.arctan: "atan", np.arcsin: "asin", np.arccos: "acos", np.arctan2: "atan2"}


class ArbArray(np.ndarray):
    """A plain array of objects falls short in two ways, which this mends.

    `np.maximum` and `np.where` mix floats into it, on which `np.exp` then fails. And Arb takes a number whose
    error bound reaches zero to have no power or root, so the bounds are dropped before each operation.
    """

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        target = options.pop("out", None)
        numbers = [_as_arb(np.asarray(value)) for value in inputs]
        if ufunc in _METHODS:
            ufunc = np.frompyfunc(getattr(arb, _METHODS[ufunc]), ufunc.nin, 1)
        result = getattr(ufunc, method)(*numbers, **options)
        if target:
            target[0][...] = result
            return target[0]
        return _wrapped(result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.linalg.norm and len(arguments) == 1 and set(options) <= {"axis", "keepdims"}:
            return np.sqrt((arguments[0] * arguments[0]).sum(**options))
        return _wrapped(super().__array_function__(function, types, arguments, options))


def _wrapped(result: Any) -> Any:
    return result.view(ArbArray) if isinstance(result, np.ndarray) and result.dtype == object else result
