"""Which engine serves which size, and with how many neighbours. Nothing here depends on the other sizes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gpstudy.engines.base import Engine, Whitening
from gpstudy.engines.dense import Dense
from gpstudy.engines.folded import Folded
from gpstudy.engines.groups import Groups
from gpstudy.engines.lattice import Lattice
from gpstudy.model.data import Data
from gpstudy.model.grid import Grid
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats
from gpstudy.numerics.threads import threads_for

EngineName = Literal["auto", "exact", "sparse"]

EXACT_RANGE = 4096
LARGEST_EXACT = DOUBLE_DOUBLE.largest
_EXACT_RANGE_ON_A_LINE = (
    1023  # stencils there are as good as exact, and reach further up the precision ladder
)
_FOLD_FROM = 256

# By dimension. On scattered points the shared factorisations roughly triple the conditioning sets.
GRID_NEIGHBOURS = {1: 32, 2: 160, 3: 240}
SCATTERED_NEIGHBOURS = {1: 16, 2: 50, 3: 120, 4: 120, 5: 120, 6: 120}


@dataclass(frozen=True)
class Step:
    """When an estimate is made again with more neighbours.

    The error grows quickly with ν, and a count that served every ν would double the time for most data.
    """

    neighbours: int
    tolerance: float  # on the estimate's error, relative above 1
    always_from: float = math.inf  # for large estimates, whose error estimate is now and then small by chance
    largest: float = math.inf  # the size beyond which it would cost much and seldom matter


_GRID_STEPS = {2: (Step(250, 1e-2, 4.5, 100_000),), 3: (Step(430, 7e-3, 3.25, 50_000),)}
_SCATTERED_STEPS = {
    1: (Step(32, 2e-3), Step(64, 2e-3)),
    2: (Step(100, 5e-4, 2.5), Step(200, 2.5e-3, 4.0), Step(400, 4e-3)),
    3: (Step(240, 2e-3, 2.5), Step(480, 5e-3, 3.5, 20_000)),
}
_ALLOWED = {1: 1e-2, 2: 1e-2}


@dataclass(frozen=True)
class Method:
    on_grid: bool
    neighbours: int  # zero for the exact engine
    steps: tuple[Step, ...] = ()
    allowed: float = math.inf  # the error, relative above 1, beyond which a final estimate is not `ok`

    def cruder(self) -> Method:
        """The method against which a sparse one's error is estimated."""
        return Method(self.on_grid, self.neighbours // 2)

    def step_at(self, n: int) -> Step | None:
        """What decides whether an estimate at this size is made again by `finer`, if it ever is."""
        return self.steps[0] if self.steps and n <= self.steps[0].largest else None

    def finer(self) -> Method:
        return Method(self.on_grid, self.steps[0].neighbours, self.steps[1:])


def choose(
    n: int, d: int, grid: Grid | None, engine: EngineName = "auto", neighbours: int | None = None
) -> Method:
    """`grid`, if given, is one whose sequence order the points follow."""
    on_grid = grid is not None and any(level.size == n for level in grid.levels())
    exact_range = _EXACT_RANGE_ON_A_LINE if on_grid and d == 1 else EXACT_RANGE
    if engine == "exact" or (engine == "auto" and n <= exact_range):
        if n > (largest := LARGEST_EXACT * (2 ** min(d, 3) // 2 if on_grid else 1)):
            raise ValueError(
                f"the exact engine takes at most {largest:,} such points, not {n:,}; use engine 'auto'"
            )
        return Method(on_grid and n >= _FOLD_FROM, 0)
    on_grid = on_grid and d in GRID_NEIGHBOURS
    if neighbours:
        return Method(on_grid, neighbours)
    counts, steps = (GRID_NEIGHBOURS, _GRID_STEPS) if on_grid else (SCATTERED_NEIGHBOURS, _SCATTERED_STEPS)
    return Method(on_grid, counts[min(d, 6)], steps.get(d, ()), _ALLOWED.get(d, math.inf))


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
        """As `Engine.whiten`."""
        if method not in self._engines:
            self._engines[method] = self._build(method)
        with threads_for(method.neighbours or sizes[-1]):
            yield from self._engines[method].whiten(kernel, sizes, leave_one_out)

    def _build(self, method: Method) -> Engine:
        m = method.neighbours
        if method.on_grid and self.grid:
            return Lattice(self.grid, self.data, m) if m else Folded(self.grid, self.data)
        return Groups(self.x, self.data, m) if m else Dense(self.x, self.data)
