"""The deep parts of the measures `smoothness`, `scale` and `prediction`.

Their numbers span hundreds of orders of magnitude, so all but the estimates of ν are stored as logarithms.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gpstudy.engines.deep.lattices import Lattices
from gpstudy.estimators.all_levels import AllLevels
from gpstudy.estimators.deep import errors_on_levels, estimate_on_levels, fit_on_levels
from gpstudy.estimators.extensions import UserEstimator, estimator_of, family_of
from gpstudy.estimators.objectives import ESTIMATORS, FAMILIES, Family
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS
from gpstudy.measures.base import Arrays, Cost, Task, Variable, label_of, status_variable
from gpstudy.measures.costs import kernel_cost, search_cost
from gpstudy.measures.depth import WithDeepLevels
from gpstudy.measures.sampled import by_nu0
from gpstudy.model.data import Evaluated, Stored
from gpstudy.model.streams import stream
from gpstudy.model.truths import UserTruth, Weierstrass
from gpstudy.numerics.arithmetic import FLOAT64

# By dimension: the seconds and bytes that one level of one function takes, if it has one cusp.
_LEVEL_COST = {1: (0.005, 2e4), 2: (0.015, 2e5), 3: (0.1, 1.5e6), 4: (1.0, 8e6)}
_ROUGH_EVERYWHERE = 20  # times the seconds
_ONE_SIDED_SECONDS = {1: 0.2, 2: 5.0, 3: 15.0, 4: 60.0}  # for one function's stencils beside the boundary


class Deep(WithDeepLevels):
    """What the deep parts share. Nothing in them depends on `max_n` or on the engine."""

    level_axis: ClassVar[str] = "level"

    by_default: tuple[int, ...] = ()  # the dimensions for which the config gives no `max_level`

    def lattices(self, d: int) -> Lattices:
        return Lattices.of(self.region(d))

    def levels(self, d: int) -> list[int]:
        return self.kept(self.level_axis, range(self.lattices(d).first, self.top_level(d) + 1))

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return {self.level_axis: self.levels(d)}

    def identity(self, d: int) -> dict[str, Any]:
        return {key: value for key, value in super().identity(d).items() if key != "max_n"}

    @property
    def needs_values(self) -> bool:
        return False

    def own_points(self, d: int) -> int:
        return {1: 10**4, 2: 3 * 10**5}.get(d, 10**6) if isinstance(self.truth, UserTruth) else 0

    def is_optional(self, d: int) -> bool:
        return d in self.by_default and isinstance(self.truth, UserTruth)

    def block(self, d: int) -> int:
        return {1: 8, 2: 4}.get(d, 1)

    def all_levels(self, task: Task, cv: bool, top: int) -> AllLevels:
        d, series = task.d, [(nu0, replicate) for nu0 in task.nu0 for replicate in task.replicates]
        functions, lattices = self.functions(task), self.lattices(d)
        x, any_precision = lattices.points(min(lattices.base, top)), self.truth.any_precision
        data = (
            Evaluated(functions, x)
            if any_precision
            else Stored(np.column_stack([f(x, FLOAT64) for f in functions]))
        )
        draws = [stream(task.seed, "cells", d, *labels) for labels in series]
        followed = list(zip(functions, draws, strict=True))
        return AllLevels(lattices, top, self.kernel.lengthscale, data, followed, any_precision, cv)

    def _cost(self, task: Task, searches: int, kernels: int, cv: bool, amplitudes: int = 1) -> Cost:
        """For so many searches and fixed kernels."""
        d, series = task.d, len(task.nu0) * len(task.replicates)
        lattices = self.lattices(d)
        top = max(self.levels(d), default=lattices.first)
        base = min(lattices.base, top)
        methods = {lattices.size(k): lattices.method(k) for k in range(lattices.first, base + 1)}
        visited = [kernel_cost(methods, d, series, cv, kernels)]
        if searches:
            visited.append(search_cost(self, task, methods, cv, searches * amplitudes, amplitudes))
        seconds, memory = _LEVEL_COST[d]
        seconds = seconds * (_ROUGH_EVERYWHERE if isinstance(self.truth, Weierstrass) else 1)
        near_the_boundary = top > base and (self.domain != "cube" or self.truth.kind == "singular")
        return Cost(
            sum(part.seconds for part in visited)
            + series * near_the_boundary * _ONE_SIDED_SECONDS[d]
            + series * (top - base) * (seconds + 1e-4 * searches * amplitudes),
            max(part.memory for part in visited) + int(2e8 + series * (top - base) * memory),
        )


class DeepSmoothness(Deep):
    _CELL: ClassVar = ("estimator", "nu0", "d", "level", "amplitude", "replicate")
    variables: ClassVar[dict[str, Variable]] = {
        "deep_nu": Variable(_CELL, "the estimate of ν on the lattice of spacing 2^−level"),
        "deep_status": status_variable(*_CELL),
        "deep_error": Variable(
            _CELL, "numerical error of ν: the search's, plus the change from cruder samples"
        ),
    }
    extends_along: ClassVar[dict[str, str]] = {
        "level": "max_level",
        "estimator": "estimators",
        "amplitude": "amplitudes",
    }

    estimators: tuple[str | UserEstimator, ...]
    amplitudes: tuple[float, ...]
    bounds: tuple[float, float]

    @property
    def _cross_validates(self) -> bool:
        return "cv" in map(family_of, self.estimators)

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        labels = {"estimator": [label_of(e) for e in self.estimators], "amplitude": self.amplitudes}
        return super().coordinates(d) | labels

    def cost(self, task: Task) -> Cost:
        return self._cost(task, len(self.estimators), 0, self._cross_validates, len(self.amplitudes))

    def compute(self, task: Task) -> Arrays:
        levels = self.levels(task.d)
        all_levels = self.all_levels(task, self._cross_validates, max(levels))
        log_weights = 2 * np.log(np.divide(self.amplitudes, self.kernel.scale))
        estimators = [estimator_of(entry) for entry in self.estimators]
        found = estimate_on_levels(all_levels, levels, estimators, log_weights, self.bounds)
        return {f"deep_{name}": by_nu0(found[name], task) for name in ("nu", "status", "error")}


class DeepScale(Deep):
    _CELL: ClassVar = ("estimator", "nu0", "d", "level", "nu", "replicate")
    variables: ClassVar[dict[str, Variable]] = {
        "deep_log_data_fit": Variable(
            _CELL, "the logarithm of `data_fit` on the lattice of spacing 2^−level"
        ),
        "deep_log_added_fit": Variable(_CELL[1:], "the logarithm of what the level adds to ML's data fit"),
        "deep_status": status_variable(*_CELL),
        "deep_error": Variable(_CELL, "the change in `deep_log_data_fit` from cruder samples"),
    }
    extends_along: ClassVar[dict[str, str]] = {"level": "max_level", "estimator": "estimators", "nu": "nu"}

    estimators: tuple[Family, ...]
    nu: tuple[float, ...]

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"estimator": self.estimators, "nu": self.nu}

    def cost(self, task: Task) -> Cost:
        return self._cost(task, 0, len(self.nu), "cv" in self.estimators)

    def compute(self, task: Task) -> Arrays:
        levels, wanted = self.levels(task.d), [FAMILIES.index(name) for name in self.estimators]
        all_levels = self.all_levels(task, "cv" in self.estimators, max(levels))
        found = [fit_on_levels(all_levels, levels, nu) for nu in self.nu]
        stacked = {name: np.stack([each[name] for each in found], axis=-2) for name in found[0]}
        return {"deep_log_added_fit": by_nu0(stacked.pop("log_added_fit"), task, 0)} | {
            f"deep_{name}": by_nu0(array[wanted], task) for name, array in stacked.items()
        }


class DeepPrediction(Deep):
    """Predict the centres of the next level's cells. Only the errors that the function's roughness causes count.

    The coverage of credible intervals already has a dimension `level`, so here it is called `lattice_level`.
    """

    _CELL: ClassVar = ("nu0", "d", "lattice_level", "model", "replicate")
    variables: ClassVar[dict[str, Variable]] = {
        "deep_nu": Variable(_CELL, "the model's ν on the lattice of spacing 2^−lattice_level"),
        "deep_status": status_variable(*_CELL),
        "deep_log_data_fit": Variable(_CELL, "the logarithm of `data_fit`"),
        "deep_log_largest_error": Variable(
            _CELL, "the logarithm of the largest |f − mean| inside the domain"
        ),
        "deep_log_largest_score": Variable(_CELL, "the logarithm of the largest standard score there"),
    }
    extends_along: ClassVar[dict[str, str]] = {"lattice_level": "max_level", "model": "nu"}
    level_axis: ClassVar[str] = "lattice_level"

    nu: tuple[float | str, ...]

    def levels(self, d: int) -> list[int]:
        return [level for level in super().levels(d) if level >= self.lattices(d).base]

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"model": [str(nu) for nu in self.nu]}

    def cost(self, task: Task) -> Cost:
        searches = sum(isinstance(nu, str) for nu in self.nu)
        return self._cost(task, searches, len(self.nu) - searches, cv=False)

    def _fit(self, all_levels: AllLevels, levels: list[int], nu: float | str) -> dict[str, np.ndarray]:
        """The model's ν, the data fit and their status, by level and series."""
        if isinstance(nu, str):
            log_weight = np.array([-2 * math.log(self.kernel.scale)])
            found = estimate_on_levels(all_levels, levels, [ESTIMATORS[nu]], log_weight, DEFAULT_BOUNDS)
            return {name: found[name][0, :, 0] for name in ("nu", "status", "log_data_fit")}
        found = fit_on_levels(all_levels, levels, nu)
        status, log_data_fit = found["status"][0], found["log_data_fit"][0]
        return {"nu": np.full(status.shape, nu), "status": status, "log_data_fit": log_data_fit}

    def compute(self, task: Task) -> Arrays:
        levels = self.levels(task.d)
        all_levels, by_model = self.all_levels(task, False, max(levels) + 1), []
        for nu in self.nu:
            cells = self._fit(all_levels, levels, nu)
            cells |= errors_on_levels(all_levels, levels, cells["nu"], cells["status"])
            cells["log_largest_score"] -= math.log(self.kernel.scale)
            by_model.append(cells)
        return {
            f"deep_{name}": by_nu0(np.stack([cells[name] for cells in by_model], axis=1), task, 0)
            for name in by_model[0]
        }
