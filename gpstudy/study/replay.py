"""Computing stored cells again, and comparing."""

import json
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from gpstudy.claims.base import label_text, split_sweep
from gpstudy.claims.conjectures import matching
from gpstudy.measures.base import Experiment, Task
from gpstudy.measures.tolerances import compare
from gpstudy.model.data import Known
from gpstudy.numerics.arithmetic import Floats
from gpstudy.study.config import stored_experiment
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint
from gpstudy.study.planning import portions
from gpstudy.study.plugin_files import plugins_in
from gpstudy.study.processes import use_one_thread
from gpstudy.study.store.cube import cells_of, was_left_out
from gpstudy.study.validation import suggest

ROWS = 80  # of a longer table, only the ends are printed


@dataclass(frozen=True)
class Cell:
    experiment: str
    d: int
    nu0: float
    replicate: int
    labels: Mapping[str, Any] = field(default_factory=dict)  # of a sweep's variant

    def __str__(self) -> str:
        title = f"{self.experiment} ({label_text(self.labels)})" if self.labels else self.experiment
        return f"experiment {title}, d = {self.d}, nu0 = {self.nu0}, replicate {self.replicate}"


@dataclass(frozen=True)
class Replay:
    """`differences` holds each variable's largest, in units of what rounding can explain."""

    cell: Cell
    experiment: Experiment
    task: Task
    computed: xr.Dataset
    stored: xr.Dataset
    differences: dict[str, float]
    same_code: bool

    @property
    def agrees(self) -> bool:
        return max(self.differences.values()) <= 1

    def details(self) -> dict[str, xr.Dataset]:
        return self.experiment.replay(self.task)

    def tables(self, details: Mapping[str, xr.Dataset]) -> str:
        """The measure's details, and its leading variable beside the cube's."""
        name = next(iter(self.differences))
        pair = xr.Dataset({"recomputed": self.computed[name], "in the cube": self.stored[name]})
        frames = {title: data.reset_coords(drop=True).to_dataframe() for title, data in details.items()}
        frames[name] = pair.reset_coords(drop=True).to_dataframe()
        return "".join(
            f"{title}:\n{frame.dropna(how='all').to_string(max_rows=ROWS, min_rows=12)}\n\n"
            for title, frame in frames.items()
        )

    def __str__(self) -> str:
        worst = max(self.differences, key=self.differences.__getitem__)
        verdict = "agrees with" if self.agrees else "DIFFERS from"
        note = "" if self.same_code else "; the cube was made by other numerical code"
        detail = f"largest difference in {worst}: {self.differences[worst]:.2g} times its tolerance"
        return f"{self.cell}: {verdict} the cube ({detail}){note}"


def _variant(group: xr.Dataset, where: Iterable[str]) -> dict[str, Any]:
    """The labels of a sweep, of which some are given as NAME=VALUE."""
    labels = dict(next(split_sweep(group))[0])
    for dim, _, value in (text.partition("=") for text in where):
        if dim not in labels:
            raise StudyError(
                f"--where: the experiment's lists are {', '.join(labels) or 'none'}, and not {dim!r}"
            )
        held = group[dim].values.tolist()
        if not (meant := matching(held, value)):
            raise StudyError(f"--where: {dim} has {', '.join(map(str, held))}, and not {value!r}")
        labels[dim] = meant[0]
    return labels


def choose(
    cube: Mapping[str, xr.Dataset],
    experiment: str | None,
    d: int | None,
    nu0: float | None,
    replicate: int,
    where: Iterable[str] = (),
) -> Cell:
    """What is not given is the first on its axis."""
    name = experiment or next(iter(cube))
    if name not in cube:
        raise StudyError(f"there is no experiment {name!r}; {suggest(name, cube)}")
    labels: list[Any] = []
    for dim, given in (("d", d), ("nu0", nu0), ("replicate", replicate)):
        values = cube[name][dim].values.tolist()
        if given is not None and given not in values:
            choices = f"0 to {values[-1]}" if dim == "replicate" else ", ".join(map(str, values))
            raise StudyError(f"--{dim}: experiment {name} has {choices}, and not {given}")
        labels.append(values[0] if given is None else given)
    return Cell(name, labels[0], labels[1], labels[2], _variant(cube[name], where))


