"""Designs: nested sequences of points in the open unit cube."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from gpstudy.model.grid import Grid
from gpstudy.numerics.arithmetic import Floats

_FAIR_TRIAL, _LEAST_SHARE = 10**5, 0.01  # points of the cube, and the part of them that a domain must keep


class Design(ABC):
    """A new design defines `points`, whose first rows must not depend on n."""

    @abstractmethod
    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats: ...

    def quasi_uniform(self, d: int) -> bool:
        """Whether the fill distance stays within a constant of the separation radius (Definition 3.2)."""
        return True

    def sizes(self, max_n: int, d: int) -> list[int]:
        """Powers of two from 4, and max_n."""
        return sorted({max_n, *(2**k for k in range(2, max_n.bit_length()))})

    def grid(self, n: int, d: int) -> Grid | None:
        """A grid of at least n points of which the design is the sequence order, if there is one."""
        return None


class Dyadic(Design):
    """The interior lattice, coarse to fine, with complete levels at n = (2^l − 1)^d."""

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return self.grid(n, d).points()[:n]

    def sizes(self, max_n: int, d: int) -> list[int]:
        return [level.size for level in self.grid(max_n, d).levels() if 1 < level.size <= max_n]

    def grid(self, n: int, d: int) -> Grid:
        level = 1
        while (2**level - 1) ** d < n:
            level += 1
        return Grid((2**level - 1,) * d, (2.0**-level,) * d)


class Kronecker(Design):
    """Fractional parts of the multiples of (2^(j/(d+1)))_j, a badly approximable vector."""

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return np.arange(1, n + 1)[:, None] * (2 ** (np.arange(1, d + 1) / (d + 1)) - 1) % 1


@dataclass(frozen=True)
class Greedy(Design):
    """Each point is the farthest from those before, among 8 to 16 times as many candidates.

    It starts from the centre of the cube. On another domain, give the candidates and the embedding.
    """

    candidates: Design | None = None
    embed: Callable[[Floats], Floats] = np.asarray

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        x = self.candidates.points(1, d, rng) if self.candidates else np.full((1, d), 0.5)
        while len(x) < n:
            end = max(256, 2 * len(x))
            candidates = (self.candidates or Kronecker()).points(8 * end, d, rng)
            chosen = farthest_first(self.embed(candidates), self.embed(x), min(n, end) - len(x))
            x = np.concatenate([x, candidates[chosen]])
        return x


@dataclass(frozen=True)
class Mapped(Design):
    """A design of the cube, taken onto another domain by a map that may leave points out."""

    design: Design
    onto: Callable[[Floats], Floats]
    keeps_spacing: bool = True

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        count, state = n, rng.bit_generator.state
        while len(x := self.onto(self.design.points(count, d, rng))) < n:
            if count > _FAIR_TRIAL and len(x) < _LEAST_SHARE * count:
                raise ValueError(
                    f"only {len(x):,} of {count:,} points of the unit cube lie in the domain; "
                    f"scale it to fill at least {_LEAST_SHARE:.0%} of the cube"
                )
            count, rng.bit_generator.state = 2 * count, state
        return x[:n]

    def quasi_uniform(self, d: int) -> bool:
        return self.design.quasi_uniform(d) and (self.keeps_spacing or d == 1)


class Halton(Design):
    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return scipy.stats.qmc.Halton(d, scramble=False).fast_forward(1).random(n)

    def quasi_uniform(self, d: int) -> bool:
        return d == 1


class Sobol(Halton):
    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return scipy.stats.qmc.Sobol(d, scramble=False).fast_forward(1).random(n)


class Random(Design):
    """Independent uniform points, the same for every replicate."""

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(2.0**-53, 1, (n, d))

    def quasi_uniform(self, d: int) -> bool:
        return False


DESIGNS: dict[str, Design] = {
    "dyadic": Dyadic(),
    "greedy": Greedy(),
    "kronecker": Kronecker(),
    "halton": Halton(),
    "sobol": Sobol(),
    "random": Random(),
}


def farthest_first(candidates: Floats, taken: Floats, count: int) -> np.ndarray:
    """The rows of `count` candidates, each the farthest from `taken` and from those before it."""
    from gpstudy.numerics import tree_loops

    gaps = (
        scipy.spatial.KDTree(taken).query(candidates)[0] if len(taken) else np.full(len(candidates), np.inf)
    )
    return tree_loops.farthest(tree_loops.build(candidates), gaps**2, count)
