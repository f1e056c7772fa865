"""The exact engine on a complete grid.

The kernel matrix commutes with the reflection of each axis. In a basis of even and odd combinations of mirror
images it falls into 2^d blocks, which take 4^−d of the time to factorise.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from gpstudy.engines.base import ByPoint, Whitening
from gpstudy.engines.dense import Dense, whiten_prefixes
from gpstudy.engines.factor import factorise, only
from gpstudy.engines.offsets import layout_for
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.model.process import Anisotropic
from gpstudy.numerics.arithmetic import Arithmetic, Floats, Ints, Numbers


@dataclass(frozen=True)
class _Block:
    signs: tuple[int, ...]  # even or odd, by axis
    half: tuple[int, ...]  # the shape of the part of the grid that represents it
    images: Ints  # (reflection, point): rows of the mirror images in sequence order
    characters: Floats  # the sign that each reflection carries
    repeats: Floats  # how many reflections fix each point


@cache
def _blocks(grid: Grid) -> list[_Block]:
    row = np.empty(grid.shape, np.int64)
    row[tuple(grid.indices().T - 1)] = np.arange(grid.size)
    flips = list(itertools.product((1, -1), repeat=len(grid.shape)))
    blocks = []
    for signs in flips:
        half = tuple((n + (sign > 0)) // 2 for n, sign in zip(grid.shape, signs, strict=True))
        corner = tuple(slice(n) for n in half)
        images = np.stack([row[tuple(slice(None, None, f) for f in flip)][corner].ravel() for flip in flips])
        characters = np.where(np.array(flips) < 0, signs, 1).prod(axis=1).astype(float)
        blocks.append(
            _Block(signs, half, images, characters, (images == images[0]).sum(axis=0).astype(float))
        )
    return [block for block in blocks if block.images.size]


def _gram(tables: Callable[[Arithmetic], Numbers], block: _Block, n: int, arithmetic: Arithmetic) -> Numbers:
    """Build one block's matrix, Σ_g χ(g) K(x, g x′), where g runs over the reflections and χ(g) is its sign."""
    table = tables(arithmetic)
    shape, d = table.shape, len(block.half)
    with arithmetic.working():
        for axis in reversed(range(d)):
            i = np.arange(block.half[axis])
            direct = table.take(abs(i[:, None] - i), axis)
            mirrored = table.take(shape[axis] - 1 - i[:, None] - i, axis)
            table = direct + mirrored if block.signs[axis] > 0 else direct - mirrored
    return table.transpose(*range(0, 2 * d, 2), *range(1, 2 * d, 2)).reshape(-1).reshape(n, n)


@dataclass(frozen=True)
class Folded:
    grid: Grid
    data: Data

    def whiten(self, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool) -> Iterator[Whitening]:
        if isinstance(kernel, Anisotropic) and kernel.is_turned:
            yield from Dense(self.grid.points(), self.data).whiten(kernel, sizes, leave_one_out)
            return
        for n in sizes:
            whitening = self._whiten(kernel, self.grid.level(n), leave_one_out)
            if whitening is None:
                return
            yield whitening

    def _whiten(self, kernel: Kernel, grid: Grid, leave_one_out: bool) -> Whitening | None:
        n, order = grid.size, 2 ** len(grid.shape)
        distances, which = layout_for(kernel).among(np.indices(grid.shape), grid.spacing)
        table = cache(lambda arithmetic: distances.correlations(kernel, arithmetic)[which])
        data_fit, log_det, gain, ladder = np.zeros(self.data.series), 0.0, 0.0, kernel.ladder
        weights, precisions = np.zeros((n, self.data.series)), np.zeros(n)
        innovations, deviations = [], []
        for block in _blocks(grid):
            size = block.images.shape[1]
            factor = only(factorise(partial(_gram, table, block), [size], ladder, order))
            if factor is None:
                return None
            ladder = ladder[ladder.index(factor.arithmetic) :]  # later blocks need about the same precision
            y = self.data.values(n, factor.arithmetic)
            with factor.arithmetic.working():
                folded = sum(
                    y[rows] * sign for rows, sign in zip(block.images, block.characters, strict=True)
                )
            (part,) = whiten_prefixes(factor, folded, [size], leave_one_out)
            data_fit += part.data_fit / order
            log_det += part.log_det - np.log(block.repeats).sum()
            gain += part.noise_gain
            if isinstance(self.data, ByPoint) and part.innovations is not None:
                innovations.append(part.innovations / order**0.5)
                deviations.append(factor.deviations / np.sqrt(block.repeats))
            if part.weights is not None and part.precisions is not None:
                for rows, sign in zip(block.images, block.characters, strict=True):
                    weights[rows] += part.weights * (sign / order)
                    precisions[rows] += part.precisions * block.repeats / order
        return Whitening(
            n,
            data_fit,
            log_det,
            gain,
            ladder[0].bits,
            weights if leave_one_out else None,
            precisions if leave_one_out else None,
            np.concatenate(innovations) if innovations else None,
            np.concatenate(deviations) if deviations else None,
        )
