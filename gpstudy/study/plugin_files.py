"""Finding users' Python files in a config, and reading them without running them."""

import re
import symtable
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpstudy.study.errors import StudyError
from gpstudy.study.validation import suggest


def plugins_in(data: Any, where: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Every mapping with a key `python`, after its place in the config."""
    if isinstance(data, dict):
        if isinstance(data.get("python"), str):
            yield f"{where}.python", data
        for key, value in data.items():
            yield from plugins_in(value, f"{where}.{key}")
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from plugins_in(value, f"{where}[{index}]")


def _source(plugin: dict[str, Any], base: Path) -> str:
    filename, _, name = plugin["python"].rpartition(":")
    if not filename.endswith(".py"):
        raise StudyError(f"write FILE.py:NAME, not {plugin['python']!r}")
    path, source = base / filename, plugin.get("source")
    if path.is_file():
        with tokenize.open(path) as file:
            text = file.read()
        if source not in (None, text):
            raise StudyError(f"`source` differs from the text of {path}; remove `source` to use the file")
        source = text
    elif not isinstance(source, str):
        raise StudyError(f"there is no file {path}; give its path relative to the config")
    symbols = symtable.symtable(source, filename, "exec").get_symbols()
    defined = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    if name not in defined and not re.search(r"\bimport \*", source):
        raise StudyError(f"{filename} defines no {name!r}; {suggest(name, defined) if defined else 'add it'}")
    return source


def fill_sources(experiment: Any, base: Path, where: str) -> None:
    """Give each plugin its file's text. A resolved config carries the text, and needs no file."""
    for place, plugin in plugins_in(experiment, where):
        try:
            plugin["source"] = _source(plugin, base)
        except (ValueError, SyntaxError, OSError) as error:
            raise StudyError(f"{place}: {error}") from None
