"""Experiments that observe a truth along a design."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from gpstudy.engines.choice import EngineName, Method, Sample, choose
from gpstudy.engines.sampling import paths_on, points_needed
from gpstudy.estimators.inputs import MOST_POINTS
from gpstudy.measures.base import NO_NU0, Dimension, Experiment, KernelSettings, Reals, Task, Variable
from gpstudy.measures.placement import check_placement, kind_on, placed
from gpstudy.model.data import Data, Evaluated, Function, Known, Stored, WithNoise
from gpstudy.model.designs import DESIGNS, Design
from gpstudy.model.extensions import LoadedDesign, LoadedDomain, UserDesign, UserDomain
from gpstudy.model.geometry import grid_geometry, separation_radius
from gpstudy.model.grid import Grid
from gpstudy.model.matern import Matern
from gpstudy.model.named_truths import AnyTruth
from gpstudy.model.plugins import Plugin
from gpstudy.model.regions import REGIONS, Region
from gpstudy.model.smooth_truths import Smooth
from gpstudy.model.streams import stream
from gpstudy.model.truths import SamplePath, UserTruth
from gpstudy.numerics.arithmetic import FLOAT64, Floats

if TYPE_CHECKING:
    import xarray as xr


def shape_of(value: Any) -> str:
    return "mapping" if isinstance(value, dict | Plugin) else "single"


Size = Annotated[int, Field(ge=2, le=MOST_POINTS)]
Sizes = Annotated[
    Annotated[Size, Tag("single")] | Annotated[dict[Dimension, Size], Tag("mapping")],
    Discriminator(shape_of),
]
AnyDesign = Annotated[
    Annotated[Literal["dyadic", "greedy", "kronecker", "halton", "sobol", "random"], Tag("single")]
    | Annotated[UserDesign, Tag("mapping")],
    Discriminator(shape_of),
]
AnyDomain = Annotated[
    Annotated[Literal["cube", "ball", "l_shape", "sphere", "torus"], Tag("single")]
    | Annotated[UserDomain, Tag("mapping")],
    Discriminator(shape_of),
]

GEOMETRY = {
    "fill_distance": Variable(
        ("d", "n"), "h, the largest distance from a place in the domain to its nearest point"
    ),
    "separation_radius": Variable(("d", "n"), "q, half the least distance between two points"),
    "mesh_ratio": Variable(("d", "n"), "h/q, which stays bounded for a quasi-uniform design"),
}


class Designed(Experiment):
    """An experiment along the nested sizes of a design."""

    extends_along: ClassVar[Mapping[str, str]] = {"n": "max_n"}

    domain: AnyDomain = Field(default="cube", description="cube, ball, l_shape, sphere, torus, or your own.")
    design: AnyDesign = Field(default="dyadic", description="The sequence of points.")
    max_n: Sizes = Field(description="The largest number of points: one number, or one for each d.")
    min_n: int = Field(default=2, ge=2, description="Sizes below this are left out.")

    @model_validator(mode="after")
    def _every_dimension_has_sizes(self) -> Self:
        for d in self.d:
            if isinstance(self.max_n, dict) and d not in self.max_n:
                raise ValueError(f"max_n has no entry for d = {d}; add one, or give a single number")
            if self.domain == "l_shape" and d == 1:
                raise ValueError("the l_shape needs d ≥ 2")
            if not self.sizes(d):
                later = [n for n in self.sequence(d).sizes(MOST_POINTS, d) if n >= self.min_n]
                remedy = f"raise it to {later[0]} or more" if later else "lower min_n"
                raise ValueError(f"max_n is below the design's first size in d = {d}; {remedy}")
        return self

    def region(self, d: int) -> Region:
        return REGIONS[self.domain](d) if isinstance(self.domain, str) else LoadedDomain(d, self.domain)

    def sequence(self, d: int) -> Design:
        own = LoadedDesign(self.design) if isinstance(self.design, UserDesign) else DESIGNS[self.design]
        return self.region(d).design(own)

    @property
    def is_stationary(self) -> bool:
        """Whether the model's kernel is, as the engines for grids need."""
        return True

    def identity(self, d: int) -> dict[str, Any]:
        return {key: value for key, value in super().identity(d).items() if key != "min_n"}

    def sizes(self, d: int) -> list[int]:
        largest = self.max_n[d] if isinstance(self.max_n, dict) else self.max_n
        return self.kept("n", (n for n in self.sequence(d).sizes(largest, d) if n >= self.min_n))

    def grid(self, d: int) -> Grid | None:
        return self.sequence(d).grid(self.sizes(d)[-1], d)

    def points(self, task: Task, n: int | None = None) -> Floats:
        """The first n points, in the domain's own coordinates; by default, as many as the largest size."""
        d = task.d
        return self.sequence(d).points(n or self.sizes(d)[-1], d, stream(task.seed, "design", d))

    def geometry(self, task: Task) -> dict[str, Floats]:
        """The variables of GEOMETRY."""
        sizes = self.sizes(task.d)
        if grid := self.grid(task.d):
            fill, separation = np.array([grid_geometry(grid.level(n)) for n in sizes]).T
        else:
            x, region = self.points(task), self.region(task.d)
            fill = np.array([region.fill_distance(x[:n]) for n in sizes])
            separation = np.array([separation_radius(region.embed(x[:n])) for n in sizes])
        return {"fill_distance": fill, "separation_radius": separation, "mesh_ratio": fill / separation}

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return {"n": self.sizes(d)}

    def facts(self) -> dict[str, Any]:
        return {"quasi_uniform": {str(d): self.sequence(d).quasi_uniform(d) for d in self.d}}


