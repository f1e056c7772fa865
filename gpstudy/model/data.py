"""Function values at a design, in whichever arithmetic an engine asks for."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from gpstudy.numerics.arithmetic import Arb, Arithmetic, Floats, Numbers, rounded
from gpstudy.numerics.double_double import DoubleDouble

Function = Callable[[Floats, Arithmetic], Numbers]  # points (n, d) → values (n,)
_FIRST_CHUNK, _CHUNK = 2**6, 2**15


class Data(ABC):
    series: int

    @abstractmethod
    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        """The first n rows, of shape (n, series)."""

    @abstractmethod
    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        """A few rows."""

    def rounding(self, n: int) -> Floats:
        """Per series, the mean variance of the errors in the first n values, beyond the arithmetic's own."""
        return np.zeros(self.series)

    @property
    def noiseless(self) -> Data:
        """The truth's own values, against which predictions are judged."""
        return self


class Stored(Data):
    """Values known to their own precision, or worse by `noise`, a variance per series."""

    def __init__(self, y: Numbers, noise: Floats | float = 0.0) -> None:
        self.y, self.noise, self.series = y, noise, y.shape[1]

    @classmethod
    def from_array(cls, y: np.ndarray, noise: Floats | float = 0.0) -> Stored:
        """From any real type. The rounding of a type shorter than float64 counts as noise."""
        values = y.astype(float)
        if y.dtype.kind == "f" and y.dtype.itemsize < 8:
            noise = noise + float(np.finfo(y.dtype).eps) ** 2 / 12 * (values**2).mean(axis=0)
        return cls(values, noise)

    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.array(self.y[:n])

    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.array(self.y.take(which, axis=0))

    def rounding(self, n: int) -> Floats:
        y, unit = rounded(self.y[:n]), 2.0**-103 if isinstance(self.y, DoubleDouble) else 2.0**-53
        return unit**2 * np.einsum("is,is->s", y, y) / n + self.noise


class Evaluated(Data):
    """Functions that are evaluated afresh in each arithmetic."""

    def __init__(self, functions: Sequence[Function], x: Floats) -> None:
        self.functions, self.x, self.series = functions, x, len(functions)
        self._known: dict[Arithmetic, Numbers] = {}

    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        known = self._known[arithmetic] if arithmetic in self._known else arithmetic.zeros(0, self.series)
        if len(known) < n:
            # A function's rounding may depend on the points that it gets together, so those are always the same.
            ends = [len(known)]
            while ends[-1] < min(n, len(self.x)):
                ends.append(min(ends[-1] + min(max(ends[-1], _FIRST_CHUNK), _CHUNK), len(self.x)))
            y = arithmetic.zeros(ends[-1], self.series)
            y[: len(known)] = known
            with arithmetic.working():
                for s, function in enumerate(self.functions):
                    for start, end in itertools.pairwise(ends):
                        y[start:end, s] = function(self.x[start:end], arithmetic)
            known = self._known[arithmetic] = y
        return known[:n]

    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        if isinstance(arithmetic, Arb):
            return Evaluated(self.functions, self.x[which]).values(len(which), arithmetic)
        return self.values(len(self.x), arithmetic)[which]


class WithNoise(Data):
    """A truth's values with errors, of shape (n, series), added."""

    def __init__(self, truth: Data, errors: Floats) -> None:
        self.truth, self.errors, self.series = truth, errors, truth.series

    def values(self, n: int, arithmetic: Arithmetic) -> Numbers:
        with arithmetic.working():
            return self.truth.values(n, arithmetic) + arithmetic.array(self.errors[:n])

    def rows(self, which: np.ndarray, arithmetic: Arithmetic) -> Numbers:
        with arithmetic.working():
            return self.truth.rows(which, arithmetic) + arithmetic.array(self.errors[which])

    def rounding(self, n: int) -> Floats:
        return self.truth.rounding(n)

    @property
    def noiseless(self) -> Data:
        return self.truth


def _as_keys(x: Floats) -> np.ndarray:
    return np.ascontiguousarray(x).view(f"V{x.itemsize * x.shape[1]}").ravel()


class Known:
    """A function's float64 values by point, so that it is never evaluated twice: those given, and those added."""

    def __init__(self, x: Floats, y: Floats) -> None:
        order = np.argsort(_as_keys(x))
        self._x, self._y = x[order], y[order]
        self._added: dict[bytes, float] = {}

    def given(self, x: Floats) -> Floats:
        """NaN where there is none."""
        if not len(self._y):
            return np.full(len(x), np.nan)
        place = np.minimum(np.searchsorted(_as_keys(self._x), _as_keys(x)), len(self._y) - 1)
        return np.where((self._x[place] == x).all(axis=1), self._y[place], np.nan)

    def values(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        y = self.given(x)
        keys = {k: x[k].tobytes() for k in np.flatnonzero(np.isnan(y)).tolist()}
        if new := {key: k for k, key in keys.items() if key not in self._added}:
            self._added.update(zip(new, function(x[list(new.values())]).tolist(), strict=True))
        y[list(keys)] = [self._added[key] for key in keys.values()]
        return y

    def added(self) -> tuple[Floats, Floats]:
        x = np.frombuffer(b"".join(self._added)).reshape(-1, self._x.shape[1])
        return x, np.array(list(self._added.values()))
