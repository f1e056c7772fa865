"""Deleting the shards that no config uses."""

import re
from collections.abc import Iterable
from pathlib import Path

from gpstudy.study.config import Study, parse_study
from gpstudy.study.keys import values_keys
from gpstudy.study.planning import make_plan
from gpstudy.study.store.folder import CONFIG, SHARDS, Folder
from gpstudy.study.store.integrity import PARTIAL, files_under, read_json, read_record
from gpstudy.study.store.values import VALUES

_SHARD = re.compile(r"[0-9a-f]{32}/\d+-\d+\.[0-9a-f.]+\.npz")  # of this format or an earlier one


def unused_shards(folder: Folder, studies: Iterable[Study]) -> list[Path]:
    """Those that neither the studies nor the latest run use, with damaged and half-written ones.

    A user's truth loses its values only if none of them has that truth on that design.
    """
    store = folder / SHARDS
    studies = (parse_study(read_json(folder / CONFIG)), *studies)
    plans = [make_plan(study, store) for study in studies]
    listings = [needs.reused for plan in plans for needs in plan.experiments.values()]
    # The latest run's own lists count too, in case it was made by other code than this.
    listings += [read_record(folder.manifest(name)) for name in plans[0].experiments]
    used = {name for listing in listings for names in listing.values() for name in names}
    names = {path: path.relative_to(store).as_posix() for path in store.glob("*/*")}
    unused = [
        p
        for p, name in names.items()
        if name.endswith(PARTIAL) or (_SHARD.fullmatch(name) and name not in used)
    ]
    truths = set().union(*map(values_keys, studies))
    for truth in (store / VALUES).glob(32 * "[0-9a-f]"):
        unused += files_under(truth) if truth.name not in truths else []
    return sorted(unused)


def delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink()
    for folder in sorted(
        {folder for path in paths for folder in path.parents[:2] if folder.name != SHARDS}, reverse=True
    ):
        if not any(folder.iterdir()):
            folder.rmdir()
