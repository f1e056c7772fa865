"""The domains of a study. Each lies in the unit cube, and takes its designs from the cube's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from gpstudy.model.designs import Design, Dyadic, Greedy, Kronecker, Mapped
from gpstudy.model.domain import Domain
from gpstudy.model.geometry import corners, fill_distance, largest_gap
from gpstudy.model.grid import Grid, PeriodicGrid
from gpstudy.numerics.arithmetic import Floats

_FEWEST_PROBES = 2048
_MOST_COUNTED = 25  # the binary logarithm of the most rows of a lattice whose points are counted
_INSET = 2.0**-40  # of points on the boundary, since a truth is defined on the open domain


@dataclass(frozen=True)
class Region(Domain):
    """A part of the unit cube. A new one defines `contains`."""

    dimension: int
    keeps_spacing: ClassVar[bool] = True  # whether a quasi-uniform design of the cube stays so
    holds_cut_off: ClassVar[bool] = True  # whether the support of the built-in truths' cut-off lies inside

    @property
    def d(self) -> int:
        return self.dimension

    @property
    def embedded_dimension(self) -> int:
        return self.d

    @property
    def shares(self) -> Floats:
        return np.eye(self.d)[np.arange(self.embedded_dimension) % self.d]

    def contains(self, x: Floats) -> np.ndarray:
        return np.ones(len(x), bool)

    def from_unit_cube(self, u: Floats) -> Floats:
        """Points outside are left out."""
        return u[self.contains(u)]

    def nearby(self, x: Floats) -> Floats:
        """Points of the closed domain in place of points in or near it. Some may be left out."""
        return self.from_unit_cube(x.clip(0, 1))

    def extremes(self) -> Floats:
        """Points on the boundary, where a design's gaps and errors tend to be largest."""
        return self.from_unit_cube(corners(self.d))

    def inner_extremes(self) -> Floats:
        """The same, just inside."""
        return self.from_unit_cube(abs(corners(self.d) - _INSET))

    def is_inner(self, x: Floats) -> np.ndarray:
        """Whether each point lies well away from the cube's boundary. If none does, all count."""
        inner = abs(x - 0.5).max(axis=1) <= 0.25
        return inner if inner.any() else ~inner

    def to_truth(self, x: Floats, cut_off: bool) -> Floats:
        """Where a built-in truth, which is a function on the cube, is evaluated for these points."""
        return x

    def from_truth(self, u: Floats, cut_off: bool) -> Floats:
        """The inverse. Points that have no place in the closed domain are left out."""
        return self.from_unit_cube(u)

    def lattice(self) -> Design:
        """What the dyadic design is here."""
        return _InnerLattice(self)

    def lattice_size(self, level: int) -> int:
        """The number of points up to a level. Where that is not known, sizes only grow as it would."""
        return 2 ** (level * self.d)

    def design(self, of_cube: Design) -> Design:
        if isinstance(of_cube, Dyadic):
            return self.lattice()
        if isinstance(of_cube, Greedy):
            return Greedy(Mapped(Kronecker(), self.from_unit_cube), self.embed)
        return Mapped(of_cube, self.from_unit_cube, self.keeps_spacing)

    def fill_distance(self, x: Floats) -> float:
        """In the distance that the kernel sees, by a search that keeps closing in on the emptiest places."""
        count, tree = max(2 * len(x), _FEWEST_PROBES), scipy.spatial.KDTree(self.embed(x))
        probes = Mapped(Kronecker(), self.from_unit_cube).points(count, self.d, np.random.default_rng(0))
        start = np.concatenate([self.extremes(), probes])
        return largest_gap(
            lambda at: tree.query(self.embed(at))[0], start, count ** (-1 / self.d), self.nearby
        )


@dataclass(frozen=True)
class _InnerLattice(Design):
    """The points of the cube's lattice that lie in the region."""

    region: Region

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return Mapped(Dyadic(), self.region.from_unit_cube).points(n, d, rng)

    def sizes(self, max_n: int, d: int) -> list[int]:
        sizes = [0]
        while sizes[-1] <= max_n:
            sizes.append(self.region.lattice_size(len(sizes)))
        return [n for n in sizes if 1 < n <= max_n]


class Cube(Region):
    def lattice_size(self, level: int) -> int:
        return (2**level - 1) ** self.d

    def from_unit_cube(self, u: Floats) -> Floats:
        return u

    def design(self, of_cube: Design) -> Design:
        return of_cube

    def fill_distance(self, x: Floats) -> float:
        return fill_distance(x)


class Ball(Region):
    """The open ball of radius ½ about the centre of the cube."""

    def contains(self, x: Floats) -> np.ndarray:
        return ((x - 0.5) ** 2).sum(axis=1) < 0.25

    def nearby(self, x: Floats) -> Floats:
        return 0.5 + (x - 0.5) / np.maximum(2 * np.linalg.norm(x - 0.5, axis=1, keepdims=True), 1)

    def extremes(self) -> Floats:
        """Along the axes and the diagonals."""
        return self.nearby(np.concatenate([corners(self.d), 0.5 + np.eye(self.d), 0.5 - np.eye(self.d)]))

    def inner_extremes(self) -> Floats:
        return 0.5 + (self.extremes() - 0.5) * (1 - _INSET)

    def from_truth(self, u: Floats, cut_off: bool) -> Floats:
        return u[((u - 0.5) ** 2).sum(axis=1) <= 0.25 + _INSET]

    def lattice_size(self, level: int) -> int:
        """Far beyond any size that can be visited, it is the volume."""
        if level * (self.d - 1) > _MOST_COUNTED:
            return round(math.pi ** (self.d / 2) / math.gamma(self.d / 2 + 1) * 2.0 ** (self.d * (level - 1)))
        radius, room = 2 ** (level - 1), np.array([4 ** (level - 1)])
        for _ in range(self.d - 1):
            room = (room[:, None] - np.arange(1 - radius, radius) ** 2).ravel()
            room = room[room > 0]
        return int((2 * np.ceil(np.sqrt(room)) - 1).sum())


