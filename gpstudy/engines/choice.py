"""Which engine serves which size, and with how many neighbours. Nothing here depends on the other sizes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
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

# The budget within which an estimate may have its neighbours doubled: a count, and points times its square.
_MOST_NEIGHBOURS, _MOST_WORK = 512, 2e11
# On an estimate, in units of d². Scattered points pool their neighbours, so halving those changes less.
_GRID_TOLERANCE, _SCATTERED_TOLERANCE = 0.002, 0.001
_TOLERANCE_OF_A_FIXED_COUNT = 0.05


@dataclass(frozen=True)
class Method:
    on_grid: bool
    neighbours: int  # zero for the exact engine
    tolerance: float = math.inf  # on how far an estimate moves when the neighbours are halved
    adaptive: bool = False  # whether an estimate that moves further gets more neighbours

    def cruder(self) -> Method:
        """The method against which a sparse one's error is estimated."""
        return Method(self.on_grid, self.neighbours // 2)

    def refinements(self, n: int) -> Iterator[Method]:
        """The methods with twice, four times, … the neighbours that the budget allows at this size."""
        count = 2 * self.neighbours
        while self.adaptive and count <= _MOST_NEIGHBOURS and n * count**2 <= _MOST_WORK:
            yield replace(self, neighbours=count)
            count *= 2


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
        return Method(on_grid, neighbours, _TOLERANCE_OF_A_FIXED_COUNT)
    if on_grid:
        return Method(True, GRID_NEIGHBOURS[d], _GRID_TOLERANCE * d**2, adaptive=True)
    return Method(False, SCATTERED_NEIGHBOURS[min(d, 6)], _SCATTERED_TOLERANCE * d**2, adaptive=True)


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
