"""Two kernels on one design: variance ratios and Driscoll's trace (Karvonen 2023, section 2)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.choice import LARGEST_EXACT
from gpstudy.engines.factor import Factor, factorise, factorise_points, only
from gpstudy.estimators.inputs import a_kernel, matrix, prefixes
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats, Numbers
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = 512


def _points(x: ArrayLike) -> Floats:
    points = matrix("x", x)
    if len(points) > LARGEST_EXACT:
        raise ValueError(f"at most {LARGEST_EXACT:,} points are supported, not {len(points):,}")
    _, first, inverse = np.unique(points + 0.0, axis=0, return_index=True, return_inverse=True)
    for row in np.flatnonzero(first[inverse] != np.arange(len(points))):
        raise ValueError(f"rows {first[inverse[row]]} and {row} of x are the same point; remove one")
    return points


def reached(values: Floats) -> np.ndarray:
    """Return the status `precision_limited` where a value is NaN, and `ok` elsewhere."""
    return np.where(np.isnan(values), Status.precision_limited, Status.ok).astype(np.int8)


def variance_ratios(x: ArrayLike, kernel0: Kernel, kernel: Kernel) -> xr.Dataset:
    """V₀/V by point: `sequential` given those before it (eq. 2.18), `leave_one_out` given the rest (2.19)."""
    import xarray as xr

    points = _points(x)
    variances = np.full((2, 2, len(points)), np.nan)
    for k, each in enumerate([a_kernel("kernel0", kernel0), a_kernel("kernel", kernel)]):
        if factor := only(factorise_points(each, points, [len(points)])):
            variances[k] = factor.deviations**2, 1 / sum_of_squares(factor.arithmetic.inverse(factor.lower))
    sequential, leave_one_out = variances[0] / variances[1]
    status: Any = ("point", reached(sequential), flag_attributes())
    return xr.Dataset(
        {"sequential": ("point", sequential), "leave_one_out": ("point", leave_one_out), "status": status}
    )


def _expected_squares(factor: Factor, lower0: Numbers) -> Floats:
    """E z_i² under the other kernel: the squared norms of the rows of L⁻¹L₀, which is lower triangular."""
    n, a = len(factor), factor.arithmetic
    squares = np.zeros(n)
    for j in range(0, n, _COLUMNS):
        columns = lower0[j:n, j : min(n, j + _COLUMNS)]
        columns = a.array(np.where(np.tri(*columns.shape) > 0, columns, 0.0))
        trailing = Factor(a, factor.lower[j:, j:], factor.deviations[j:], factor.gains[j:])
        squares[j:] += sum_of_squares(trailing.whiten(columns).T)
    return squares


def traces(x: Floats, kernel0: Kernel, kernel: Kernel, sizes: Sequence[int]) -> Floats:
    """tr(K₀K⁻¹) on each prefix; NaN beyond the precision ladder."""
    found: dict[int, float] = {}
    for factor0, served0 in factorise_points(kernel0, x, sizes):
        ladder = [a for a in kernel.ladder if a.bits >= factor0.arithmetic.bits]
        for factor, served in factorise(lambda n, a: kernel.gram(x[:n], a), served0, ladder):
            a, n = factor.arithmetic, len(factor)
            own = factor0 if a == factor0.arithmetic else None
            own = own or only(
                factorise(lambda n, a: kernel0.gram(x[:n], a), [n], [a] * (a in kernel0.ladder))
            )
            if own:
                squares = _expected_squares(factor, own.lower)
                found |= {size: squares[:size].sum() for size in served}
    return np.array([found.get(n, np.nan) for n in sizes])


def driscoll_trace(
    x: ArrayLike, kernel0: Kernel, kernel: Kernel, sizes: ArrayLike | None = None
) -> xr.Dataset:
    """The `trace` of K₀K⁻¹ by n: bounded exactly when paths of K₀ lie in the RKHS of K (eq. 2.24)."""
    import xarray as xr

    points = _points(x)
    asked = prefixes(sizes, len(points))
    trace = traces(points, a_kernel("kernel0", kernel0), a_kernel("kernel", kernel), asked.tolist())
    return xr.Dataset(
        {"trace": ("n", trace), "status": ("n", reached(trace), flag_attributes())}, {"n": asked}
    )
