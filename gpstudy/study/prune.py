"""Deleting the shards that no config uses."""

from collections.abc import Iterable
from pathlib import Path

from gpstudy.study import shards
from gpstudy.study.config import Study, parse_study
from gpstudy.study.folder import CONFIG, SHARDS, Folder
from gpstudy.study.integrity import PARTIAL, read_json, read_record
from gpstudy.study.plan import make_plan


def unused_shards(folder: Folder, studies: Iterable[Study]) -> list[Path]:
    """Those that neither the studies nor the latest run use, with damaged and half-written ones."""
    store = folder / SHARDS
    plans = [make_plan(study, store) for study in (parse_study(read_json(folder / CONFIG)), *studies)]
    listings = [needs.reused for plan in plans for needs in plan.experiments.values()]
    # The latest run's own lists count too, in case it was made by other code than this.
    listings += [read_record(folder.manifest(name)) for name in plans[0].experiments]
    used = {name for listing in listings for names in listing.values() for name in names}
    names = {path: path.relative_to(store).as_posix() for path in store.glob("*/*")}
    return sorted(
        p for p, name in names.items() if name.endswith(PARTIAL) or (shards.parse(name) and name not in used)
    )


def delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink()
    for series in {path.parent for path in paths}:
        if not any(series.iterdir()):
            series.rmdir()
