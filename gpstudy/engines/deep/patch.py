"""The points around a cell on which its stencils draw.

A cell c of a level holds the 2^d lattice points 2c + {0, 1}^d, in units of the level's spacing. The first of
them belongs to the coarser lattice, and the others are new. Offsets are taken from 2c.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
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


@dataclass(frozen=True, eq=False)
class Patch:
    """Its first points are the anchors, which determine a polynomial. The rest follow in the design's order.

    A residual is the value at one of the rest, less that of the polynomial through the anchors. Stencils that
    cancel polynomials are sums of residuals, which unlike the values themselves fit in float64.

    Among points on all sides, a stencil loses nothing by cancelling every such polynomial. From one side it would,
    and kriging there cancels only the degrees up to ν. So the rest of a one-sided patch begin with the anchors
    again, each with its residual from the polynomial through those of lower degree.
    """

    d: int
    degree: int  # so the stencils hold for ν below degree + 1
    anchors: Ints  # by rising degree
    rest: Ints
    orders: Ints  # by residual, the lowest degree that it does not cancel

    @property
    def offsets(self) -> Ints:
        return np.concatenate([self.anchors, self.rest])

    @cached_property
    def interpolation(self) -> tuple[Floats, int]:
        """The matrix (rest, anchor) that takes a polynomial's values at the anchors to its values at the rest.

        It is exact, and is given as integer numerators with their common denominator.
        """
        from flint import fmpq_mat

        def monomials(points: Ints, powers: list[tuple[int, ...]]) -> Any:
            return fmpq_mat([[math.prod(map(pow, point, p)) for p in powers] for point in points.tolist()])

        rows = []
        for order in np.unique(self.orders).tolist():
            powers = _powers(self.d, order - 1)
            inverse = monomials(self.anchors[: len(powers)], powers).inv()
            own = monomials(self.rest[self.orders == order], powers) * inverse
            rows += [row + [0] * (len(self.anchors) - len(row)) for row in own.tolist()]
        numerators, denominator = fmpq_mat(rows).numer_denom()
        return np.array([list(map(int, row)) for row in numerators.tolist()], float), int(denominator)

    @cached_property
    def inner(self) -> np.ndarray:
        """Which of the rest a cruder stencil keeps."""
        shape = _SHAPES[self.d]
        return _within(self.rest, shape, shape.cruder_share) | (self.orders <= self.degree)

    @property
    def coarse(self) -> np.ndarray:
        """Which of the rest belong to the coarser lattice."""
        return _is_coarse(self.rest)


def _powers(d: int, degree: int) -> list[tuple[int, ...]]:
    return sorted((p for p in itertools.product(range(degree + 1), repeat=d) if sum(p) <= degree), key=sum)


def _within(offsets: Ints, shape: _Shape, share: float = 1.0) -> np.ndarray:
    radius = np.where(_is_coarse(offsets), shape.coarse_radius, shape.fine_radius)
    return np.linalg.norm(offsets - 0.5, axis=1) <= share * radius


def _is_coarse(offsets: Ints) -> np.ndarray:
    return (offsets % 2 == 0).all(axis=1)


def _in_design_order(offsets: Ints, anchors: Ints) -> Ints:
    """Those that are not anchors."""
    rank = {parity: k for k, parity in enumerate(parity_classes(offsets.shape[1]))}
    others = set(map(tuple, offsets.tolist())) - set(map(tuple, anchors.tolist()))
    return np.array(sorted(others, key=lambda o: (rank[tuple(v % 2 for v in o)], o)))


@cache
def patch(d: int) -> Patch:
    """That of a cell away from the boundary."""
    shape = _SHAPES[d]
    outwards = [shape.anchor_spacing * k for k in (0, 1, -1, 2, -2, 3, -3)]
    anchors = np.array([[outwards[k] for k in p] for p in _powers(d, shape.degree)])
    reach = math.ceil(shape.coarse_radius)
    box = np.indices((2 * reach + 2,) * d).reshape(d, -1).T - reach
    rest = _in_design_order(box[_within(box, shape)], anchors)
    return Patch(d, shape.degree, anchors, rest, np.full(len(rest), shape.degree + 1))


@lru_cache(maxsize=4096)
def one_sided(d: int, present: bytes, move: tuple[int, ...]) -> Patch:
    """`present` masks the whole patch's offsets that lie in the domain. Its anchors do after a `move`, in cells."""
    whole = patch(d)
    anchors = whole.anchors + 2 * np.array(move)
    others = _in_design_order(whole.offsets[np.frombuffer(present, bool)], anchors)
    orders = [*map(sum, _powers(d, whole.degree)[1:]), *[whole.degree + 1] * len(others)]
    return Patch(d, whole.degree, anchors, np.concatenate([anchors[1:], others]), np.array(orders))