class Whitened(Designed):
    """An experiment that runs on either engine."""

    engine: EngineName = Field(default="auto", description="auto, exact or sparse.")
    neighbours: int | None = Field(
        default=None, ge=2, le=2000, description="Overrides the sparse engine's count."
    )

    @model_validator(mode="after")
    def _engine_fits(self) -> Self:
        for d in self.d:
            self.methods(d)
        return self

    def methods(self, d: int) -> dict[int, Method]:
        grid = self.grid(d) if self.is_stationary else None
        return {n: choose(n, d, grid, self.engine, self.neighbours) for n in self.sizes(d)}


def by_nu0(array: np.ndarray, task: Task, axis: int = 1) -> np.ndarray:
    """Split a last axis of series into ν₀, which moves to `axis`, and the replicates."""
    return np.moveaxis(array.reshape(*array.shape[:-1], len(task.nu0), len(task.replicates)), -2, axis)


class Sampled(Whitened):
    """An experiment on a truth. Its series run over ν₀, and within that over the replicates."""

    truth: AnyTruth = Field(description="What generates the data.")
    nu0: Reals = Field(
        default=NO_NU0,
        description="ν₀, the smoothness of the truth. An infinitely smooth one needs none, nor one of no kind.",
    )

    @model_validator(mode="after")
    def _truth_fits(self) -> Self:
        if "nu0" not in self.model_fields_set and self.truth.kind not in ("smooth", None):
            raise ValueError("nu0 is missing; give the smoothness of the truth, such as nu0: [0.75, 1.5]")
        for d in self.d:
            self.truth.check(d)
            self.truth.check_smoothness(d, min(self.nu0))
            if isinstance(self.domain, str):  # a user's is checked when its code may run
                check_placement(self.truth, self.region(d))
        if self.replicates > 1 and not (self.truth.is_random or self.truth.noise):
            raise ValueError(
                "replicates of this truth would all be the same; use replicates: 1, or centre: random"
            )
        return self

    def facts(self) -> dict[str, Any]:
        spaces = {"rkhs_lengthscales": self.truth.rkhs_lengthscales} if isinstance(self.truth, Smooth) else {}
        matern = getattr(self, "family", "matern") == "matern"
        true_model = isinstance(self.truth, SamplePath) and matern and not self.misspecified()
        kind = kind_on(self.truth, self.region(self.d[0]))
        return super().facts() | {"kind": kind, "true_model": true_model} | spaces

    @property
    def path_settings(self) -> KernelSettings:
        """A sample path's σ and λ: its own where it has them, and else the model's."""
        own = self.truth.model_dump(include={"scale", "lengthscale"}, exclude_none=True)
        return self.kernel.model_copy(update=own)

    def path_kernel(self, nu0: float) -> Matern:
        return Matern(nu0, self.path_settings.lengthscale)

    def misspecified(self, assumed_noise: float = 0.0) -> set[str]:
        """Those of σ, λ and the noise in which the model differs from the process of the sample paths."""
        wrong = {name for name, value in self.path_settings if value != getattr(self.kernel, name)}
        return wrong | ({"noise"} if assumed_noise != self.truth.noise else set())

    def block(self, d: int) -> int:
        """About four million values to a shard."""
        return int(np.clip(2 ** math.floor(math.log2(2**22 / self.sizes(d)[-1])), 1, 256))

    def streams(self, task: Task, nu0: float) -> list[np.random.Generator]:
        name = self.truth.python.rpartition(":")[2] if isinstance(self.truth, UserTruth) else self.truth.name
        return [stream(task.seed, name, task.d, nu0, replicate) for replicate in task.replicates]

    @property
    def needs_values(self) -> bool:
        return isinstance(self.truth, UserTruth)

    def reach(self, d: int) -> int:
        """At how many of the design's points a function is evaluated."""
        return self.sizes(d)[-1]

    def probes(self, d: int) -> Floats:
        """The points off the design at which it is evaluated too."""
        return self.region(d).extremes()[:0]

    def sites(self, task: Task) -> Floats:
        """All the points at which a function is evaluated."""
        return np.concatenate([self.points(task, self.reach(task.d)), self.probes(task.d)])

    def observe(self, task: Task) -> Sample:
        """The design, as the kernel sees it, with the truth's values."""
        n, grid = self.sizes(task.d)[-1], self.grid(task.d)
        x = self.points(task, points_needed(n, grid) if isinstance(self.truth, SamplePath) else n)
        by_position = not all(method.periodic for method in self.methods(task.d).values())
        return self.sample(task, x, n, self.data(task, x, grid), by_position)

    def sample(self, task: Task, x: Floats, n: int, data: Data, by_position: bool = True) -> Sample:
        """The first n of the points x, and the truth's `data` at them all, with its noise.

        Only the torus's own engine does without the embedded positions. On the torus those are rounded, which
        disturbs the values as much as their own rounding to float64 would.
        """
        if self.domain == "torus" and by_position:
            data = Stored(data.values(len(x), FLOAT64), data.rounding(len(x)))
        if self.truth.noise:
            series = itertools.product(task.nu0, task.replicates)
            z = [stream(task.seed, "noise", task.d, *labels).standard_normal(len(x)) for labels in series]
            data = WithNoise(data, self.truth.noise * np.column_stack(z))
        return Sample(self.region(task.d).embed(x[:n]), data, self.grid(task.d))

    def data(self, task: Task, x: Floats, grid: Grid | None) -> Data:
        """The truth at any points. For a sample path their number must be one that `points_needed` gives."""
        truth, region = self.truth, self.region(task.d)
        if task.values is not None:
            return Stored.from_array(task.values[: len(x)])
        if isinstance(truth, SamplePath):
            kernels = [self.path_kernel(nu0) for nu0 in task.nu0]
            draws = ([rng.standard_normal(len(x)) for rng in self.streams(task, nu0)] for nu0 in task.nu0)
            z = (self.path_settings.scale * np.column_stack(own) for own in draws)
            return paths_on(kernels, x if grid else region.embed(x), grid, z, task.d)
        if isinstance(truth, UserTruth):
            return Stored.from_array(self.truth_values(task, x))
        check_placement(truth, region)
        return Evaluated(self.functions(task), x)

    def functions(self, task: Task) -> list[Function]:
        """By series. They take the domain's own points."""
        truth, series = self.truth, self._series(task)
        if isinstance(truth, UserTruth):
            known: Sequence[Known | None] = task.known or [None] * len(series)
            return [truth.function(task.d, *own, kept) for own, kept in zip(series, known, strict=True)]
        return [placed(truth, self.region(task.d), truth.function(task.d, *own)) for own in series]

    def _series(self, task: Task) -> list[tuple[float, np.random.Generator]]:
        return [(nu0, rng) for nu0 in task.nu0 for rng in self.streams(task, nu0)]

    def truth_values(self, task: Task, x: Floats) -> np.ndarray:
        """A user's truth, by point and series, in its own type."""
        assert isinstance(self.truth, UserTruth)
        return np.column_stack([self.truth.values(x, nu0, rng) for nu0, rng in self._series(task)])

    def replay(self, task: Task) -> dict[str, xr.Dataset]:
        import xarray as xr

        sample = self.observe(task)
        columns = {f"x{k + 1}": column for k, column in enumerate(self.points(task).T)}
        columns["y"] = sample.data.values(len(sample.x), FLOAT64)[:, 0]
        return {"data": xr.Dataset({name: ("point", column) for name, column in columns.items()})}
