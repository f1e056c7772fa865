"""The interface of an engine.

For points in sequence order, W is the inverse of the lower Cholesky factor of K and z = W y. Then z_i is the
standardised innovation and 1/W_ii² the conditional variance (Karvonen 2023, Lemma 2.1 and eq. 2.10).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gpstudy.model.data import Stored
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats


@dataclass(frozen=True)
class Whitening:
    """The sums over W and z that the objectives need, for the first n points."""

    n: int
    data_fit: Floats  # Σ z² = yᵀK⁻¹y, per series
    log_det: float
    noise_gain: float  # about tr K⁻¹: what errors of unit variance in y add to the data fit
    bits: int  # the highest precision used
    weights: Floats | None = None  # Wᵀz = K⁻¹y, of shape (n, series); only for leave-one-out
    precisions: Floats | None = None  # the diagonal of WᵀW = K⁻¹; only for leave-one-out
    # z and the conditional standard deviations, in an order that does not depend on the kernel. Engines that
    # would need more memory for them give them for `ByPoint` data only.
    innovations: Floats | None = None
    deviations: Floats | None = None

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The signed standard scores (n, series) and the variances V(x_i | X_n^i)."""
        assert self.weights is not None and self.precisions is not None
        return self.weights / np.sqrt(self.precisions)[:, None], 1 / self.precisions


class ByPoint(Stored):
    """Stored values whose type asks an engine for each point's innovation and deviation, as well as their sums."""


class Engine(Protocol):
    """Holds points and data, and whitens them for one kernel after another."""

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        """One result per size, in ascending order. Sizes beyond the precision ladder are left out."""


def sum_of_squares(z: Floats) -> Floats:
    """Return the sum of the squares in each column."""
    return np.einsum("is,is->s", z, z)
