"""The stencils of one cell for one ν, at unit spacing and lengthscale.

The Matérn kernel is an even power series plus Γ(−ν)/Γ(ν) (ν r²/2λ²)^ν times another. A stencil that cancels
polynomials removes the leading terms of the first. As the spacing h shrinks, all that is left is the power of r.
So a stencil's weights do not depend on h, and its variance is (h/λ)^(2ν) times the one found here.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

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

    distinct, place = np.unique(squares, return_inverse=True)
    with _ARB.working():
        order, even = arb(nu) + (arb(2) ** -128 if nu == round(nu) else 0), min(round(nu), degree)
        front = (-order).gamma() / order.gamma() * (order / 2) ** order
        values = [front * ((arb(s) ** order if s else 0) - s**even) for s in distinct.tolist()]
        return DOUBLE_DOUBLE.array(np.array(values, object)).take(place.reshape(squares.shape))


def _to_residuals(shape: Patch) -> Floats:
    """The matrix (rest, point of the patch) that turns values into residuals."""
    numerators, denominator = shape.interpolation
    return np.concatenate([-numerators / denominator, np.eye(len(numerators))], axis=1)


@lru_cache(maxsize=4)
def _residual_covariance(d: int, nu: float) -> Numbers:
    shape = patch(d)
    offsets, anchors = shape.offsets, len(shape.anchors)
    kernel = _power_kernel(nu, ((offsets[:, None] - offsets) ** 2).sum(axis=2), shape.degree)
    polynomial = DOUBLE_DOUBLE.array(_to_residuals(shape)[:, :anchors])
    half = (kernel[anchors:] + polynomial @ kernel[:anchors]).T
    return half[anchors:] + polynomial @ half[:anchors]


def _factor(d: int, nu: float, residuals: Ints) -> Numbers:
    lower = _residual_covariance(d, nu).take(residuals, 0).take(residuals, 1).contiguous()
    if DOUBLE_DOUBLE.cholesky(lower) < len(residuals):
        raise ArithmeticError(f"the deep stencils for ν = {nu} in d = {d} are not positive definite")
    return lower


def _place(points: Ints, point: tuple[int, ...]) -> int:
    return int((points == point).all(axis=1).argmax())


def _on_all_residuals(d: int, residuals: Ints, weights: Floats, precisions: Floats) -> Stencils:
    full = np.zeros((len(patch(d).rest), weights.shape[1]))
    full[residuals] = weights
    return Stencils(full, -np.log(precisions))


def largest_nu(d: int) -> float:
    """Return the largest ν for which the stencils cancel polynomials of a high enough degree."""
    return patch(d).degree + 0.9


@lru_cache(maxsize=512)
def objective_stencils(d: int, nu: float, cruder: bool) -> tuple[Stencils, Stencils]:
    """For ML, the innovations of a cell's new points. For CV, the leave-one-out scores of all its points."""
    shape = patch(d)
    residuals = np.flatnonzero(shape.inner) if cruder else np.arange(len(shape.rest))
    lower, points = _factor(d, nu, residuals), parity_classes(d)

    new = np.array([_place(shape.rest[residuals], point) for point in points[1:]])
    rows = rounded(DOUBLE_DOUBLE.inverse_rows(lower, new))
    ml = _on_all_residuals(d, residuals, rows, rows[new, np.arange(len(new))] ** 2)

    # With T the matrix that gives residuals and C their covariance, TᵀC⁻¹T takes the place of K⁻¹.
    own = _to_residuals(shape)[residuals][:, [_place(shape.offsets, point) for point in points]]
    half = DOUBLE_DOUBLE.solve(lower, DOUBLE_DOUBLE.array(own))
    precisions = (rounded(half) ** 2).sum(axis=0)
    rows = rounded(DOUBLE_DOUBLE.solve_transposed(lower, half)) / np.sqrt(precisions)
    return ml, _on_all_residuals(d, residuals, rows, precisions)


@lru_cache(maxsize=8)
def prediction_stencil(d: int, nu: float) -> Stencils:
    """The standard score at the cell's centre, given the coarser lattice alone."""
    shape = patch(d)
    residuals = np.append(np.flatnonzero(shape.coarse), _place(shape.rest, (1,) * d))
    row = rounded(DOUBLE_DOUBLE.inverse_rows(_factor(d, nu, residuals), np.array([len(residuals) - 1])))
    return _on_all_residuals(d, residuals, row, row[-1] ** 2)


def noise_gain(d: int, stencils: Stencils) -> float:
    """What errors of unit variance in the values add to the sum of the squared scores."""
    on_anchors = _to_residuals(patch(d))[:, : len(patch(d).anchors)].T @ stencils.weights
    return float((stencils.weights**2).sum() + (on_anchors**2).sum())
