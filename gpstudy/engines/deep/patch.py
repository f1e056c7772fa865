"""The points around a cell on which its stencils draw.

A cell c of a level holds the 2^d lattice points 2c + {0, 1}^d, in units of the level's spacing. The first of
them belongs to the coarser lattice, and the others are new. Offsets are taken from 2c.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from gpstudy.model.grid import parity_classes
from gpstudy.numerics.arithmetic import Floats, Ints


class _Shape(NamedTuple):
    degree: int  # of the polynomials that the stencils cancel
    anchor_spacing: int
    fine_radius: float  # out to which a patch holds every point
    coarse_radius: float  # out to which it holds those of the coarser lattice
    cruder_share: float = 0.7  # of those radii, for the stencils against which the error is estimated


_SHAPES = {
    1: _Shape(6, 10, 28, 34, 0.5),
    2: _Shape(6, 2, 8, 13),
    3: _Shape(6, 2, 4, 7.2),
    4: _Shape(4, 2, 2.7, 5.4),
}


@dataclass(frozen=True)
class Patch:
    """Its first points are the anchors, which determine a polynomial. The rest follow in the design's order.

    A residual is the value at one of the rest, less that of the polynomial through the anchors. Stencils that
    cancel polynomials are sums of residuals, which unlike the values themselves fit in float64.
    """

    d: int
    degree: int  # so the stencils hold for ν below degree + 1
    anchors: Ints
    rest: Ints

    @property
    def offsets(self) -> Ints:
        return np.concatenate([self.anchors, self.rest])

    @cached_property
    def interpolation(self) -> tuple[Floats, int]:
        """The matrix (rest, anchor) that takes a polynomial's values at the anchors to its values at the rest.

        It is exact, and is given as integer numerators with their common denominator.
        """
        from flint import fmpq_mat

        powers = _powers(self.d, self.degree)

        def monomials(points: Ints) -> Any:
            return fmpq_mat([[math.prod(map(pow, point, p)) for p in powers] for point in points.tolist()])

        numerators, denominator = (monomials(self.rest) * monomials(self.anchors).inv()).numer_denom()
        return np.array([[int(entry) for entry in row] for row in numerators.tolist()], float), int(
            denominator
        )

    @cached_property
    def inner(self) -> np.ndarray:
        """Which of the rest a cruder stencil keeps."""
        return _within(self.rest, _SHAPES[self.d], _SHAPES[self.d].cruder_share)

    @property
    def coarse(self) -> np.ndarray:
        """Which of the rest belong to the coarser lattice."""
        return _is_coarse(self.rest)


def _powers(d: int, degree: int) -> list[tuple[int, ...]]:
    return [p for p in itertools.product(range(degree + 1), repeat=d) if sum(p) <= degree]


def _within(offsets: Ints, shape: _Shape, share: float = 1.0) -> np.ndarray:
    radius = np.where(_is_coarse(offsets), shape.coarse_radius, shape.fine_radius)
    return np.linalg.norm(offsets - 0.5, axis=1) <= share * radius


def _is_coarse(offsets: Ints) -> np.ndarray:
    return (offsets % 2 == 0).all(axis=1)


@cache
def patch(d: int) -> Patch:
    shape = _SHAPES[d]
    outwards = [shape.anchor_spacing * k for k in (0, 1, -1, 2, -2, 3, -3)]
    anchors = [tuple(outwards[k] for k in p) for p in _powers(d, shape.degree)]
    reach = math.ceil(shape.coarse_radius)
    box = np.indices((2 * reach + 2,) * d).reshape(d, -1).T - reach
    near = box[_within(box, shape)]
    rank = {parity: k for k, parity in enumerate(parity_classes(d))}
    rest = sorted(
        set(map(tuple, near.tolist())) - set(anchors), key=lambda o: (rank[tuple(v % 2 for v in o)], o)
    )
    return Patch(d, shape.degree, np.array(anchors), np.array(rest))
