"""A zip in which a manifest covers the files, and a seal in the comment covers every other byte."""

import hashlib
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from gpstudy.study.errors import StudyError
from gpstudy.study.store.integrity import replacing, sha256

MANIFEST = "MANIFEST.sha256"
SEAL, DIGITS = b"gpstudy sha256 ", 64
_END_RECORD = re.compile(rb"PK\x05\x06.{16}\x00\x00", re.S)  # of a zip with no comment
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


def _digest_before_seal(file: BinaryIO) -> bytes:
    left, digest = file.seek(0, 2) - DIGITS, hashlib.sha256()
    file.seek(0)
    while left > 0 and (block := file.read(min(left, 1 << 20))):
        digest.update(block)
        left -= len(block)
    return digest.hexdigest().encode()


def write_zip(path: Path, members: Mapping[str, Path | bytes]) -> None:
    lines = [
        f"{sha256(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()}  {name}\n"
        for name, content in sorted(members.items())
    ]
    with replacing(path) as file:
        with ZipFile(file, "w") as archive:
            for name, content in sorted({**members, MANIFEST: "".join(lines).encode()}.items()):
                entry = ZipInfo(name)
                entry.external_attr = 0o100644 << 16
                entry.compress_type = (
                    ZIP_DEFLATED if "." in Path(name).name else ZIP_STORED
                )  # chunks are compressed
                if isinstance(content, bytes):
                    archive.writestr(entry, content)
                else:
                    entry.file_size = content.stat().st_size
                    with content.open("rb") as source, archive.open(entry, "w") as target:
                        shutil.copyfileobj(source, target)
            archive.comment = SEAL + b"0" * DIGITS
        file.write(_digest_before_seal(file))


def _escapes(name: str) -> bool:
    return name.startswith("/") or "\\" in name or ":" in name or ".." in name.split("/")


def _faults(archive: ZipFile) -> list[str]:
    names = Counter(name for name in archive.namelist() if not name.endswith("/"))
    if MANIFEST not in names:
        return [f"{MANIFEST} is missing"]
    text = archive.read(MANIFEST).decode()
    listed = {name: checksum for checksum, name in re.findall(r"^([0-9a-f]{64})  (.+)$", text, re.M)}
    faults = [f"{name} would be unpacked outside its folder" for name in archive.namelist() if _escapes(name)]
    if text != "".join(f"{checksum}  {name}\n" for name, checksum in listed.items()):
        faults.append(f"{MANIFEST} has changed")
    faults += [f"{name} occurs twice" for name, count in names.items() if count > 1]
    faults += [f"{name} is not in the manifest" for name in names if name not in listed and name != MANIFEST]
    for name, checksum in listed.items():
        try:
            with archive.open(name) as member:
                if hashlib.file_digest(member, "sha256").hexdigest() != checksum:  # type: ignore[call-overload]
                    faults.append(f"{name} has changed")
        except KeyError:
            faults.append(f"{name} is missing")
        except _DAMAGE:
            faults.append(f"{name} has changed")
    return faults


def check_zip(path: Path) -> tuple[int, bool]:
    """The number of files, and whether the zip is sealed; one that another tool has repacked is not."""
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                faults, count = _faults(archive), len(archive.namelist())
        except _DAMAGE as error:
            raise StudyError(f"{path} is damaged, or is not a zip: {error}") from None
        sealed = _digest_before_seal(file) == (tail := file.read())
    if not (faults or sealed or _END_RECORD.fullmatch(tail[-22:])):
        faults = ["its files match the manifest, but the zip has changed since it was sealed"]
    if faults:
        raise StudyError(f"{path} is damaged:\n  " + "\n  ".join(faults))
    return count, sealed
