"""An isotropic kernel on a grid, where it depends on the offset between two points alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpstudy.model.kernels import Kernel, Radial
from gpstudy.numerics.arithmetic import Arithmetic, Numbers


def offset_table(
    kernel: Kernel, spacing: Sequence[float], extent: Sequence[int], arithmetic: Arithmetic
) -> Numbers:
    """The kernel at every offset below `extent`, as an array of that shape."""
    assert isinstance(kernel, Radial)
    offsets = np.indices(tuple(extent)).reshape(len(extent), -1)
    # Axes of equal spacing share an integer sum of squares, which leaves few distinct distances.
    spacings = sorted(set(spacing))
    sums = np.stack([(offsets[np.equal(spacing, h)] ** 2).sum(axis=0) for h in spacings])
    _, first, inverse = np.unique(
        np.ravel_multi_index(tuple(sums), sums.max(axis=1) + 1), return_index=True, return_inverse=True
    )
    with arithmetic.working():
        squares = sum(
            arithmetic.array(s[first].astype(float)) * h * h for s, h in zip(sums, spacings, strict=True)
        )
        return kernel.correlation(squares, arithmetic)[inverse].reshape(tuple(extent))
