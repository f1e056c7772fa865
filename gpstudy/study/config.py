"""The study's config: what is computed, and nothing about where."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from gpstudy.claims.conjectures import Conjecture
from gpstudy.measures import MEASURES
from gpstudy.measures.base import Experiment, KernelSettings, Settings
from gpstudy.study.errors import StudyError
from gpstudy.study.lists import count_variants, lists_in, variant_settings
from gpstudy.study.own_claims import check_claims
from gpstudy.study.plugin_files import fill_sources
from gpstudy.study.sweeps import MOST_VARIANTS, Sweep, parse_sweep, variants_of
from gpstudy.study.validation import brief, read_yaml, suggest, validate, with_fractions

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
    experiments: dict[str, SerializeAsAny[Experiment | Sweep]]
    claims: dict[str, Conjecture] = Field(default={}, description="Your own claims, by name.")
    archive: ArchiveSettings = ArchiveSettings()

    def plain_experiments(self) -> list[Experiment]:
        """With every variant of a sweep in its place."""
        return [variant.experiment for each in self.experiments.values() for variant in variants_of(each)]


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


def _measure(data: Mapping[str, Any], where: str) -> type[Experiment]:
    name = data.get("measure", DEFAULT_MEASURE)
    if str(name) not in MEASURES:
        raise StudyError(f"{where}.measure: {brief(name)} is not known; {suggest(name, MEASURES)}")
    return MEASURES[name]


def _experiment(name: Any, data: Any, kernel: Mapping[str, Any], base: Path | None) -> Experiment | Sweep:
    where = f"experiments.{name}"
    if not isinstance(data, dict):
        raise StudyError(f"{where}: should be `key: value` settings, not {brief(data)}")
    measure, data = _measure(data, where), {"measure": DEFAULT_MEASURE, "kernel": {}} | data
    if isinstance(data["kernel"], dict):
        data["kernel"] = {**kernel, **data["kernel"]}
    if base is not None:
        fill_sources(data, base, where)
    return parse_sweep(measure, data, where) if lists_in(data) else validate(measure, data, where)


def _without_lists(kernel: Any) -> Any:
    """The study's kernel. Its lists are checked here, and then stand only in the experiments that inherit them."""
    if not isinstance(kernel, dict):
        return kernel
    for number in range(min(count_variants({"kernel": kernel}), MOST_VARIANTS)):
        validate(KernelSettings, variant_settings({"kernel": kernel}, number)["kernel"], "kernel")
    return {key: value for key, value in kernel.items() if not isinstance(value, list | tuple)}


def parse_study(data: Mapping[str, Any], base: Path | None = None) -> Study:
    """Users' files are read relative to `base`. Without one, the config is taken as already resolved."""
    data = {key: value if key == "archive" else with_fractions(value) for key, value in data.items()}
    given, kernel = data.get("experiments"), data.get("kernel", {})
    apart: dict[str, Any] = {"kernel": _without_lists(kernel)} | (
        {"experiments": {}} if "experiments" in data else {}
    )
    shared = validate(Study, data | apart)
    if not isinstance(given, dict) or not given:
        raise StudyError("experiments: give at least one, as `name: {truth: …, nu0: …, d: …, max_n: …}`")
    experiments, problems = {}, [*_unfit_names("experiments", given), *_unfit_names("claims", shared.claims)]
    for name in sorted(given, key=str):
        try:
            experiments[name] = _experiment(name, given[name], kernel, base)
        except StudyError as error:
            problems.append(str(error))
    if problems := problems or list(check_claims(shared.claims, experiments)):
        raise StudyError("\n".join(problems))
    return shared.model_copy(update={"experiments": experiments})


def stored_experiment(settings: Mapping[str, Any]) -> Experiment:
    """From the resolved settings that a cube holds, for a plain experiment or for one variant of a sweep."""
    return validate(_measure(settings, "experiments.stored"), dict(settings), "experiments.stored")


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
