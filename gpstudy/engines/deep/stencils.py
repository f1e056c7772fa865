"""The stencils of one cell for one ν, at unit spacing and lengthscale.

The Matérn kernel is an even power series plus Γ(−ν)/Γ(ν) (ν r²/2λ²)^ν times another. A stencil that cancels
polynomials removes the leading terms of the first. As the spacing h shrinks, all that is left is the power of r.
So a stencil's weights do not depend on h, and its variance is (h/λ)^(2ν) times the one found here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from gpstudy.engines.deep.patch import Patch, patch
from gpstudy.model.grid import parity_classes
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, LADDER, Floats, Ints, Numbers, rounded

_ARB = LADDER[3]


@dataclass(frozen=True)
class Stencils:
    """Weights (residual, point) that give standard scores, and the logarithms of the variances behind them."""

    weights: Floats
    log_variances: Floats


def _power_kernel(nu: float, squares: Ints, degree: int) -> Numbers:
    """Evaluate the kernel's r^(2ν) term at integer squared distances, in double-double.

    Γ(−ν) has a pole at each integer. Subtracting the nearest even power of r, which residuals cancel anyway, keeps
    the kernel finite there.
    """
    from flint import arb

    occurs = np.bincount(squares.ravel()) > 0
    distinct, place = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[squares]
    with _ARB.working():
        order, even = arb(nu) + (arb(2) ** -128 if nu == round(nu) else 0), min(round(nu), degree)
        front = (-order).gamma() / order.gamma() * (order / 2) ** order
        values = [front * ((arb(s) ** order if s else 0) - s**even) for s in distinct.tolist()]
        return DOUBLE_DOUBLE.array(np.array(values, object)).take(place)


def _to_residuals(shape: Patch) -> Floats:
    """The matrix (rest, point of the patch) that turns values into residuals."""
    numerators, denominator = shape.interpolation
    return np.concatenate([-numerators / denominator, np.eye(len(numerators))], axis=1)


@lru_cache(maxsize=4)
def _residual_covariance(shape: Patch, nu: float) -> Numbers:
    """It holds for the residuals whose order is above ν. The others have an infinite variance on fine levels."""
    offsets, anchors = shape.offsets, len(shape.anchors)
    cancelled = int(shape.orders[shape.orders > nu].min()) - 1
    squares = scipy.spatial.distance.cdist(offsets, offsets, "sqeuclidean").astype(np.int64)
    kernel = _power_kernel(nu, squares, cancelled)
    polynomial = DOUBLE_DOUBLE.array(_to_residuals(shape)[:, :anchors])
    half = (kernel[anchors:] + polynomial @ kernel[:anchors]).T
    return half[anchors:] + polynomial @ half[:anchors]


def _factor(shape: Patch, nu: float, residuals: Ints) -> Numbers:
    lower = _residual_covariance(shape, nu).take(residuals, 0).take(residuals, 1).contiguous()
    if DOUBLE_DOUBLE.cholesky(lower) < len(residuals):
        raise ArithmeticError(f"the deep stencils for ν = {nu} in d = {shape.d} are not positive definite")
    return lower


def _places(points: Ints, wanted: Sequence[tuple[int, ...]]) -> Ints:
    """Of those wanted that are among the points. Some of a cell's own may lie outside the domain."""
    return np.nonzero((points == np.array(wanted)[:, None]).all(axis=2))[1]


def _on_all_residuals(shape: Patch, residuals: Ints, weights: Floats, precisions: Floats) -> Stencils:
    full = np.zeros((len(shape.rest), weights.shape[1]))
    full[residuals] = weights
    return Stencils(full, -np.log(precisions))


def largest_nu(d: int) -> float:
    """Return the largest ν for which the stencils cancel polynomials of a high enough degree."""
    return patch(d).degree + 0.9


@lru_cache(maxsize=4096)
def objective_stencils(shape: Patch, nu: float, cruder: bool) -> tuple[Stencils, Stencils]:
    """For ML, the innovations of a cell's new points. For CV, the leave-one-out scores of all its points."""
    residuals = np.flatnonzero((shape.orders > nu) & (shape.inner if cruder else True))
    lower, points = _factor(shape, nu, residuals), parity_classes(shape.d)

    new = _places(shape.rest[residuals], points[1:])
    rows = rounded(DOUBLE_DOUBLE.inverse_rows(lower, new))
    ml = _on_all_residuals(shape, residuals, rows, rows[new, np.arange(len(new))] ** 2)

    # With T the matrix that gives residuals and C their covariance, TᵀC⁻¹T takes the place of K⁻¹.
    is_own = (shape.offsets[:, None] == points).all(axis=2)
    own = _to_residuals(shape)[residuals] @ is_own[:, is_own.any(axis=0)]
    half = DOUBLE_DOUBLE.solve(lower, DOUBLE_DOUBLE.array(own))
    precisions = (rounded(half) ** 2).sum(axis=0)
    rows = rounded(DOUBLE_DOUBLE.solve_transposed(lower, half)) / np.sqrt(precisions)
    return ml, _on_all_residuals(shape, residuals, rows, precisions)


@lru_cache(maxsize=256)
def prediction_stencil(shape: Patch, nu: float) -> Stencils:
    """The standard score at the cell's centre, given the coarser lattice alone, if it lies in the domain."""
    coarse = np.flatnonzero(shape.coarse & (shape.orders > nu))
    residuals = np.append(coarse, _places(shape.rest, [(1,) * shape.d]))
    centre = np.arange(len(coarse), len(residuals))
    row = rounded(DOUBLE_DOUBLE.inverse_rows(_factor(shape, nu, residuals), centre))
    return _on_all_residuals(shape, residuals, row, row[-1] ** 2)


def noise_gain(shape: Patch, stencils: Stencils) -> float:
    """What errors of unit variance in the values add to the sum of the squared scores."""
    on_anchors = _to_residuals(shape)[:, : len(shape.anchors)].T @ stencils.weights
    return float((stencils.weights**2).sum() + (on_anchors**2).sum())
