"""Where points lie. A domain embeds them in a Euclidean space, and the kernel sees the distance there.

A kernel that is positive definite in every dimension, as the Matérn kernel is, stays so on any embedded set.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.numerics.arithmetic import Floats, Ints

_RADIUS = 180 / np.pi  # so that short chords are in degrees of arc
_REGIONAL = 0.5  # the least length of the points' mean unit vector; a filled hemisphere has this one


class Domain(ABC):
    """Points have shape (n, d), in the domain's own coordinates."""

    @property
    @abstractmethod
    def d(self) -> int:
        """The number of inputs, which is the domain's dimension."""

    @abstractmethod
    def from_unit_cube(self, u: Floats) -> Floats:
        """A map onto the domain that keeps evenly spread points evenly spread."""

    def embed(self, x: Floats) -> Floats:
        return x

    @property
    def shares(self) -> Floats:
        """By embedded axis and input: the power of the input's scale in the scale of that axis."""
        return np.eye(self.d)

    @property
    def turns(self) -> bool:
        """Whether a rotation of the first two embedded axes is a rotation within the domain."""
        return self.d == 2

    def linear(self, x: Floats) -> Floats:
        """By input, the coordinate along which a trend is linear; zero where there is none."""
        return x

    def distance(self, x: Floats, y: Floats) -> Floats:
        """Between each of x and each of y."""
        return scipy.spatial.distance.cdist(self.embed(x), self.embed(y))

    def nearest(self, x: Floats, at: Floats, count: int = 1) -> tuple[Floats, Ints]:
        """For each of `at`, the distances to its nearest points of x and their rows, of shape (m, count)."""
        return scipy.spatial.KDTree(self.embed(x)).query(self.embed(at), k=range(1, count + 1))

    def probes(self, count: int) -> Floats:
        """Evenly spread points, always the same, at which to look for the largest gap or error."""
        return self.from_unit_cube(scipy.stats.qmc.Halton(self.d, scramble=False).random(count))


@dataclass(frozen=True)
class Box(Domain):
    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def around(cls, x: Floats) -> Box:
        return cls(tuple(x.min(axis=0).tolist()), tuple(x.max(axis=0).tolist()))

    @property
    def d(self) -> int:
        return len(self.low)

    def from_unit_cube(self, u: Floats) -> Floats:
        return self.low + u * np.subtract(self.high, self.low)


@dataclass(frozen=True)
class Sphere(Domain):
    """Longitude and latitude in degrees, then any further inputs, with the chordal distance in degrees of arc.

    For data in one region, the embedded axes point east, north and up at its `centre`, so that the first two
    inputs' scales and a rotation mean what they do on a map. Otherwise the scale of latitude is that of the
    polar axis.
    """

    centre: tuple[float, float] | None = None
    further: Box = Box((), ())

    @classmethod
    def around(cls, x: Floats) -> Sphere:
        a, b, c = mean = _unit_vectors(x).mean(axis=0)
        # Rounded, so that the frame does not depend on the order of the points.
        centre = np.degrees([np.arctan2(b, a), np.arctan2(c, np.hypot(a, b))]).round(6).tolist()
        return cls((centre[0], centre[1]) if np.linalg.norm(mean) > _REGIONAL else None, Box.around(x[:, 2:]))

    @property
    def d(self) -> int:
        return 2 + self.further.d

    def from_unit_cube(self, u: Floats) -> Floats:
        latitude = np.degrees(np.arcsin(2 * u[:, 1] - 1))
        return np.column_stack([360 * u[:, 0] - 180, latitude, self.further.from_unit_cube(u[:, 2:])])

    def embed(self, x: Floats) -> Floats:
        vectors = _unit_vectors(x)
        if self.centre:
            longitude, latitude = self.centre
            frame = _unit_vectors(np.array([[longitude + 90, 0], [longitude, latitude + 90], self.centre]))
            vectors = np.einsum("ij,kj->ik", vectors, frame)
        return np.column_stack([_RADIUS * vectors, x[:, 2:]])

    @property
    def shares(self) -> Floats:
        own = np.array([[1, 0], [0, 1], [0.5, 0.5]] if self.centre else [[1, 0], [1, 0], [0, 1]], float)
        return np.vstack([np.pad(own, ((0, 0), (0, self.further.d))), np.eye(self.d)[2:]])

    @property
    def turns(self) -> bool:
        return self.d == 2 and self.centre is not None

    def linear(self, x: Floats) -> Floats:
        """Longitude counts from the centre. Around the whole globe, no linear function of it is continuous."""
        east = (x[:, 0] - self.centre[0] + 180) % 360 - 180 if self.centre else np.zeros(len(x))
        return np.column_stack([east, x[:, 1:]])


def _unit_vectors(x: Floats) -> Floats:
    """Longitudes 360° apart give the same bits, and so do all longitudes at a pole."""
    longitude, latitude = np.radians(x[:, 0] % 360), np.radians(x[:, 1])
    across = np.where(abs(x[:, 1]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
