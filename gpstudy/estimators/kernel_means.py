"""A kernel's integrals over the cube or the torus, as Bayesian quadrature needs them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.model.kernels import Kernel, Radial
from gpstudy.model.matern import Matern
from gpstudy.model.mixture import Mixture, mixture
from gpstudy.model.regions import Region, Torus
from gpstudy.numerics.arithmetic import FLOAT64, Floats

ROUNDING = 4 * FLOAT64.eps  # of a kernel mean, relative to the largest
_BATCH = 2**20  # values of the kernel at once


@dataclass(frozen=True)
class KernelMeans:
    at_points: Floats  # ∫ K(x_i, t) dt
    overall: float  # ∫∫ K, the integral's prior variance
    error: float  # the numerical error of any one of these


def _gaussians(kernel: Matern, d: int) -> Mixture:
    """Write the kernel as a mixture of Gaussians, leaving out those too narrow to add to an integral."""
    return mixture(kernel, d, (1 + kernel.nu) / kernel.lengthscale**2 * 2 ** (4 + 64 / (kernel.nu + d / 2)))


def _matern_on_the_torus(kernel: Matern, n: int, d: int) -> KernelMeans:
    gaussians = _gaussians(kernel, d)
    mean = float(gaussians.weights @ scipy.special.i0e(gaussians.rates / (2 * np.pi**2)) ** d)
    return KernelMeans(np.full(n, mean), mean, ROUNDING * mean)


def _matern_in_the_cube(kernel: Matern, x: Floats) -> KernelMeans:
    gaussians = _gaussians(kernel, d := x.shape[1])
    root, erf = np.sqrt(gaussians.rates), scipy.special.erf
    width, products = math.sqrt(math.pi) / root, np.ones((len(x), len(root)))
    for column in x.T:
        places, which = np.unique(column, return_inverse=True)
        products *= (width / 2 * (erf(places[:, None] * root) + erf((1 - places[:, None]) * root)))[which]
    means = (products * gaussians.weights).sum(axis=1)
    overall = gaussians.weights @ (width * erf(root) + np.expm1(-(root**2)) / root**2) ** d
    return KernelMeans(means, float(overall), ROUNDING * means.max())


def _tanh_sinh(ends: Floats) -> tuple[Floats, Floats]:
    """A rule between ascending ends (…, end), at each of which the integrand may be rough.

    Returns the nodes (…, node) and the weights (rule, …, node). The second rule has twice the step.
    """
    t = np.arange(-52, 53) / 16
    u = scipy.special.expit(np.pi * np.sinh(t))
    weights = np.pi / 16 * np.cosh(t) * u * u[::-1] * np.stack([np.ones(len(t)), 2.0 * (t * 16 % 2 == 0)])
    widths, shape = np.diff(ends)[..., None], (*ends.shape[:-1], -1)
    nodes = (ends[..., :-1, None] + widths * u).reshape(shape)
    return nodes, np.stack([(widths * rule).reshape(shape) for rule in weights])


def _with_error(at_points: Floats, overall: Floats) -> KernelMeans:
    """From the results of both rules."""
    fine, coarse = np.column_stack([at_points, overall])
    return KernelMeans(fine[:-1], float(fine[-1]), ROUNDING * abs(fine).max() + abs(fine - coarse).max())


def _on_a_line(kernel: Kernel, x: Floats) -> KernelMeans:
    """For a kernel that is not radial. It may be rough where its two arguments meet."""

    def means(points: Floats) -> Floats:
        nodes, weights = _tanh_sinh(np.column_stack([np.zeros(len(points)), points, np.ones(len(points))]))
        rows = zip(nodes.clip(max=1 - 2.0**-53), points, strict=True)
        return (weights * [kernel.matrix(t[:, None], np.array([[at]]))[:, 0] for t, at in rows]).sum(axis=2)

    nodes, weights = _tanh_sinh(np.array([0.0, 1.0]))
    return _with_error(means(x[:, 0]), (weights * means(nodes.clip(max=1 - 2.0**-53))).sum(axis=1))


def _reach(kernel: Radial) -> float:
    """The distance at which a compact support would end, and the kernel be rough."""
    return getattr(kernel, "lengthscale", math.inf)


def _angle_within(sides: Floats, r: Floats) -> Floats:
    """The measure of the directions from a corner of each box in which the box reaches beyond the distance r.

    It is that of an orthant, less what each far face cuts off, plus what two faces both cut off in d = 3.
    """
    d, shares = sides.shape[1], np.minimum(sides.T[:, :, None] / r, 1)
    if d < 3:
        return np.pi / 2 - np.arccos(shares).sum(axis=0) if d == 2 else np.ones(r.shape)
    angle = np.pi / 2 * (shares.sum(axis=0) - 2)
    for a, b in itertools.combinations(shares, 2):
        c = np.sqrt(np.maximum(1 - a * a - b * b, 0))
        angle += np.arctan2(c, a * b) - a * np.arctan2(c, b) - b * np.arctan2(c, a)
    return angle


def _over_boxes(kernel: Radial, sides: Floats) -> Floats:
    """By rule, the integral over each box from one of its corners, as one over the distance."""
    d = sides.shape[1]
    corners = np.sqrt(sides**2 @ np.indices((2,) * d).reshape(d, -1))
    ends = np.sort(np.column_stack([corners, np.minimum(_reach(kernel), corners[:, -1])]))
    r, weights = _tanh_sinh(ends)
    r = np.maximum(r, np.finfo(float).tiny)
    return (weights * kernel(r) * r ** (d - 1) * _angle_within(sides, r)).sum(axis=2)


def _over_a_cube(
    kernel: Radial, d: int, distance: Callable[[Floats], Floats], density: Callable[[Floats], Floats]
) -> Floats:
    """By rule, the integral of density(u) kernel(distance(u)) over the unit cube. Both treat all axes alike.

    It is taken along the rays from the origin to one face, each cut where the distance passes the kernel's reach.
    """
    nodes, weights = _tanh_sinh(np.array([0.0, 1.0]))
    places = np.array(list(itertools.product(range(len(nodes)), repeat=d - 1)), int)
    face, cuts = np.column_stack([np.ones(len(places)), nodes[places]]), np.zeros(len(places))
    for step in 0.5 ** np.arange(1, FLOAT64.bits):
        cuts += step * (distance((cuts + step)[:, None] * face) < _reach(kernel))
    s, along = _tanh_sinh(np.column_stack([np.zeros(len(cuts)), cuts, np.ones(len(cuts))]))
    u = s[..., None] * face[:, None]
    on_rays = (along * s ** (d - 1) * density(u) * kernel(distance(u))).sum(axis=2)
    return d * (weights[:, places].prod(axis=2) * on_rays).sum(axis=1)


def _radial_in_the_cube(kernel: Radial, x: Floats) -> KernelMeans:
    """The planes through a point cut the cube into 2^d boxes. The difference of two points has a triangular law."""
    n, d = x.shape
    boxes = np.sort(abs(x[:, None] - np.indices((2,) * d).reshape(d, -1).T)).reshape(-1, d)
    distinct, which = np.unique(boxes, axis=0, return_inverse=True)
    batches = np.array_split(distinct, 1 + len(distinct) * 105 * 2**d // _BATCH)
    found = np.concatenate([_over_boxes(kernel, sides) for sides in batches], axis=1)
    overall = _over_a_cube(
        kernel, d, lambda u: np.linalg.norm(u, axis=-1), lambda u: (2 - 2 * u).prod(axis=-1)
    )
    return _with_error(found[:, which.reshape(n, -1)].sum(axis=2), overall)


def _radial_on_the_torus(kernel: Radial, n: int, d: int) -> KernelMeans:
    """Every point has the same mean. Along an axis, u runs half way round."""

    def chord(u: Floats) -> Floats:
        return np.linalg.norm(np.sin(np.pi / 2 * u), axis=-1) / np.pi

    mean = _over_a_cube(kernel, d, chord, lambda u: np.ones(u.shape[:-1]))
    return _with_error(mean[:, None].repeat(n, axis=1), mean)


def kernel_means(kernel: Kernel, x: Floats, region: Region) -> KernelMeans:
    """On the cube or the torus, in d ≤ 3. A kernel that is not radial is one on an interval."""
    if not isinstance(kernel, Radial):
        return _on_a_line(kernel, x)
    if isinstance(region, Torus):
        on_torus = _matern_on_the_torus if isinstance(kernel, Matern) else _radial_on_the_torus
        return on_torus(kernel, len(x), region.d)  # type: ignore[arg-type]
    return _matern_in_the_cube(kernel, x) if isinstance(kernel, Matern) else _radial_in_the_cube(kernel, x)
