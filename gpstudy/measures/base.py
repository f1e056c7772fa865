"""What a measure declares, and all that the pipeline knows of one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

MAX_DIMENSION = 6
MOST_DIVIDED = 2  # tasks at once, since each worker keeps the data of every divided task
NO_NU0 = (1.0,)  # the one label of the nu0 axis, where an experiment has no ν₀


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def in_order(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("the list is empty; give at least one value")
    if len(set(values)) < len(values):
        raise ValueError("a value is listed twice; list each once")
    return tuple(sorted(values))


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Dimension = Annotated[int, Field(ge=1, le=MAX_DIMENSION)]
# An axis of the cube: one value or a list, whose order in the config means nothing.
Positives = Annotated[tuple[Positive, ...], BeforeValidator(as_list), AfterValidator(in_order)]
Dimensions = Annotated[tuple[Dimension, ...], BeforeValidator(as_list), AfterValidator(in_order)]
Families = Annotated[tuple[Literal["ml", "cv"], ...], BeforeValidator(as_list), AfterValidator(in_order)]
# For measures that have no truth, or nothing random.
Unlabelled = Annotated[Positives, Field(max_length=1, description="Not used by this measure; leave it out.")]
OnALine = Annotated[tuple[Literal[1]], BeforeValidator(as_list), Field(description="Always 1.")]
Once = Annotated[Literal[1], Field(description="Always 1, since nothing here is random.")]


class Settings(BaseModel):
    """A part of the config. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class KernelSettings(Settings):
    scale: Positive = Field(default=1.0, description="σ, the kernel's standard deviation.")
    lengthscale: Positive = Field(default=0.2, description="λ, in t = √(2ν) r/λ.")


@dataclass(frozen=True)
class Variable:
    """A variable of the cube. Cells that no task fills hold `absent`."""

    dims: tuple[str, ...]
    meaning: str
    dtype: str = "float64"
    absent: float = float("nan")
    attrs: Mapping[str, object] = field(default_factory=dict)


def status_variable(*dims: str) -> Variable:
    return Variable(
        dims, "how far the estimate can be trusted", "int8", Status.not_requested, flag_attributes()
    )


@dataclass(frozen=True)
class Task:
    """Cells of one experiment that share their factorisations."""

    seed: int
    d: int
    nu0: tuple[float, ...]
    replicates: range


@dataclass(frozen=True)
class Cost:
    """What one task takes on one core: time, and peak memory beyond that of the idle process."""

    seconds: float
    memory: int


def _map_here(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Iterable[Any]:
    return [function(*arguments) for arguments in calls]


@dataclass(frozen=True)
class Pool:
    """Where a task evaluates its independent parts. No result depends on the pool.

    `starmap` takes a picklable pure function and a list of argument tuples, and returns the results in order.
    It may be called from several threads. `width` is the number of calls that can run at once.
    """

    starmap: Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[Any]] = _map_here
    width: int = 1


class Experiment(Settings):
    """One experiment of the config. Each measure is a subclass, with `measure` narrowed to its own name."""

    variables: ClassVar[Mapping[str, Variable]]
    divisible: ClassVar[bool] = False  # whether `compute` hands nearly all of its work to the pool

    measure: str
    nu0: Positives = Field(description="ν₀, the smoothness of the truth.")
    d: Dimensions = Field(description="Dimensions of the domain.")
    replicates: int = Field(default=1, ge=1, description="Monte Carlo replicates.")
    kernel: KernelSettings = Field(default=KernelSettings(), description="Overrides the study's kernel.")

    @abstractmethod
    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        """Labels, for this d, of every dimension except nu0, d and replicate. The cube holds their union."""

    @abstractmethod
    def compute(self, task: Task, pool: Pool) -> xr.Dataset:
        """Every declared variable for the task, without the dimension d, and labelled by value.

        A cell's value does not depend, beyond rounding, on the other cells of its task.
        """

    @abstractmethod
    def cost(self, task: Task) -> Cost: ...

    def block(self, d: int) -> int:
        """The most replicates that one shard holds. It does not depend on `replicates` or `nu0`."""
        return 256

    def identity(self, d: int) -> dict[str, Any]:
        """The settings that decide the numbers for this d, beside the seed, ν₀ and the replicate."""
        return self.model_dump(mode="json", exclude={"nu0", "d", "replicates"})

    def facts(self) -> dict[str, Any]:
        """What claims may know of the truth and the design. Stored with the cube; runs no user code."""
        return {}

    def replay(self, task: Task) -> dict[str, xr.Dataset]:
        """For a task of one ν₀ and one replicate: its "data" and its "objective" curve, where it has them."""
        return {}

    def dataset(self, task: Task, arrays: Mapping[str, Any]) -> xr.Dataset:
        """Label arrays whose axes are those of the declared variables, less d."""
        import xarray as xr

        variables = {
            name: (
                [dim for dim in variable.dims if dim != "d"],
                np.asarray(arrays[name], dtype=variable.dtype),
            )
            for name, variable in self.variables.items()
        }
        labels = {"nu0": task.nu0, "replicate": task.replicates, **self.coordinates(task.d)}
        return xr.Dataset(variables, coords={dim: list(values) for dim, values in labels.items()})
