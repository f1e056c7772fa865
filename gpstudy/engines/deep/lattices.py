"""The levels of a domain's dyadic design: their sizes, and how the first of them are computed in full."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from gpstudy.engines.choice import EngineName, Method, choose
from gpstudy.model.designs import Dyadic
from gpstudy.model.grid import Grid
from gpstudy.model.regions import Cube, Region
from gpstudy.numerics.arithmetic import Floats

# By dimension: the last level on the exact engine, and the last that is visited. Larger exact levels would take
# minutes for a smooth kernel with a long lengthscale. Off the cube the points count as scattered, which costs more.
_ON_THE_CUBE = {1: (7, 12), 2: (4, 8), 3: (4, 5), 4: (3, 3)}
_OFF_THE_CUBE = {2: (4, 6), 3: (3, 4)}


@dataclass(frozen=True)
class Lattices:
    region: Region
    last_exact: int
    base: int

    @classmethod
    def of(cls, region: Region) -> Lattices:
        region = Cube(1) if region.d == 1 else region  # on a line, the ball is the same interval
        return cls(region, *(_ON_THE_CUBE if isinstance(region, Cube) else _OFF_THE_CUBE)[region.d])

    @property
    def d(self) -> int:
        return self.region.d

    @property
    def first(self) -> int:
        """The first level that has any points."""
        return 1 if self.size(1) else 2

    def size(self, level: int) -> int:
        return _size(self.region, level)

    def grid(self, level: int) -> Grid | None:
        return self.region.design(Dyadic()).grid(self.size(level), self.d)

    def points(self, level: int) -> Floats:
        return self.region.design(Dyadic()).points(self.size(level), self.d, np.random.default_rng(0))

    def method(self, level: int) -> Method:
        """For a level that is visited. The sparse engine passes through the smaller ones on its way to the base."""
        engine: EngineName = "exact" if level <= self.last_exact else "sparse"
        return choose(self.size(level), self.d, self.grid(level), engine)


@cache
def _size(region: Region, level: int) -> int:
    return region.lattice_size(level)
