"""Where a study runs. No result depends on anything here."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, model_validator

from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import PACKAGE
from gpstudy.study.validation import read_yaml, suggest, validate

# A wheel carries the workflow inside the package; a checkout keeps it alongside.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parent / "workflow"
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]
Memory = Annotated[ByteSize, Field(ge=100_000_000)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


def _dashboard_installed(wanted: bool | int) -> bool | int:
    if wanted and not find_spec("bokeh"):
        raise ValueError("Dask's dashboard needs Bokeh; add it with `pip install 'bokeh>=3.1'`")
    return wanted


def _seconds(walltime: str) -> int:
    days, _, time = walltime.rpartition("-")
    hours, minutes, seconds = map(int, time.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


def _unambiguous(walltime: Any) -> Any:
    if not (re.fullmatch(r"(\d+-)?\d+:[0-5]\d:[0-5]\d", str(walltime)) and _seconds(walltime)):
        raise ValueError(
            'write "HOURS:MINUTES:SECONDS" or "DAYS-HOURS:MINUTES:SECONDS", in quotes, such as "01:00:00" for an '
            "hour. The queues read shorter forms differently; this one is translated for each"
        )
    return walltime


Dashboard = Annotated[bool | Annotated[int, Field(ge=2, le=65535)], AfterValidator(_dashboard_installed)]


class Settings(BaseModel):
    """As in the study's config, whose numerical code the cluster's processes need not load."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Local(Settings):
    """One worker for each of the run's cores, as far as the memory goes."""

    cluster: Literal["local"] = "local"
    memory: Memory | None = None
    dashboard: Dashboard = False


class Credentials(Settings):
    ca_file: File
    cert: File
    key: File


class Existing(Settings):
    """A scheduler that someone else starts and stops."""

    cluster: Literal["scheduler"]
    address: str | None = None
    file: File | None = None
    tls: Credentials | None = None
    insecure: bool = False
    timeout: Positive = 30.0

    @model_validator(mode="after")
    def _located(self) -> Self:
        if (self.address is None) == (self.file is None):
            raise ValueError("give either the scheduler's `address` or its `file`")
        return self

    def relative_to(self, base: Path) -> Self:
        tls = self.tls and Credentials(**{key: base / path for key, path in self.tls})
        return self.model_copy(update={"tls": tls, "file": self.file and base / self.file})


class Queue(Settings):
    """Batch jobs, each with one worker for each of its cores."""

    cluster: Literal["slurm", "pbs", "sge", "lsf"]
    jobs: Count
    cores: Count = 1
    memory: Memory
    walltime: Annotated[str, BeforeValidator(_unambiguous)]
    host: str | None = None
    interface: str | None = None
    prologue: tuple[str, ...] = ()
    poll: Positive = 30.0
    patience: Positive = 600.0
    dashboard: Dashboard = False
    parallel_environment: str = "smp"
    memory_resource: str = "mem_free"
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def seconds(self) -> int:
        return _seconds(self.walltime)


Profile = Local | Existing | Queue
KINDS: dict[str, type[Profile]] = {
    "local": Local,
    "scheduler": Existing,
    **dict.fromkeys(("slurm", "pbs", "sge", "lsf"), Queue),
}


def parse_profile(data: dict[str, Any]) -> Profile:
    kind = str(data.get("cluster"))
    if kind not in KINDS:
        raise StudyError(f"cluster: {suggest(kind, KINDS)}")
    return validate(KINDS[kind], data)


def read_profile(name: str) -> Profile:
    """From a file, or the shipped profile of that name."""
    path = Path(name)
    if not path.is_file():
        if name not in KINDS:
            raise StudyError(f"there is no profile {name!r}; give a file, or {suggest(name, KINDS)}")
        path = WORKFLOW / "profiles" / f"{name}.yaml"
    data = read_yaml(path)
    try:
        profile = parse_profile(data)
    except StudyError as error:
        raise StudyError(f"{path} is not a valid profile: {error}") from None
    return profile.relative_to(path.parent.resolve()) if isinstance(profile, Existing) else profile
