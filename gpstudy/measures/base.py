"""What a measure declares, and all that the pipeline knows of one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from gpstudy.model.plugins import Plugin
from gpstudy.status import Status, flag_attributes

if TYPE_CHECKING:
    import xarray as xr

    from gpstudy.estimators.table import Evaluator
    from gpstudy.model.data import Known

MAX_DIMENSION = 6
NO_NU0 = (1.0,)  # the one label of the nu0 axis, where an experiment has no ν₀

Arrays = Mapping[str, Any]  # by variable
Labels = Mapping[str, Sequence[Any]]  # by axis


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def label_of(entry: Any) -> Any:
    """An entry of a list in the config, as the cube labels it: a user's function goes by its name."""
    return entry.python.rpartition(":")[2] if isinstance(entry, Plugin) else entry


def united(several: Iterable[Labels]) -> dict[str, list[Any]]:
    """By axis, all their labels: numbers in rising order, and names as they come."""
    union: dict[str, dict[Any, None]] = {}
    for labels in several:
        for dim, values in labels.items():
            union.setdefault(dim, {}).update(dict.fromkeys(values))
    return {dim: list(v) if any(isinstance(x, str) for x in v) else sorted(v) for dim, v in union.items()}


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
Real = Annotated[float, Field(allow_inf_nan=False), AfterValidator(lambda value: value + 0.0)]  # never −0
Reals = Annotated[tuple[Real, ...], BeforeValidator(as_list), AfterValidator(in_order)]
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
    # A user's truth at the design and then at the probes, by series, if it has been evaluated already.
    values: np.ndarray | None = field(default=None, compare=False)
    # For a part that picks its own points: by series, the truth's values so far. The part adds to them.
    known: Sequence[Known] = field(default=(), compare=False)


@dataclass(frozen=True)
class Cost:
    """What one task takes on one core: time, and peak memory beyond that of the idle process."""

    seconds: float
    memory: int
    divisible: bool = False  # whether most of that time goes into the calls of an evaluator


class Experiment(Settings):
    """One experiment of the config. Each measure is a subclass, with `measure` narrowed to its own name."""

    variables: ClassVar[Mapping[str, Variable]]
    # The axes whose labels can be computed apart from each other, each with the setting that chooses them.
    # A change to such a setting computes only the labels that are new.
    extends_along: ClassVar[Mapping[str, str]] = {}
    _only: Labels = PrivateAttr(default_factory=dict)

    measure: str
    nu0: Positives = Field(description="ν₀, the smoothness of the truth.")
    d: Dimensions = Field(description="Dimensions of the domain.")
    replicates: int = Field(default=1, ge=1, description="Monte Carlo replicates.")
    kernel: KernelSettings = Field(default=KernelSettings(), description="Overrides the study's kernel.")

    @property
    def needs_values(self) -> bool:
        """Whether it observes a user's truth along a design, and so can be given its values with a task."""
        return False

    def own_points(self, d: int) -> int:
        """At about how many points of its own choice it calls a user's truth, for each series."""
        return 0

    def is_optional(self, d: int) -> bool:
        """Whether nobody asked for it, so that it is left out if a user's truth is too slow for it."""
        return False

    def parts(self) -> list[Experiment]:
        """What is planned, computed and stored apart. All their variables go into this experiment's group."""
        return [self]

    def cube_variables(self) -> dict[str, Variable]:
        """Those of its group of the cube."""
        return {name: variable for part in self.parts() for name, variable in part.variables.items()}

    def cube_labels(self) -> dict[str, list[Any]]:
        """The union over parts and d."""
        labels = united(part.coordinates(d) for part in self.parts() for d in part.d)
        return labels | {"nu0": list(self.nu0), "d": list(self.d)}

    def narrowed(self, labels: Labels) -> Self:
        """This part with only the given labels on some axes of `extends_along`. They are those of one d.

        A setting that lists the labels is shortened. One that implies them, like `max_n`, relies on `kept`.
        """
        lists = {
            setting: tuple(entry for entry in entries if str(label_of(entry)) in map(str, labels[axis]))
            for axis, setting in self.extends_along.items()
            if axis in labels and isinstance(entries := getattr(self, setting), tuple)
        }
        part = self.model_copy(update=lists)
        part._only = labels
        return part

    def kept(self, axis: str, labels: Iterable[Any]) -> list[Any]:
        """Those of an axis's labels that `narrowed` has left."""
        only = self._only.get(axis)
        return [label for label in labels if only is None or label in only]

    @abstractmethod
    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        """Labels, for this d, of every dimension except nu0, d and replicate. The cube holds their union."""

    @abstractmethod
    def compute(self, task: Task) -> Arrays:
        """Every declared variable for the task, with its declared axes, less d.

        A cell's value does not depend, beyond rounding, on the other cells of its task.
        """

    def evaluator(self, task: Task) -> Evaluator:
        """For a divisible cost: what answers the requests of the task's search."""
        raise NotImplementedError

    def compute_with(self, task: Task, evaluator: Evaluator) -> Arrays:
        """For a divisible cost: `compute`, by any evaluator that gives the same answers as the task's own."""
        raise NotImplementedError

    @abstractmethod
    def cost(self, task: Task) -> Cost: ...

    def block(self, d: int) -> int:
        """The most replicates that one shard holds. It does not depend on `replicates` or `nu0`."""
        return 256

    def identity(self, d: int) -> dict[str, Any]:
        """The settings that decide the numbers for this d, beside the seed and a cell's own labels."""
        return self.model_dump(mode="json", exclude={"nu0", "d", "replicates", *self.extends_along.values()})

    def trimmed(self, d: int, arrays: Arrays) -> Arrays:
        """Arrays that were cut from those of more cells, less anything that only the other cells had needed."""
        return arrays

    def facts(self) -> dict[str, Any]:
        """What claims may know of the truth and the design. Stored with the cube; runs no user code."""
        return {}

    def replay(self, task: Task) -> dict[str, xr.Dataset]:
        """For a task of one ν₀ and one replicate: its "data" and its "objective" curve, where it has them."""
        return {}

    def labels(self, task: Task) -> dict[str, Sequence[Any]]:
        """Of every axis of the task's arrays."""
        return {"nu0": task.nu0, "replicate": task.replicates, **self.coordinates(task.d)}

    def as_declared(self, task: Task, arrays: Arrays) -> dict[str, tuple[list[str], np.ndarray]]:
        """Each variable's axes, and its values in the declared type."""
        labels, found = self.labels(task), {}
        for name, variable in self.variables.items():
            dims, values = (
                [dim for dim in variable.dims if dim != "d"],
                np.asarray(arrays[name], variable.dtype),
            )
            if values.shape != (shape := tuple(len(labels[dim]) for dim in dims)):
                raise ValueError(
                    f"{name} was computed with the shape {values.shape}, and declared with {shape}"
                )
            found[name] = dims, values
        return found

    def dataset(self, task: Task) -> xr.Dataset:
        """Compute the task here, and label it."""
        import xarray as xr

        labels = {dim: list(values) for dim, values in self.labels(task).items()}
        return xr.Dataset(self.as_declared(task, self.compute(task)), labels)
