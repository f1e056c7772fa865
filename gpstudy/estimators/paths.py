"""Sample paths at a caller's own points."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EXACT_RANGE
from gpstudy.engines.sampling import TooSmoothError, exact_paths, sample_paths
from gpstudy.estimators.inputs import a_kernel, matrix, positive, prepare
from gpstudy.model.kernels import Kernel, Radial
from gpstudy.numerics.arithmetic import Floats, rounded

MOST_VALUES = 2**30


def _whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def sample_path(
    x: ArrayLike,
    kernel: Kernel,
    seed: int | None = None,
    replicates: int | None = None,
    *,
    scale: float = 1.0,
) -> Floats:
    """Draw the zero-mean Gaussian process with covariance scale² × kernel at the points x, with no jitter.

    Up to 4,096 distinct points are drawn exactly, and later ones given their nearest neighbours. A replicate depends
    neither on how many there are, nor on the order of the points.

    Returns:
        An array of shape (n, replicates), or (n,) if `replicates` is not given.
    """
    points, radial = matrix("x", x), isinstance(a_kernel("kernel", kernel), Radial)
    count, scale = 1 if replicates is None else _whole("replicates", replicates, 1), positive("scale", scale)
    if len(points) * count > MOST_VALUES:
        raise ValueError(f"at most {MOST_VALUES:,} values can be drawn at once; ask for fewer replicates")
    rng = np.random.default_rng(None if seed is None else _whole("seed", seed, 0))
    distinct, place = np.unique(points if points.shape[1] > 1 else points[:, 0], axis=0, return_inverse=True)
    exact = len(distinct) <= EXACT_RANGE
    prepared = prepare(
        distinct, np.zeros(len(distinct)), None, "exact" if exact else "sparse", isotropic=radial
    )
    own, sample = prepared.in_own_units(kernel), prepared.sample
    z = np.ascontiguousarray(rng.standard_normal((count, len(distinct))).T)
    try:
        y = exact_paths(own, sample.x, z) if exact else sample_paths(own, sample.x, sample.grid, z)
    except TooSmoothError:
        raise ValueError(
            f"{kernel} is singular at these points in every precision; use fewer points, or a rougher kernel"
        ) from None
    paths = scale * rounded(y)[np.argsort(prepared.rows)[place]]
    return paths[:, 0] if replicates is None else paths
