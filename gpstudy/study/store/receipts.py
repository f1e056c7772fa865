"""What a stage was given and what it wrote, by checksum.

Snakemake notices a missing file, but not a damaged one, nor changed code once .snakemake is lost. So each
stage also outputs a numbered receipt, and a stage whose latest receipt no longer holds is asked for the next.
"""

from collections.abc import Iterable
from pathlib import Path

from gpstudy.study.store.folder import STATE, Folder
from gpstudy.study.store.integrity import files_under, read_record, sha256, write_json


def _receipts(folder: Folder, stage: str) -> list[Path]:
    return sorted((folder / STATE / stage).glob("[0-9]*.json"), key=lambda path: int(path.stem))


def latest(folder: Folder, stage: str) -> dict:
    receipts = _receipts(folder, stage)
    return read_record(receipts[-1]) if receipts else {}


def intact(folder: Folder, receipt: dict) -> bool:
    """Whether the files of a receipt are as its stage left them."""
    files = receipt.get("files", {})
    return bool(files) and all((folder / n).is_file() and sha256(folder / n) == s for n, s in files.items())


def wanted(folder: Folder, stage: str, key: str, *, stale: bool = False) -> Path:
    """The receipt to ask Snakemake for. It exists only if the stage need not run."""
    receipts, receipt = _receipts(folder, stage), latest(folder, stage)
    if not stale and receipt.get("key") == key and intact(folder, receipt):
        return receipts[-1]
    return folder / STATE / stage / f"{int(receipts[-1].stem) + 1 if receipts else 1}.json"


def issue(folder: Folder, path: Path, key: str, outputs: Iterable[Path], **notes: object) -> None:
    """Record a finished stage, and remove what only its earlier runs wrote, unless someone has edited it."""
    files = {
        file.relative_to(folder.path).as_posix(): sha256(file) for out in outputs for file in files_under(out)
    }
    earlier = [receipt for receipt in _receipts(folder, path.parent.name) if receipt != path]
    for receipt in earlier:
        for name, checksum in read_record(receipt).get("files", {}).items():
            if name not in files and intact(folder, {"files": {name: checksum}}):
                (folder / name).unlink()
    write_json(path, {"key": key, "files": files} | notes)
    for receipt in earlier:
        receipt.unlink()
