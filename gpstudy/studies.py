"""Running a study from Python, and opening its results."""

from __future__ import annotations

import atexit
import io
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from gpstudy.study.errors import CONTRADICTED, StudyError
from gpstudy.study.store.folder import CONFIG, CUBE, RUN, VERDICTS, Folder
from gpstudy.study.store.integrity import read_json, read_record

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

_IN_MEMORY = 2**29  # bytes; a larger cube is read as it is needed
_FINISHED = "finished", "contradicted"
_COLUMNS = "claim", "role", "experiment", "estimator", "d", "nu0", "case", "relation", "predicted", "estimate"
_COLUMNS_AFTER = "interval", "resolution", "verdict", "reason"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The results of a finished run."""

    path: Path  # the output folder, or the archive
    cube: xr.DataTree  # with a group for each experiment
    config: dict[str, Any]  # with every default filled in; `run` takes it back
    _rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def verdicts(self) -> pd.DataFrame:
        """A row for each entry of verdicts.json."""
        import pandas as pd

        columns = dict.fromkeys([*_COLUMNS, *_COLUMNS_AFTER, *(key for row in self._rows for key in row)])
        table = pd.DataFrame(self._rows, columns=list(columns))
        return table.astype({"predicted": float, "estimate": float})  # the file has infinities as text

    def figure(self, claim: str) -> Figure:
        """The figure of a claim, as the report draws it."""
        from gpstudy.claims import CLAIMS
        from gpstudy.claims.base import Results
        from gpstudy.report import figures
        from gpstudy.study.own_claims import stored_claims
        from gpstudy.study.validation import suggest

        plots = {each.id: each.plot for each in [*CLAIMS, *stored_claims(self.config)]}
        rows = [row for row in self._rows if row["claim"] == claim]
        if not rows or claim not in plots:
            judged = plots.keys() & {row["claim"] for row in self._rows}
            raise StudyError(f"this study has no verdict on {claim!r}; {suggest(claim, judged)}")
        names = {row["experiment"] for row in rows}
        experiments = {name: Results.of(name, self.cube[name].to_dataset()) for name in names}
        figure = figures.draw(plots[claim], experiments, rows)
        # A notebook shows figures by itself only once pyplot has been used.
        figure._repr_png_ = _Picture(figure)  # type: ignore[attr-defined]
        return figure

    def __repr__(self) -> str:
        return f"<gpstudy.Study at {self.path}: {', '.join(self.cube.children)}; {len(self._rows)} verdicts>"


@dataclass(frozen=True)
class _Picture:
    figure: Figure

    def __call__(self) -> bytes:
        self.figure.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def load(path: str | os.PathLike[str] = "results") -> Study:
    """Open an output folder or an archive. No code from either runs."""
    import xarray as xr

    from gpstudy.study.store.archive import results_at
    from gpstudy.study.store.cube import open_cube

    place = Path(path).expanduser().resolve()
    with ExitStack() as stack:
        folder = stack.enter_context(results_at(place))
        if read_record(folder / RUN).get("status") not in _FINISHED:
            raise StudyError(f"the latest run in {path} did not finish; repeat it")
        groups = open_cube(folder / CUBE)
        if place.is_file():
            rows = json.loads(stack.enter_context(ZipFile(place)).read(VERDICTS))
        else:
            rows = read_json(folder / VERDICTS)
        config = read_json(folder / CONFIG)
        if sum(group.nbytes for group in groups.values()) < _IN_MEMORY:
            groups = {name: group.load() for name, group in groups.items()}
        else:
            atexit.register(stack.pop_all().close)  # an archive's unpacked files must outlive this call
    return Study(place, xr.DataTree.from_dict(groups), config, rows)


def _plain(value: Any) -> Any:
    """With NumPy's arrays and numbers, and ranges, as a YAML file would give them."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _as_file(config: Mapping[str, Any], folder: Path) -> Path:
    """The resolved config carries the text of users' files, so it can lie anywhere."""
    import yaml

    from gpstudy.study.config import parse_study

    resolved = parse_study(_plain(config), Path.cwd()).model_dump(mode="json")
    (folder / "study.yaml").write_text(yaml.safe_dump(resolved), encoding="utf-8")
    return folder / "study.yaml"


def _relay(command: list[str]) -> tuple[int, str]:
    """Run a command and print its output here, where a notebook can show it. Returns its exit status and errors."""
    errors: list[str] = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    ) as process:
        try:
            for line in process.stdout or ():
                if errors or line.startswith("error: "):
                    errors.append(line.removeprefix("error: "))
                else:
                    print(line, end="", flush=True)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    return process.returncode, "".join(errors).strip()


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    outdir: str | os.PathLike[str] = "results",
    cores: int | None = None,
    profile: str | os.PathLike[str] = "local",
) -> Study:
    """Run a study as `gpstudy run` does, computing only what is missing, and open its results.

    `config` is a file, or a dict of the same shape, whose Python files are relative to the working directory. A
    contradicted theorem gives a warning. Any other failure raises a ValueError that names its cause.
    """
    if cores is not None and (isinstance(cores, bool) or int(cores) != cores or cores < 1):
        raise StudyError(f"cores must be a positive integer, not {cores!r}")
    folder = Folder(Path(outdir).expanduser())
    # The workflow changes directory, handles signals and holds the folder until it exits, so it gets a process.
    with TemporaryDirectory() as scratch:
        file = _as_file(config, Path(scratch)) if isinstance(config, Mapping) else Path(config).expanduser()
        options = [f"--outdir={folder.path}", f"--profile={os.fspath(profile)}"]
        options += [f"--cores={int(cores)}"] if cores else []
        status, errors = _relay([sys.executable, "-P", "-m", "gpstudy", "run", *options, "--", str(file)])
    if status and errors.startswith(CONTRADICTED):
        warnings.warn(errors, stacklevel=2)
    elif status:
        raise StudyError(errors or f"the run ended with exit status {status}; see the output above")
    return load(folder.path)
