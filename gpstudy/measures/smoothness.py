"""The measure `smoothness`: estimates of ν along a design, for every estimator and amplitude."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from gpstudy.engines.choice import Sample
from gpstudy.estimators.extensions import UserEstimator, estimator_of, family_of
from gpstudy.estimators.inputs import interval
from gpstudy.estimators.kernel_flow import KERNEL_FLOW, flow_objective, half_of, search_by_flow
from gpstudy.estimators.nodes import Nodes
from gpstudy.estimators.objectives import FAMILIES, Estimator, evaluate
from gpstudy.estimators.search import evaluator_for, markov_smoothnesses, search
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS, LARGEST_NU
from gpstudy.estimators.table import Evaluator
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Experiment,
    Positives,
    Task,
    Variable,
    as_list,
    label_of,
    status_variable,
)
from gpstudy.measures.costs import search_cost
from gpstudy.measures.deep import DeepSmoothness
from gpstudy.measures.depth import WithDeepLevels
from gpstudy.measures.family import Modelled
from gpstudy.measures.information import Information
from gpstudy.measures.sampled import GEOMETRY, by_nu0

if TYPE_CHECKING:
    import xarray as xr

AMPLITUDES = tuple(4.0**k for k in range(-6, 9))
_HIGHEST_DEEP_START = 4.5
_CELL = ("estimator", "nu0", "d", "n", "amplitude", "replicate")
# By variable, its field of a search's estimates.
_FIELDS = {"nu": "value"} | {name: name for name in ("status", "error", "searched_to", "bits")}


def _by_label(estimators: tuple[Any, ...]) -> tuple[Any, ...]:
    if not estimators or len(set(map(label_of, estimators))) < len(estimators):
        raise ValueError("list at least one estimator, and give each a different name")
    return tuple(sorted(estimators, key=label_of))


AnyEstimator = Annotated[
    Annotated[Literal["ml", "cv", "ml_profiled", "cv_profiled", "kernel_flow"], Tag("name")]
    | Annotated[UserEstimator, Tag("python")],
    Discriminator(lambda value: "python" if isinstance(value, dict | UserEstimator) else "name"),
]


def _checked_bounds(bounds: tuple[float, float]) -> tuple[float, float]:
    return interval(bounds, LARGEST_NU)


class Smoothness(WithDeepLevels, Modelled):
    """Estimate ν with σ and λ fixed, or with σ profiled."""

    variables: ClassVar[dict[str, Variable]] = {
        "nu": Variable(_CELL, "the estimate of ν; at a limit, the bound or the furthest trustworthy ν"),
        "status": status_variable(*_CELL),
        "error": Variable(_CELL, "numerical error of ν: the search's, plus the change from fewer neighbours"),
        "searched_to": Variable(_CELL, "the largest ν at which the objective was evaluated", "float32"),
        "bits": Variable(_CELL, "the precision of the factorisations at the estimate", "int16", 0),
        "data_fit": Variable(
            ("family", "nu0", "d", "n", "nu_node", "replicate"),
            "for σ = 1 and amplitude 1: yᵀK⁻¹y (ml), or the sum of squared leave-one-out scores (cv)",
        ),
        "log_det": Variable(
            ("family", "d", "n", "nu_node"),
            "for σ = 1: log det K (ml), or the sum of the logarithms of the leave-one-out variances (cv)",
        ),
        "neighbours": Variable(
            ("d", "n"), "the sparse engine's first neighbour count; 0 for the exact engine", "int16", -1
        ),
        **GEOMETRY,
    }
    extends_along: ClassVar[dict[str, str]] = {
        "n": "max_n",
        "estimator": "estimators",
        "amplitude": "amplitudes",
    }

    measure: Literal["smoothness"] = "smoothness"
    estimators: Annotated[tuple[AnyEstimator, ...], BeforeValidator(as_list), AfterValidator(_by_label)] = (
        Field(default=("cv", "ml"), description="ml, cv, ml_profiled, cv_profiled, kernel_flow, or your own.")
    )
    bounds: Annotated[tuple[float, float], AfterValidator(_checked_bounds)] = Field(
        default=DEFAULT_BOUNDS, description="The interval searched for ν. An upper end of .inf means 400."
    )
    amplitudes: Positives | None = Field(
        default=None, description="Multiples of the truth. Default: 1 for sample paths, else powers of 4."
    )
    information: bool = Field(
        default=False, description="Whether to compute the Fisher information about ν at ν₀ too."
    )

    def varied_parameters(self) -> tuple[str, ...]:
        return ("nu",)

    def largest_smoothness(self) -> float:
        return self.bounds[1]

    @property
    def multiples(self) -> tuple[float, ...]:
        """The amplitudes to compute: the setting, or else its default."""
        default = (1.0,) if self.truth.kind == "sample_path" else AMPLITUDES
        return tuple(self.kept("amplitude", self.amplitudes or default))

    @property
    def _by_terms(self) -> tuple[Any, ...]:
        """The estimators that are made of a data fit and a log-determinant."""
        return tuple(estimator for estimator in self.estimators if estimator != KERNEL_FLOW)

    @property
    def _families(self) -> list[str]:
        """By estimator, whose terms it takes."""
        return [e if e == KERNEL_FLOW else family_of(e) for e in self.estimators]

    @property
    def _cross_validates(self) -> bool:
        return "cv" in self._families

    def identity(self, d: int) -> dict[str, Any]:
        return {key: value for key, value in super().identity(d).items() if key != "information"}

    def obstacle_to_depth(self, d: int) -> str:
        if not self._by_terms:
            return "kernel flow has no deep levels"
        if self.bounds[0] >= _HIGHEST_DEEP_START:
            return f"deep levels need a search that starts below ν = {_HIGHEST_DEEP_START:g}"
        return super().obstacle_to_depth(d)

    def parts(self) -> list[Experiment]:
        own: dict[str, Any] = {
            "estimators": self._by_terms,
            "amplitudes": self.multiples,
            "bounds": self.bounds,
        }
        parts = [self, DeepSmoothness(**shared, **own)] if (shared := self.deep_settings()) else [self]
        design = {name: getattr(self, name) for name in Information.model_fields.keys() - {"replicates"}}
        return [*parts, Information(**design)] if self.information else [*parts]

    def objectives(self) -> list[Estimator]:
        return [estimator_of(entry) for entry in self._by_terms]

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        nodes = Nodes(*self.bounds)
        return super().coordinates(d) | {
            "estimator": [label_of(e) for e in self.estimators],
            "amplitude": self.multiples,
            "family": FAMILIES,
            "nu_node": nodes.value(nodes.scan()).tolist(),
        }

    def trimmed(self, d: int, arrays: Arrays) -> Arrays:
        """The likelihood's terms reach as far as any estimate searched, and CV's as far as its own estimates did."""
        searched = arrays["searched_to"].max(axis=3)  # (estimator, nu0, n, replicate)
        takers = np.isin(self._families, FAMILIES), np.isin(self._families, "cv")
        reach = np.stack([searched[own].max(axis=0, initial=0) for own in takers])
        nodes = np.array(self.coordinates(d)["nu_node"], searched.dtype)
        within = nodes[:, None] <= reach[..., None, :]
        return {
            **arrays,
            "data_fit": np.where(within, arrays["data_fit"], np.nan),
            "log_det": np.where(within.any(axis=(1, 4)), arrays["log_det"], np.nan),
        }

    def facts(self) -> dict[str, Any]:
        """`theorems` maps each estimator to the one whose theorems it should obey, if any."""
        theorems = {label_of(e): e if isinstance(e, str) else e.obeys for e in self.estimators}
        return super().facts() | {
            "terms": dict(zip(theorems, self._families, strict=True)),
            "theorems": {label: like if like in FAMILIES else None for label, like in theorems.items()},
        }

    def cost(self, task: Task) -> Cost:
        cells = len(self.estimators) * len(self.multiples)
        cost = search_cost(
            self, task, self.methods(task.d), self._cross_validates, cells, len(self.multiples)
        )
        # Kernel flow has a search of its own, which is not divided.
        return Cost(2 * cost.seconds, cost.memory) if KERNEL_FLOW in self.estimators else cost

    def compute(self, task: Task) -> Arrays:
        sample = self.observe(task)
        return self._estimate(task, self._evaluator(task, sample), lambda: sample)

    def evaluator(self, task: Task) -> Evaluator:
        return self._evaluator(task, self.observe(task))

    def _evaluator(self, task: Task, sample: Sample) -> Evaluator:
        return evaluator_for(sample, partial(self.kernel_at, task.d), self.objectives())

    def compute_with(self, task: Task, evaluator: Evaluator) -> Arrays:
        return self._estimate(task, evaluator, partial(self.observe, task))

    def _half_of(self, n: int, d: int) -> int:
        return half_of(n, d, self.sequence(d).sizes(n, d))

    def _estimate(self, task: Task, evaluator: Evaluator, observed: Callable[[], Sample]) -> Arrays:
        d, methods, series = task.d, self.methods(task.d), len(task.nu0) * len(task.replicates)
        nodes = len(Nodes(*self.bounds).scan())
        data_fit = np.full((len(FAMILIES), len(methods), nodes, series), np.nan)
        log_det, searches = data_fit[..., 0], {}
        if self._by_terms:
            log_weights = 2 * np.log(np.divide(self.multiples, self.kernel.scale))[:, None].repeat(
                series, axis=1
            )
            landmarks = markov_smoothnesses(d, self.bounds)
            found = search(evaluator, methods, self.objectives(), log_weights, self.bounds, landmarks)
            data_fit, log_det = found.scan_data_fit, found.scan_log_det
            searches = {estimator: (found, k) for k, estimator in enumerate(self._by_terms)}
        if KERNEL_FLOW in self.estimators:
            halves, family = {n: self._half_of(n, d) for n in methods}, partial(self.kernel_at, d)
            searches[KERNEL_FLOW] = search_by_flow(observed(), family, methods, halves, self.bounds), 0
        shape, in_order = (len(methods), len(self.multiples), series), [searches[e] for e in self.estimators]
        cells = {
            name: np.stack([np.broadcast_to(getattr(found, field)[k], shape) for found, k in in_order])
            for name, field in _FIELDS.items()
        }
        arrays = {name: by_nu0(array, task) for name, array in (cells | {"data_fit": data_fit}).items()} | {
            "log_det": log_det,
            "neighbours": np.array([m.neighbours for m in methods.values()]),
        }
        return self.trimmed(d, arrays | self.geometry(task))

    def replay(self, task: Task) -> dict[str, xr.Dataset]:
        """The objective is at the largest size, for the amplitude nearest 1."""
        import xarray as xr

        n, method = list(self.methods(task.d).items())[-1]
        nu, amplitude = np.geomspace(*self.bounds, 31), min(self.multiples, key=lambda a: abs(math.log(a)))
        curves = np.full((len(self.estimators), len(nu)), np.nan)
        sample = self.observe(task)
        flows = np.isin(self._families, KERNEL_FLOW)
        for k in range(len(nu)):
            kernel = self.kernel_at(task.d, float(nu[k]))
            by_size = evaluate(sample, method, kernel, [n], self._cross_validates)
            if not by_size:
                break
            curves[~flows, k] = [
                e.at(by_size[n], n, nu[k], amplitude / self.kernel.scale)[0] for e in self.objectives()
            ]
            if flows.any():
                curves[flows, k] = flow_objective(sample, method, kernel, n, self._half_of(n, task.d))
            if (curves[:, k] > np.nanmin(curves, axis=1) + 3 * n + 25).all():
                break
        labels = {"estimator": self.coordinates(task.d)["estimator"], "nu": nu}
        return super().replay(task) | {
            "objective": xr.Dataset({"objective": (("estimator", "nu"), curves)}, labels)
        }