class LShape(Region):
    """The cube without its points that have x₁ ≥ ½ and x₂ ≥ ½. Truths with the cut-off shrink into (0, ½)^d."""

    def contains(self, x: Floats) -> np.ndarray:
        return x[:, :2].min(axis=1) < 0.5

    def nearby(self, x: Floats) -> Floats:
        x, outside = x.clip(0, 1), np.flatnonzero(~self.contains(x))
        x[outside, x[outside, :2].argmin(axis=1)] = 0.5
        return x

    def extremes(self) -> Floats:
        """The corners of its two arms."""
        arms = [corners(self.d) * np.where(np.arange(self.d) == axis, 0.5, 1) for axis in (0, 1)]
        return np.unique(np.concatenate(arms), axis=0)

    def inner_extremes(self) -> Floats:
        return abs(self.extremes() - _INSET)

    def to_truth(self, x: Floats, cut_off: bool) -> Floats:
        return 2 * x if cut_off else x

    def from_truth(self, u: Floats, cut_off: bool) -> Floats:
        return u / 2 if cut_off else u[(u[:, :2] <= 0.5).any(axis=1)]

    def lattice_size(self, level: int) -> int:
        side = 2**level - 1
        return side ** (self.d - 2) * (side**2 - 4 ** (level - 1))


class _Closed(Region):
    """A manifold without a boundary."""

    def extremes(self) -> Floats:
        return self.probes(1)[:0]

    def inner_extremes(self) -> Floats:
        return self.extremes()

    def is_inner(self, x: Floats) -> np.ndarray:
        return np.ones(len(x), bool)


class RoundSphere(_Closed):
    """The d-sphere of radius ½ about the centre of the cube in d + 1 dimensions, with the chordal distance.

    A built-in truth is a function of the first d coordinates, and so is the same on both hemispheres.
    """

    keeps_spacing = False

    @property
    def embedded_dimension(self) -> int:
        return self.d + 1

    def from_unit_cube(self, u: Floats) -> Floats:
        """It keeps areas. The height on a k-sphere has the distribution Beta(k/2, k/2)."""
        x = np.column_stack([np.cos(2 * np.pi * u[:, 0]), np.sin(2 * np.pi * u[:, 0])])
        for k in range(2, self.d + 1):
            height = 2 * scipy.special.betaincinv(k / 2, k / 2, u[:, k - 1 : k]) - 1
            x = np.column_stack([x * np.sqrt(1 - height**2), height])
        return 0.5 + x / 2

    def nearby(self, x: Floats) -> Floats:
        return 0.5 + (x - 0.5) / (2 * np.linalg.norm(x - 0.5, axis=1, keepdims=True))

    def to_truth(self, x: Floats, cut_off: bool) -> Floats:
        return x[:, :-1]

    def from_truth(self, u: Floats, cut_off: bool) -> Floats:
        room = 0.25 - ((u - 0.5) ** 2).sum(axis=1)
        return np.column_stack([u[room > 0], 0.5 + np.sqrt(room[room > 0])])

    def lattice(self) -> Design:
        return _CubedSphere(self)

    def lattice_size(self, level: int) -> int:
        steps = 2 ** (level - 1)
        return (steps + 1) ** (self.d + 1) - (steps - 1) ** (self.d + 1)


class _CubedSphere(_InnerLattice):
    """The lattice on the faces of the cube, projected onto the sphere so that its steps make equal angles."""

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        levels = [corners(d + 1)]
        while sum(map(len, levels)) < n:
            steps = 2 ** len(levels)
            face = np.indices((steps + 1,) * d).reshape(d, -1).T
            face = face[(face % 2).any(axis=1)]
            faces = [np.insert(face, axis, end, axis=1) for axis in range(d + 1) for end in (0, steps)]
            # A point on an edge belongs to the first of its faces. Centres of cells come first, as in the cube.
            new = np.concatenate([f[(f[:, : k // 2] % steps).all(axis=1)] for k, f in enumerate(faces)])
            levels.append(new[np.argsort(-(new % 2).sum(axis=1), kind="stable")] / steps)
        return self.region.nearby(0.5 + np.tan(np.pi / 2 * (np.concatenate(levels)[:n] - 0.5)))


class Torus(_Closed):
    """The cube with opposite faces joined. Each axis is bent into a circle, and the distance is chordal."""

    @property
    def embedded_dimension(self) -> int:
        return 2 * self.d

    def from_unit_cube(self, u: Floats) -> Floats:
        return u

    def embed(self, x: Floats) -> Floats:
        angles = 2 * np.pi * (x - np.rint(x))
        return np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.pi)

    def nearby(self, x: Floats) -> Floats:
        return x % 1

    def lattice(self) -> Design:
        return _PeriodicLattice()


class _PeriodicLattice(Dyadic):
    """Complete levels have n = 2^(l d) points."""

    def grid(self, n: int, d: int) -> Grid:
        side = 2 ** math.ceil((n - 1).bit_length() / d)
        return PeriodicGrid((side,) * d, (1 / side,) * d)


REGIONS: dict[str, type[Region]] = {
    "cube": Cube,
    "ball": Ball,
    "l_shape": LShape,
    "sphere": RoundSphere,
    "torus": Torus,
}
