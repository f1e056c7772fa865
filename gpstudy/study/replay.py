"""Computing stored cells again, and comparing."""

import json
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gpstudy.measures.base import Experiment, Task
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint
from gpstudy.study.plugin_files import plugins_in
from gpstudy.study.validation import suggest

ROWS = 80  # of a longer table, only the ends are printed
TOLERANCE = 1e-6  # a cell alone is rounded differently from the same cell in a wide task


@dataclass(frozen=True)
class Cell:
    experiment: str
    d: int
    nu0: float
    replicate: int

    def __str__(self) -> str:
        return f"experiment {self.experiment}, d = {self.d}, nu0 = {self.nu0}, replicate {self.replicate}"


@dataclass(frozen=True)
class Replay:
    """`differences` holds each variable's largest, relative to max(1, |value|)."""

    cell: Cell
    experiment: Experiment
    task: Task
    computed: xr.Dataset
    stored: xr.Dataset
    differences: dict[str, float]
    same_code: bool

    @property
    def agrees(self) -> bool:
        return max(self.differences.values()) <= TOLERANCE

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
        detail = f"largest difference {self.differences[worst]:.1e}, in {worst}"
        return f"{self.cell}: {verdict} the cube ({detail}){note}"


def choose(
    cube: Mapping[str, xr.Dataset], experiment: str | None, d: int | None, nu0: float | None, replicate: int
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
    return Cell(name, *labels)


def sample(cube: Mapping[str, xr.Dataset], count: int) -> Iterator[Cell]:
    """Distinct random cells, taken from the experiments in turn."""
    drawn = []
    for name, data in cube.items():
        axes = [data[dim].values for dim in ("d", "nu0", "replicate")]
        shape = [len(axis) for axis in axes]
        size = int(np.prod(shape))
        for turn, flat in enumerate(random.sample(range(size), min(count, size))):
            labels = (axis[i].item() for axis, i in zip(axes, np.unravel_index(flat, shape), strict=True))
            drawn.append((turn + random.random(), Cell(name, *labels)))
    return (cell for _, cell in sorted(drawn, key=lambda pair: pair[0])[:count])


def _difference(computed: xr.DataArray, stored: xr.DataArray, absent: float) -> float:
    new, old = computed.values.astype(float), stored.transpose(*computed.dims).values.astype(float)
    same = (new == old) | (np.isnan(new) & np.isnan(old))
    if not {"nu0", "replicate"} <= set(computed.dims):  # other cells may have filled what this one leaves out
        same |= np.isnan(new) | (new == absent)
    with np.errstate(invalid="ignore"):
        relative = np.abs(new - old) / np.maximum(np.abs(old), 1.0)
    return float(np.where(same, 0.0, np.where(np.isnan(relative), np.inf, relative)).max(initial=0.0))


def replay(cube: Mapping[str, xr.Dataset], cell: Cell, *, run_code: bool) -> Replay:
    """From the settings in the cube. Users' code among them runs only with `run_code`."""
    data = cube[cell.experiment]
    seed, settings = data.attrs["seed"], json.loads(data.attrs["settings"])
    if not run_code and (files := sorted({plugin["python"] for _, plugin in plugins_in(settings)})):
        raise StudyError(
            f"experiment {cell.experiment} would run {', '.join(files)} from the archive, as you. "
            "Read its `source` in the experiment's settings in the cube, and add --run-code if you trust it"
        )
    experiment = parse_study({"seed": seed, "experiments": {"stored": settings}}).experiments["stored"]
    task = Task(seed, cell.d, (cell.nu0,), range(cell.replicate, cell.replicate + 1))
    computed = experiment.dataset(task)
    stored = data.sel(d=cell.d).sel({dim: computed[dim].values for dim in computed.dims if dim in data.dims})
    differences = {
        name: _difference(computed[name], stored[name], variable.absent)
        for name, variable in experiment.variables.items()
        if name in stored
    }
    same_code = data.attrs["code"] == measure_fingerprint(type(experiment))
    return Replay(cell, experiment, task, computed, stored, differences, same_code)


def require_agreement(replays: Iterable[Replay]) -> None:
    """Print each comparison as it is made."""
    differing = 0
    for result in replays:
        print(result, flush=True)
        differing += not result.agrees
    if differing:
        raise StudyError(f"{differing} recomputed cells differ from the cube by more than {TOLERANCE}")
