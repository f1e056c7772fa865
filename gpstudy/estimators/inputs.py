"""Checks on the arguments of the public functions. Every error is a ValueError that names its cause."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.arrange import Arrangement, arrange
from gpstudy.engines.choice import EngineName, Method, Sample, choose
from gpstudy.estimators.objectives import ESTIMATORS, Estimator
from gpstudy.model.data import Stored
from gpstudy.model.kernels import Kernel, Radial, Stretched
from gpstudy.numerics.arithmetic import Floats, Ints

MOST_POINTS = 20_000_000


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, options: Sequence[str]) -> Any:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return value


def estimator_named(name: str | Estimator) -> Estimator:
    return name if isinstance(name, Estimator) else ESTIMATORS[one_of("estimator", name, list(ESTIMATORS))]


def interval(bounds: Any, cap: float = math.inf) -> tuple[float, float]:
    """Check a pair of bounds and return it, with `cap` in place of an infinite upper bound."""
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (lower, upper), not {bounds!r}")
    low = positive("the lower end of bounds", bounds[0])
    high = positive("the upper end of bounds", cap if bounds[1] == math.inf else bounds[1])
    if low >= high:
        raise ValueError(f"bounds must be (lower, upper) with lower < upper, not {bounds!r}")
    return low, high


def matrix(name: str, values: ArrayLike) -> Floats:
    """Finite real numbers of shape (n,) or (n, k), returned as (n, k)."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; remove those rows")
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{name} must have one or two dimensions and not be empty; its shape is {array.shape}"
        )
    array = array.reshape(len(array), -1)
    if not np.isfinite(array).all():
        raise ValueError(
            f"{name} has a NaN or infinite value in row {np.argwhere(~np.isfinite(array))[0, 0]}"
        )
    return array


def a_kernel(name: str, value: Any) -> Kernel:
    if not isinstance(value, Kernel):
        raise ValueError(f"{name} must be a kernel, such as gpstudy.Matern(1.5, 0.2), not {value!r}")
    return value


def check_engine(engine: EngineName, neighbours: int | None) -> None:
    one_of("engine", engine, get_args(EngineName))
    if neighbours is not None and not (isinstance(neighbours, int | np.integer) and 2 <= neighbours <= 2000):
        raise ValueError(f"neighbours must be an integer from 2 to 2000, not {neighbours!r}")


def observations(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    points, values = matrix("x", x), matrix("y", y)
    n = len(points)
    if len(values) != n:
        raise ValueError(f"x has {n} rows but y has {len(values)}")
    if n > MOST_POINTS:
        raise ValueError(f"at most {MOST_POINTS:,} points are supported, not {n:,}")
    return points, values


def prefixes(sizes: ArrayLike | None, n: int) -> Ints:
    asked = np.atleast_1d(n if sizes is None else sizes)
    if (
        asked.ndim != 1
        or not asked.size
        or asked.dtype.kind not in "iu"
        or asked.min() < 1
        or asked.max() > n
    ):
        raise ValueError(f"sizes must be integers from 1 to the number of points, {n}, not {sizes!r}")
    if len(set(asked.tolist())) < len(asked):
        raise ValueError(f"sizes lists a value twice: {sizes!r}")
    return asked


def repeats(x: Floats) -> tuple[Ints, Ints]:
    """Find the rows that repeat an earlier one. Return the index of each one's latest earlier copy, and its own."""
    order = np.lexsort(x.T)
    repeat = np.flatnonzero((np.diff(x[order], axis=0) == 0).all(axis=1))
    return order[repeat], order[repeat + 1]


def distinct_rows(x: Floats, y: Floats, place: Callable[[int], str] = "row {}".format) -> Ints:
    """The first row at each distinct point. `place` names a row for the user."""
    first, second = repeats(x)
    clash = np.flatnonzero((y[first] != y[second]).any(axis=1))
    if len(clash):
        raise ValueError(
            f"{place(first[clash[0]])} and {place(second[clash[0]])} have the same x but different y, "
            "which noiseless data cannot; remove one"
        )
    return np.delete(np.arange(len(x)), second)


@dataclass(frozen=True)
class Prepared:
    """A caller's data as engines take them: distinct points in sequence order, scaled by powers of two."""

    sample: Sample
    rows: Ints  # the caller's row of each point
    sizes: list[int]  # as the caller asked for them
    counts: list[int]  # the distinct points among each
    methods: dict[int, Method]  # by count, ascending
    x_unit: float  # the caller's x is sample.x times this
    y_unit: Floats  # likewise, per series
    has_series: bool

    @property
    def coordinates(self) -> dict[str, Any]:
        return {"n": self.sizes} | ({"series": np.arange(len(self.y_unit))} if self.has_series else {})

    def labelled(self, array: np.ndarray, **attributes: Any) -> tuple[Any, ...]:
        """Turn an array (ascending count, series) into an xarray variable over the sizes that the caller asked for."""
        by_size = array[np.searchsorted(list(self.methods), self.counts)]
        return (("n", "series"), by_size, attributes) if self.has_series else ("n", by_size[:, 0], attributes)

    def in_own_units(self, kernel: Kernel) -> Kernel:
        """The caller's kernel, for the points of `sample`."""
        return Stretched(kernel, self.x_unit) if isinstance(kernel, Radial) and self.x_unit != 1 else kernel


def prepare(
    x: ArrayLike,
    y: ArrayLike,
    sizes: ArrayLike | None = None,
    engine: EngineName = "auto",
    neighbours: int | None = None,
    resolution: float = 0.0,
    isotropic: bool = True,
    noisy: bool = False,
    order: Ints | None = None,
) -> Prepared:
    """Check a caller's data, put them in sequence order and rescale them, and choose a method for each size.

    `resolution` is the step to which y was rounded. The points are not rescaled if the kernel is not `isotropic`.
    Only `noisy` values may differ at a repeated point, and then all the rows are kept. If an `order` of the
    distinct points is given, it is used as the sequence order.
    """
    check_engine(engine, neighbours)
    points, values = observations(x, y)
    n, d = points.shape
    asked = prefixes(sizes, n)
    rows = np.arange(asked.max()) if noisy else distinct_rows(points[: asked.max()], values)
    counts = np.searchsorted(rows, asked).tolist()
    ends = sorted(set(counts))

    x_unit = float(power_of_two(np.ptp(points[rows], axis=0).max())) if isotropic else 1.0
    arrangement = (
        arrange(points[rows] / x_unit, ends, engine, isotropic) if order is None else Arrangement(order)
    )
    rows, y_unit = rows[arrangement.order], power_of_two(abs(values[rows]).max(axis=0))
    points, values = points[rows] / x_unit, values[rows] / y_unit
    noise = (resolution / y_unit) ** 2 / 12 + arrangement.displacement_noise(values)
    stored = np.asarray(y).dtype
    data = Stored.from_array(values.astype(stored) if stored.kind == "f" else values, noise)
    methods = {count: choose(count, d, arrangement.grid, engine, neighbours) for count in ends}
    sample = Sample(points, data, arrangement.grid)
    return Prepared(sample, rows, asked.tolist(), counts, methods, x_unit, y_unit, np.ndim(y) == 2)


def power_of_two(size: Floats) -> Floats:
    return np.ldexp(1.0, np.frexp(size)[1] - 1)
