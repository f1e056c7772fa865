"""The study's config: what is computed, and nothing about where."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from gpstudy.claims.conjectures import Conjecture
from gpstudy.measures import MEASURES
from gpstudy.measures.base import Experiment, KernelSettings, Settings
from gpstudy.study.errors import StudyError
from gpstudy.study.own_claims import check_claims
from gpstudy.study.plugin_files import fill_sources
from gpstudy.study.validation import brief, read_yaml, suggest, validate

DEFAULT_MEASURE = "smoothness"
# A name becomes a Zarr group, a file name and a cell of a table.
NAME = r"(?!__|zarr\.json$)\w[\w.-]{0,59}"


class Creator(Settings):
    name: str = Field(min_length=1)
    affiliation: str | None = None
    orcid: str | None = Field(default=None, pattern=r"^(\d{4}-){3}\d{3}[\dX]$")


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class ArchiveSettings(Settings):
    """What an archive says of itself. None of it changes a result."""

    title: str = "A simulation study of Matérn smoothness estimates"
    description: str = "Estimates, verdicts and report from one run of gpstudy."
    creators: tuple[Annotated[Creator, BeforeValidator(_named)], ...] = ()
    licence: str | None = Field(default=None, description="An SPDX identifier, such as CC-BY-4.0.")


class Study(Settings):
    """A study of gpstudy."""

    seed: int = Field(ge=0, lt=2**63, strict=True, description="Keys every random stream.")
    kernel: KernelSettings = KernelSettings()
    experiments: dict[str, SerializeAsAny[Experiment]]
    claims: dict[str, Conjecture] = Field(default={}, description="Your own claims, by name.")
    archive: ArchiveSettings = ArchiveSettings()


def _unfit_names(section: str, names: Iterable[Any]) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for name in sorted(names, key=str):
        if not isinstance(name, str):
            yield f"{section}.{name}: YAML does not read this name as text; put it in quotes"
        elif not re.fullmatch(NAME, name):
            yield (
                f"{section}.{name}: this name cannot be a folder's or a file's; use up to 60 letters, digits, "
                "'_', '-' and '.', and start with a letter or a digit"
            )
        elif (twin := spellings.setdefault(name.casefold(), name)) != name:
            yield f"{section}.{name}: some disks cannot tell this name from {twin!r}; rename one"


def _experiment(name: Any, data: Any, kernel: KernelSettings, base: Path | None) -> Experiment:
    where = f"experiments.{name}"
    if not isinstance(data, dict):
        raise StudyError(f"{where}: should be `key: value` settings, not {brief(data)}")
    data = {"measure": DEFAULT_MEASURE, "kernel": {}} | copy.deepcopy(data)
    if str(data["measure"]) not in MEASURES:
        raise StudyError(
            f"{where}.measure: {brief(data['measure'])} is not known; {suggest(data['measure'], MEASURES)}"
        )
    if isinstance(data["kernel"], dict):
        data["kernel"] = kernel.model_dump(exclude_unset=True) | data["kernel"]
    if base is not None:
        fill_sources(data, base, where)
    return validate(MEASURES[data["measure"]], data, where)


def parse_study(data: Mapping[str, Any], base: Path | None = None) -> Study:
    """Users' files are read relative to `base`. Without one, the config is taken as already resolved."""
    given = data.get("experiments")
    shared = validate(Study, {**data, "experiments": {}} if "experiments" in data else dict(data))
    if not isinstance(given, dict) or not given:
        raise StudyError("experiments: give at least one, as `name: {truth: …, nu0: …, d: …, max_n: …}`")
    experiments, problems = {}, [*_unfit_names("experiments", given), *_unfit_names("claims", shared.claims)]
    for name in sorted(given, key=str):
        try:
            experiments[name] = _experiment(name, given[name], shared.kernel, base)
        except StudyError as error:
            problems.append(str(error))
    if problems := problems or list(check_claims(shared.claims, experiments)):
        raise StudyError("\n".join(problems))
    return shared.model_copy(update={"experiments": experiments})


def stored_experiment(settings: Mapping[str, Any]) -> Experiment:
    """From the resolved settings that a cube holds."""
    return _experiment("stored", settings, KernelSettings(), None)


def _merged(settings: Any, override: Any) -> Any:
    if isinstance(settings, dict) and isinstance(override, Mapping):
        return settings | {key: _merged(settings.get(key), value) for key, value in override.items()}
    return override


def read_study(path: Path, overrides: Mapping[str, Any] | None = None) -> Study:
    data = _merged(read_yaml(path), overrides or {})
    try:
        return parse_study(data, path.parent)
    except StudyError as error:
        raise StudyError(f"{path} is not a valid config:\n  " + str(error).replace("\n", "\n  ")) from None
