"""The cells of an unpacked archive as shards, so that extending its study computes only what is new."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpstudy.claims.base import split_sweep
from gpstudy.measures.base import Experiment
from gpstudy.study.config import stored_experiment
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint
from gpstudy.study.keys import box_of, series_keys
from gpstudy.study.planning import portions
from gpstudy.study.store import receipts, shards
from gpstudy.study.store.folder import CUBE, SHARDS, Folder
from gpstudy.study.store.seal import MANIFEST
from gpstudy.study.store.spans import cut

if TYPE_CHECKING:
    import xarray as xr


def holds_archive(folder: Folder) -> bool:
    """Whether it has no shards, but an undamaged cube from `gpstudy rebuild` or from an unzipped archive."""
    if any((folder / SHARDS).glob("*/*.npz")):
        return False
    receipt = receipts.latest(folder, "assemble")
    if not receipt and (folder / MANIFEST).is_file():
        lines = re.findall(rf"^(\w+)  ({CUBE}/.+)$", (folder / MANIFEST).read_text("utf-8"), re.M)
        receipt = {"unpacked": True, "files": {name: checksum for checksum, name in lines}}
    return bool(receipt.get("unpacked")) and receipts.intact(folder, receipt)


def _write_part(data: "xr.Dataset", part: Experiment, d: int, store: Path) -> None:
    from gpstudy.study.store.cube import cells_of, was_left_out

    box = json.dumps(box_of(part, d))
    own_data = cells_of(data, part, d)
    replicated = [variable for variable in own_data.values() if "replicate" in variable.dims]
    chunk = max([part.block(d), *(v.encoding["chunks"][-1] for v in replicated)])
    for slab in cut(range(part.replicates), chunk):  # so that each chunk is read once
        cells = own_data.isel(replicate=slice(slab.start, slab.stop), missing_dims="ignore").load()
        for nu0, key in series_keys(data.attrs["seed"], part, d).items():
            for rows in cut(slab, part.block(d)):
                own: Any = {"nu0": [nu0], "replicate": list(rows)}
                picked = cells.sel({dim: own[dim] for dim in own if dim in cells.dims})
                if was_left_out(picked, part, d):
                    continue
                content = shards.encode({name: picked[name].values for name in part.variables}, box)
                shards.write(store, shards.Shard(key, rows.start, rows.stop, box, 8 * "0"), content)


def inherit(folder: Folder, store: Path) -> None:
    """Write the shards of the folder's cube into the store. No code from the archive runs."""
    from gpstudy.study.store.cube import open_cube

    outdated = set()
    groups = open_cube(folder / CUBE).items()
    for name, data in ((name, own) for name, group in groups for _, own in split_sweep(group)):
        try:
            experiment = stored_experiment(json.loads(data.attrs["settings"]))
        except StudyError:
            outdated.add(name)
            continue
        for _, part, d in portions(experiment):
            if measure_fingerprint(type(part)) in data.attrs["code"].split():
                _write_part(data, part, d, store)
            else:
                outdated.add(name)
    if outdated:
        names = ", ".join(sorted(outdated))
        print(
            f"note: other numerical code made the archive's cells of {names}, so they are not reused",
            file=sys.stderr,
        )
