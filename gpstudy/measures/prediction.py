"""The measure `prediction`: errors, standard scores and coverage at points off the design."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.conditioning import Posterior, condition, neighbours_for
from gpstudy.engines.sampling import points_needed
from gpstudy.estimators.objectives import ESTIMATORS
from gpstudy.estimators.prediction import critical_value
from gpstudy.estimators.scale import scales
from gpstudy.estimators.search import evaluator_for, search
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Experiment,
    Positive,
    Task,
    Variable,
    as_list,
    in_order,
    status_variable,
)
from gpstudy.measures.costs import conditioning_cost, kernel_cost, search_cost
from gpstudy.measures.deep import DeepPrediction
from gpstudy.measures.depth import WithDeepLevels
from gpstudy.measures.family import MODEL_NU, Modelled
from gpstudy.measures.placement import has_cut_off
from gpstudy.measures.sampled import GEOMETRY, by_nu0
from gpstudy.model.smooth_truths import Translates
from gpstudy.model.truths import SamplePath, Singular
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats, Ints
from gpstudy.status import Status

LEVELS = (0.5, 0.8, 0.95)
ESTIMATED = "ml"
_RESOLVED = 0.01  # the share of an error that rounding may have
_CELL = ("nu0", "d", "n", "model", "replicate")


def _models(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(value for _, value in in_order(tuple((value == ESTIMATED, value) for value in values)))


class Prediction(WithDeepLevels, Modelled):
    """Predict, from the first n points, the next n.

    Unless the truth is a sample path, also predict the corners of the domain and a probe, which is the truth's
    singularity if that is fixed, and else (⅓, …, ⅓).
    """

    variables: ClassVar[dict[str, Variable]] = {
        "nu": Variable(_CELL, "the model's ν, fixed or estimated"),
        "status": status_variable(*_CELL),
        "data_fit": Variable(_CELL, "yᵀK⁻¹y for σ = 1"),
        "largest_error": Variable(_CELL, "the largest |f − mean|"),
        "inner_error": Variable(_CELL, "the largest |f − mean| within [¼, ¾]^d"),
        "largest_score": Variable(_CELL, "the largest standard score, for the kernel's σ"),
        "probe_score": Variable(_CELL, "the standard score at the probe; 0 once that is a data point"),
        "coverage": Variable(
            ("level", *_CELL), "the share of the next n points whose credible interval holds f"
        ),
        "squared_norm": Variable(
            ("nu0", "d", "replicate"), "‖f‖² in the RKHS of their kernel, for translates"
        ),
        "neighbours": Variable(("d", "n"), "the fewest data behind a prediction; 0 for all", "int16", -1),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "model": "nu"}

    measure: Literal["prediction"] = "prediction"
    nu: Annotated[tuple[Positive | Literal["ml"], ...], BeforeValidator(as_list), AfterValidator(_models)] = (
        Field(
            default=MODEL_NU.default,
            description="ν, the smoothness of the model, or ml to estimate it at each n within (0.2, 6).",
        )
    )

    def varied_parameters(self) -> tuple[str, ...]:
        return ("nu",) if ESTIMATED in self.nu else ()

    def obstacle_to_depth(self, d: int) -> str:
        if self.truth.kind == "smooth":
            return "deep levels see only the errors that singularities cause, and this truth has none"
        return super().obstacle_to_depth(d)

    def parts(self) -> list[Experiment]:
        return [self, DeepPrediction(**shared, nu=self.nu)] if (shared := self.deep_settings()) else [self]

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return super().coordinates(d) | {"model": [str(nu) for nu in self.nu], "level": LEVELS}

    def _neighbours(self, method: Method, d: int) -> int:
        return method.neighbours and (self.neighbours or neighbours_for(method, d))

    def cost(self, task: Task) -> Cost:
        methods, d, series = self.methods(task.d), task.d, len(task.nu0) * len(task.replicates)
        fixed, estimated = len(set(self.nu) - {ESTIMATED}), ESTIMATED in self.nu
        parts = [conditioning_cost(n, n, self._neighbours(m, d), d, series) for n, m in methods.items()]
        whitening, searching = (
            kernel_cost(methods, d, series, False, fixed),
            search_cost(self, task, methods, False, 1, 1),
        )
        seconds = (fixed + estimated * series) * sum(part.seconds for part in parts)
        return Cost(
            whitening.seconds + estimated * searching.seconds + seconds,
            searching.memory + max(part.memory for part in parts),
        )

    def reach(self, d: int) -> int:
        return 2 * self.sizes(d)[-1]

    def probes(self, d: int) -> Floats:
        centre = self.truth.centre if isinstance(self.truth, Singular) and not self.truth.is_random else 1 / 3
        region = self.region(d)
        probe = region.from_truth(np.full((1, d), centre), has_cut_off(self.truth))
        return np.concatenate([region.inner_extremes(), probe if len(probe) else region.probes(1000)[-1:]])

    def _observe_beyond(self, task: Task) -> tuple[Sample, Floats, Ints]:
        """The sample, all points at which its data are known, and the rows of the corners and the probe."""
        n, d = self.sizes(task.d)[-1], task.d
        grid = self.sequence(d).grid(2 * n, d)
        if isinstance(self.truth, SamplePath):
            x, fixed = self.points(task, points_needed(2 * n, grid)), np.arange(0)
        else:
            x = self.sites(task)
            fixed = np.arange(2 * n, len(x))
        return self.sample(task, x, n, self.data(task, x, grid)), x, fixed

    def _fit(self, task: Task, sample: Sample, nu: float | str) -> dict[str, np.ndarray]:
        """The model's ν, the data fit and their status, by size and series."""
        methods, kernel_at = self.methods(task.d), partial(self.kernel_at, task.d)
        if isinstance(nu, str):
            ml, weights = [ESTIMATORS[nu]], np.full((1, sample.data.series), -2 * math.log(self.kernel.scale))
            evaluator = evaluator_for(sample, kernel_at, ml)
            best = search(evaluator, methods, ml, weights, DEFAULT_BOUNDS)
            return {
                "nu": best.value[0, :, 0],
                "data_fit": best.data_fit[0, :, 0],
                "status": best.status[0, :, 0],
            }
        found = scales(sample, methods, kernel_at(nu), cv=False)
        return {
            "nu": np.full(found.scale[0].shape, nu),
            "data_fit": found.data_fit[0],
            "status": found.status[0],
        }

    def _summarise(self, found: Posterior, inner: np.ndarray, n: int) -> dict[str, np.ndarray]:
        """By series."""
        errors, scores = abs(found.error), found.scores() / self.kernel.scale
        inner_error = errors[inner].max(axis=0, initial=0)
        rounding = found.rounding[inner].max(axis=0, initial=0)
        return {
            "largest_error": errors.max(axis=0),
            "inner_error": inner_error,
            "largest_score": scores.max(axis=0),
            "probe_score": scores[-1] if len(inner) > n else np.full_like(scores[-1], np.nan),
            "coverage": np.array([(scores[:n] <= critical_value(level)).mean(axis=0) for level in LEVELS]),
            "resolved": (rounding <= _RESOLVED * inner_error) & found.bits.all(),
        }

    def _predict(
        self, d: int, sample: Sample, x: Floats, rows: Ints, n: int, nu: float, series: Ints, neighbours: int
    ) -> dict[str, np.ndarray]:
        """Errors can lie far below the standard deviation, and so need more precision than it does."""
        region = self.region(d)

        def attempt(cheapest: int) -> dict[str, np.ndarray]:
            found = condition(
                self.kernel_at(d, nu),
                sample.x[:n],
                lambda which, a: sample.data.rows(which, a)[:, series],
                region.embed(x[rows]),
                lambda which, a: sample.data.noiseless.rows(rows[which], a)[:, series],
                neighbours,
                cheapest,
            )
            return self._summarise(found, region.is_inner(x[rows]), n)

        first = attempt(0)
        if first["resolved"].all():
            return first
        return {
            name: np.where(first["resolved"], first[name], v)
            for name, v in attempt(DOUBLE_DOUBLE.bits).items()
        }

    def compute(self, task: Task) -> Arrays:
        (sample, x, fixed), methods = self._observe_beyond(task), self.methods(task.d)
        fits = [self._fit(task, sample, nu) for nu in self.nu]
        cells = {name: np.stack([fit[name] for fit in fits], axis=1) for name in fits[0]}
        shape = cells["nu"].shape
        cells |= {
            name: np.full(shape, np.nan)
            for name, v in self.variables.items()
            if v.dims == _CELL and name not in cells
        }
        coverage = cells["coverage"] = np.full((len(LEVELS), *shape), np.nan)
        for (i, (n, method)), k in itertools.product(enumerate(methods.items()), range(len(fits))):
            rows, used = np.concatenate([np.arange(n, 2 * n), fixed]), cells["nu"][i, k]
            for nu in np.unique(used[~np.isnan(used)]):
                series = np.flatnonzero(used == nu)
                neighbours = self._neighbours(method, task.d)
                found = self._predict(task.d, sample, x, rows, n, float(nu), series, neighbours)
                cells["status"][i, k, series[~found.pop("resolved")]] = Status.precision_limited
                for name, values in found.items():
                    cells[name][..., i, k, series] = values
        arrays = {name: by_nu0(array, task, int(array is coverage)) for name, array in cells.items()}
        norms = [
            [
                self.truth.squared_norm(task.d, nu0, rng) if isinstance(self.truth, Translates) else np.nan
                for rng in self.streams(task, nu0)
            ]
            for nu0 in task.nu0
        ]
        counts = [self._neighbours(method, task.d) for method in methods.values()]
        return arrays | self.geometry(task) | {"squared_norm": norms, "neighbours": counts}
