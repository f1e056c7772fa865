"""A finished run as one zip. Nothing here runs code from an archive."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, is_zipfile

from gpstudy.study.config import ArchiveSettings, parse_study
from gpstudy.study.errors import StudyError
from gpstudy.study.plugin_files import plugins_in
from gpstudy.study.store import receipts
from gpstudy.study.store.crate import CRATE, crate
from gpstudy.study.store.folder import CONFIG, CUBE, REPORT, RUN, SHARDS, VERDICTS, Folder
from gpstudy.study.store.integrity import digest, files_under, json_bytes, read_json, read_record
from gpstudy.study.store.seal import MANIFEST, check_zip, write_zip

FORMAT_VERSION = 1
COSTLY = 1e-4  # seconds a point, so that an hour of computing adds at most 300 MB
VERSIONS = "versions.json"


def _users_files(experiments: dict) -> dict[str, bytes]:
    """Copies for reading; the resolved config holds the text that runs."""
    files: dict[str, bytes] = {}
    for _, plugin in plugins_in(experiments):
        name = re.sub(r"[^\w. -]", "_", Path(plugin["python"].rpartition(":")[0]).name)
        text = plugin["source"].encode()
        if files.setdefault(f"code/{name}", text) != text:
            files[f"code/{digest(plugin['source'])[:8]}/{name}"] = text
    return files


def _costly_values(folder: Folder) -> dict[str, Path]:
    """Those of slow truths, which whoever extends the study should not have to evaluate again."""
    from gpstudy.study.keys import values_keys
    from gpstudy.study.store.values import Values

    try:
        keys = values_keys(parse_study(read_json(folder / CONFIG)))
    except StudyError:  # a rebuilt folder may hold a config of an earlier version
        return {}
    kept = [Values(folder / SHARDS, key) for key in keys]
    costly = [values.folder for values in kept if values.pace and values.pace.per_point >= COSTLY]
    files = [file for path in costly for file in files_under(path) if not file.name.startswith(".")]
    return {file.relative_to(folder.path).as_posix(): file for file in files}


def write_archive(folder: Folder, path: Path, overwrite: bool = False) -> ArchiveSettings:
    """Only what the run wrote goes in, and only if it is as the run left it."""
    folder.require_run()
    if path.exists() and not (is_zipfile(path) and {MANIFEST, CRATE} <= set(ZipFile(path).namelist())):
        raise StudyError(f"{path} exists and is not an archive of gpstudy; choose another name")
    if path.exists() and not overwrite:
        raise StudyError(f"{path} exists already; choose another name, or replace it with --overwrite")
    folder.claim()
    if read_record(folder / RUN).get("status") not in ("finished", "contradicted"):
        raise StudyError(f"the latest run in {folder.path} did not finish; repeat it, then archive")
    files = {name: folder / name for name in (CONFIG, RUN)} | _costly_values(folder)
    for stage, output in (("assemble", CUBE), ("check", VERDICTS), ("report", REPORT)):
        receipt = receipts.latest(folder, stage)
        if not receipts.intact(folder, receipt):
            raise StudyError(
                f"{folder / output}, or a file written with it, has changed since the run; "
                "repeat the run to restore it, then archive"
            )
        files |= {name: folder / name for name in receipt["files"]}
    config = read_json(folder / CONFIG)
    settings = ArchiveSettings.model_validate(config["archive"])
    versions = json.loads(read_json(folder / CUBE / "zarr.json")["attributes"]["versions"])
    texts = _users_files(config["experiments"])
    texts[VERSIONS] = json_bytes({"archive_format": FORMAT_VERSION, "versions": versions})
    sizes = {name: file.stat().st_size for name, file in files.items()} | {
        n: len(t) for n, t in texts.items()
    }
    texts[CRATE] = json_bytes(crate(settings, sizes, versions["gpstudy"]))
    write_zip(path, {**files, **texts})
    return settings


def verify_archive(path: Path) -> tuple[int, bool]:
    """The number of files, and whether the zip is still sealed."""
    result = check_zip(path)
    with ZipFile(path) as archive:
        required = {VERSIONS, CONFIG, CRATE, VERDICTS, REPORT, f"{CUBE}/zarr.json"}
        if missing := sorted(required - set(archive.namelist())):
            raise StudyError(f"{path} is not a whole archive: it lacks {', '.join(missing)}")
        if (version := json.loads(archive.read(VERSIONS))["archive_format"]) > FORMAT_VERSION:
            raise StudyError(f"{path} has format {version}; upgrade gpstudy to read it")
    return result


def unpack(path: Path, folder: Folder) -> None:
    """All of a verified archive that its claims and report do not remake, into a new folder."""
    verify_archive(path)
    if folder.path.exists() and (folder.path.is_file() or any(folder.path.iterdir())):
        raise StudyError(f"{folder.path} is not empty; choose a new output folder")
    with ZipFile(path) as archive:
        archive.extractall(
            folder.path,
            [
                n
                for n in archive.namelist()
                if n in (CONFIG, RUN) or n.startswith((f"{CUBE}/", f"{SHARDS}/values/"))
            ],
        )


@contextmanager
def results_at(path: Path) -> Iterator[Folder]:
    """An output folder, or an archive unpacked for the moment."""
    if path.is_file():
        with TemporaryDirectory() as temporary:
            unpack(path, Folder(Path(temporary)))
            yield Folder(Path(temporary))
    else:
        Folder(path).require_run()
        yield Folder(path)
