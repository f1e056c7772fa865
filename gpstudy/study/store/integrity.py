"""Checksums, and writes that leave either the whole file or none of it."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

PARTIAL = ".partial"


def digest(value: Any) -> str:
    """128 bits that identify a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}{PARTIAL}")
    try:
        with partial.open("w+b") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _checked_name(stem: str, suffix: str, content: bytes) -> str:
    return f"{stem}.{hashlib.sha256(stem.encode() + content).hexdigest()[:32]}{suffix}"


def write_checked(folder: Path, stem: str, suffix: str, content: bytes) -> str:
    """Returns the file's name, which carries a checksum of its stem and its content."""
    write_bytes(folder / (name := _checked_name(stem, suffix, content)), content)
    return name


def checked_content(folder: Path, name: str) -> bytes | None:
    """None if the file is damaged."""
    content, (stem, _, suffix) = (folder / name).read_bytes(), name.rsplit(".", 2)
    return content if _checked_name(stem, f".{suffix}", content) == name else None


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json_bytes(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_record(path: Path) -> dict[str, Any]:
    """One of the pipeline's own records. A missing or damaged one is empty, so its work is done again."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