def sample(cube: Mapping[str, xr.Dataset], count: int) -> Iterator[Cell]:
    """Distinct random cells, taken from the experiments in turn."""
    drawn = []
    for name, data in cube.items():
        axes = [data[dim].values.tolist() for dim in ("d", "nu0", "replicate")]
        axes.append([labels for labels, _ in split_sweep(data)])
        shape = [len(axis) for axis in axes]
        size = int(np.prod(shape))
        for turn, flat in enumerate(random.sample(range(size), min(count, size))):
            labels = (axis[i] for axis, i in zip(axes, np.unravel_index(flat, shape), strict=True))
            drawn.append((turn + random.random(), Cell(name, *labels)))
    return (cell for _, cell in sorted(drawn, key=lambda pair: pair[0])[:count])


class _Shaken(Known):
    """A user's truth may round its last bit otherwise on another processor, and large ν magnify that."""

    def __init__(self, d: int, dtype: np.dtype, seed: int) -> None:
        super().__init__(np.empty((0, d)), np.empty(0))
        self.dtype, self.rng = dtype, np.random.default_rng(seed)

    def shake(self, values: np.ndarray) -> np.ndarray:
        if self.dtype.kind != "f":
            return values
        steps = self.rng.integers(-1, 2, values.shape, np.int8)
        return values + steps * np.spacing(values.astype(self.dtype))

    def values(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        return super().values(x, lambda new: self.shake(function(new)))


def _shaken(task: Task, part: Experiment, seed: int) -> Task:
    assert task.values is not None
    shaken = _Shaken(task.d, task.values.dtype, seed)
    return replace(task, values=shaken.shake(task.values) if part.needs_values else None, known=[shaken])


def replay(cube: Mapping[str, xr.Dataset], cell: Cell, *, run_code: bool) -> Replay:
    """From the settings in the cube. Users' code among them runs only with `run_code`."""
    data = next(own for labels, own in split_sweep(cube[cell.experiment]) if labels == cell.labels)
    seed, settings = data.attrs["seed"], json.loads(data.attrs["settings"])
    if not run_code and (files := sorted({plugin["python"] for _, plugin in plugins_in(settings)})):
        raise StudyError(
            f"experiment {cell.experiment} would run {', '.join(files)} from the archive, as you. "
            "Read its `source` in the experiment's settings in the cube, and add --run-code if you trust it"
        )
    use_one_thread()  # as the workers do
    experiment: Any = stored_experiment(settings)
    task = Task(seed, cell.d, (cell.nu0,), range(cell.replicate, cell.replicate + 1))
    if experiment.needs_values:  # evaluated afresh, but only once
        task = replace(task, values=experiment.truth_values(task, experiment.sites(task)))
    parts = [
        part
        for _, part, d in portions(experiment)
        if d == cell.d
        and cell.nu0 in part.nu0
        and cell.replicate < part.replicates
        and any(name in data for name in part.variables)  # an older cube may lack a part
    ]
    differences: dict[str, float] = {}
    pairs = []
    for part in parts:
        stored = cells_of(data, part, cell.d)
        own: Any = {"nu0": [cell.nu0], "replicate": [cell.replicate]}
        stored = stored.sel({dim: own[dim] for dim in own if dim in stored.dims}).load()
        if was_left_out(stored, part, cell.d):
            continue
        computed = part.dataset(task if part.needs_values else replace(task, values=None))
        found = compare(part, task, computed, stored)
        if task.values is not None and max(found.values()) > 1:
            found = compare(
                part, task, computed, stored, [part.dataset(_shaken(task, part, k)) for k in range(3)]
            )
        differences |= found
        pairs.append((computed, stored))
    same_code = all(measure_fingerprint(type(part)) in data.attrs["code"].split() for part in parts)
    return Replay(cell, experiment, task, *pairs[0], differences, same_code)


def require_agreement(replays: Iterable[Replay]) -> None:
    """Print each comparison as it is made."""
    differing = 0
    for result in replays:
        print(result, flush=True)
        differing += not result.agrees
    if differing:
        raise StudyError(f"{differing} recomputed cells differ from the cube by more than rounding explains")
