"""The exact engine for any points. One factorisation serves every series, and the smaller sizes as well."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.base import Whitening, sum_of_squares
from gpstudy.engines.factor import Factor, factorise_points
from gpstudy.model.data import Data
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats, Numbers


def whiten_prefixes(
    factor: Factor, y: Numbers, sizes: Sequence[int], leave_one_out: bool
) -> Iterator[Whitening]:
    z = factor.whiten(y)
    w = factor.arithmetic.inverse(factor.lower) if leave_one_out else None
    for n in sizes:
        yield Whitening(
            n,
            sum_of_squares(z[:n]),
            2 * float(np.log(factor.deviations[:n]).sum()),
            float(factor.gains[:n].sum()),
            factor.arithmetic.bits,
            None if w is None else w[:n, :n].T @ z[:n],
            None if w is None else sum_of_squares(w[:n, :n]),
            z[:n],
            factor.deviations[:n],
        )


@dataclass(frozen=True)
class Dense:
    x: Floats
    data: Data

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        # LAPACK's rounding depends on the size of the matrix. A factorisation per octave of sizes costs a
        # seventh more than a single one, and keeps a size's result the same whatever larger sizes are asked for.
        for _, octave in itertools.groupby(sizes, lambda n: (n - 1).bit_length()):
            left = list(octave)
            for factor, served in factorise_points(kernel, self.x, left):
                y = self.data.values(len(factor), factor.arithmetic)
                yield from whiten_prefixes(factor, y, served, leave_one_out)
                left = left[len(served) :]
            if left:
                return
