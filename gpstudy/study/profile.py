"""Where a study runs. No result depends on anything here."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ByteSize, Field, model_validator

from gpstudy.measures.base import Positive, Settings
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import PACKAGE
from gpstudy.study.validation import read_yaml, suggest, validate

# A wheel carries the workflow inside the package; a checkout keeps it alongside.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parent / "workflow"
Count = Annotated[int, Field(ge=1)]
Memory = Annotated[ByteSize, Field(ge=100_000_000)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


class Local(Settings):
    """One worker for each of the run's cores."""

    cluster: Literal["local"] = "local"
    memory: Memory | None = None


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
    walltime: str = Field(pattern=r"^[\d:-]+$")
    host: str | None = None
    interface: str | None = None
    prologue: tuple[str, ...] = ()
    poll: Positive = 30.0
    options: dict[str, Any] = Field(default_factory=dict)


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


def worker_count(profile: Profile, cores: int) -> int:
    return profile.jobs * profile.cores if isinstance(profile, Queue) else cores
