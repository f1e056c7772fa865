"""Which engine serves which size, and with how many neighbours. Nothing here depends on the other sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gpstudy.engines.base import Engine, Whitening
from gpstudy.engines.dense import Dense
from gpstudy.engines.folded import Folded
from gpstudy.engines.groups import Groups
from gpstudy.engines.lattice import Lattice
from gpstudy.engines.torus import Circulant
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid, PeriodicGrid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats
from gpstudy.numerics.threads import threads_for

EngineName = Literal["auto", "exact", "sparse"]

EXACT_RANGE = 4096
LARGEST_EXACT = DOUBLE_DOUBLE.largest
# On a grid in d = 1 the sparse engine takes over sooner. Its stencils are as good as exact there, and being small
# they can reach further up the precision ladder.
_EXACT_RANGE_ON_A_LINE = 1023
_FOLD_FROM = 256  # the fewest points of a grid for which `Folded` is used in place of `Dense`

# The default neighbour counts, by dimension. Scattered points need fewer, because nearby points pool their
# neighbours, which roughly triples each one's conditioning set.
GRID_NEIGHBOURS = {1: 32, 2: 160, 3: 240}
SCATTERED_NEIGHBOURS = {1: 16, 2: 50, 3: 120, 4: 120, 5: 120, 6: 120}

# An estimate may have its neighbour count m doubled as long as m and n m² stay within these two limits.
_MOST_NEIGHBOURS, _MOST_WORK = 512, 2e11
# An estimate may move by d² times these when its neighbours are halved. Scattered points pool their neighbours,
# so halving changes less there, and their tolerance is tighter.
_GRID_TOLERANCE, _SCATTERED_TOLERANCE = 0.002, 0.001
_TOLERANCE_OF_A_FIXED_COUNT = 0.05


@dataclass(frozen=True)
class Method:
    """The settings that identify an engine, and the rule for its error. `Sample` builds the engine from them."""

    on_grid: bool
    neighbours: int  # zero for the exact engine
    tolerance: float = math.inf  # on how far an estimate moves when the neighbours are halved
    adaptive: bool = False  # whether an estimate that moves further gets more neighbours
    periodic: bool = False  # whether the grid is the torus's

    def cruder(self) -> Method:
        """The method against which a sparse one's error is estimated."""
        return Method(self.on_grid, self.neighbours // 2)

    def refinements(self, n: int) -> Iterator[Method]:
        """The methods with twice, four times, … the neighbours that the budget allows at this size."""
        count = 2 * self.neighbours
        while self.adaptive and count <= _MOST_NEIGHBOURS and n * count**2 <= _MOST_WORK:
            yield replace(self, neighbours=count)
            count *= 2


@dataclass(frozen=True)
class Request:
    """What `choose` knows of one size when it looks for an engine."""

    n: int
    d: int
    grid: Grid | None  # the complete grid that the points form, if they do
    engine: EngineName
    neighbours: int | None

    @property
    def wants_exact(self) -> bool:
        exact_range = _EXACT_RANGE_ON_A_LINE if self.grid and self.d == 1 else EXACT_RANGE
        return self.engine == "exact" or (self.engine == "auto" and self.n <= exact_range)

    @property
    def on_flat_grid(self) -> bool:
        return self.grid is not None and not isinstance(self.grid, PeriodicGrid)


def _exact(request: Request, on_grid: bool) -> Method:
    if request.n > (largest := LARGEST_EXACT * (2 ** min(request.d, 3) // 2 if on_grid else 1)):
        raise ValueError(
            f"the exact engine takes at most {largest:,} such points, not {request.n:,}; use engine 'auto'"
        )
    return Method(on_grid, 0)


def _sparse(request: Request, on_grid: bool, count: int, tolerance: float) -> Method:
    if request.neighbours:
        return Method(on_grid, request.neighbours, _TOLERANCE_OF_A_FIXED_COUNT)
    return Method(on_grid, count, tolerance * request.d**2, adaptive=True)


@dataclass(frozen=True)
class Offer:
    """An engine: the requests that it suits, the method by which it would serve them, and how to build it."""

    kind: tuple[bool, bool, bool]  # whether its methods are on a grid, sparse and periodic
    suits: Callable[[Request], bool]
    method: Callable[[Request], Method]
    build: Callable[[Any, int], Engine]  # from a Sample and a neighbour count


# The first that suits a request serves it.
ENGINES = (
    Offer(
        (True, False, True),
        lambda request: isinstance(request.grid, PeriodicGrid) and request.engine != "sparse",
        lambda request: Method(True, 0, periodic=True),
        lambda sample, m: Circulant(sample.grid, sample.data),
    ),
    Offer(
        (True, False, False),
        lambda request: request.wants_exact and request.on_flat_grid and request.n >= _FOLD_FROM,
        lambda request: _exact(request, on_grid=True),
        lambda sample, m: Folded(sample.grid, sample.data),
    ),
    Offer(
        (False, False, False),
        lambda request: request.wants_exact,
        lambda request: _exact(request, on_grid=False),
        lambda sample, m: Dense(sample.x, sample.data),
    ),
    Offer(
        (True, True, False),
        lambda request: request.on_flat_grid and request.d in GRID_NEIGHBOURS,
        lambda request: _sparse(request, True, GRID_NEIGHBOURS[request.d], _GRID_TOLERANCE),
        lambda sample, m: Lattice(sample.grid, sample.data, m),
    ),
    Offer(
        (False, True, False),
        lambda request: True,
        lambda request: _sparse(
            request, False, SCATTERED_NEIGHBOURS[min(request.d, 6)], _SCATTERED_TOLERANCE
        ),
        lambda sample, m: Groups(sample.x, sample.data, m),
    ),
)


def choose(
    n: int, d: int, grid: Grid | None, engine: EngineName = "auto", neighbours: int | None = None
) -> Method:
    """Pick the method for the first n points. If a `grid` is given, the points must follow its sequence order."""
    level = next((level for level in grid.levels() if level.size == n), None) if grid else None
    request = Request(n, d, level, engine, neighbours)
    return next(offer.method(request) for offer in ENGINES if offer.suits(request))


def by_method(methods: Mapping[int, Method]) -> dict[Method, list[int]]:
    """The sizes that each method serves."""
    return {method: [n for n in methods if methods[n] == method] for method in methods.values()}


@dataclass
class Sample:
    """Points in sequence order with their data, and the engines that have been built for them."""

    x: Floats
    data: Data
    grid: Grid | None = None
    _engines: dict[Method, Engine] = field(default_factory=dict, repr=False)

    def whiten(
        self, method: Method, kernel: Kernel, sizes: Sequence[int], leave_one_out: bool
    ) -> Iterator[Whitening]:
        """Call `Engine.whiten` on the method's engine, with a number of threads that suits its matrices."""
        engine = self.engine(method)
        with threads_for(method.neighbours or sizes[-1]):
            yield from engine.whiten(kernel, sizes, leave_one_out)

    def engine(self, method: Method) -> Engine:
        if method not in self._engines:
            self._engines[method] = self._build(method)
        return self._engines[method]

    def _build(self, method: Method) -> Engine:
        kind = method.on_grid and self.grid is not None, method.neighbours > 0, method.periodic
        return next(offer for offer in ENGINES if offer.kind == kind).build(self, method.neighbours)
