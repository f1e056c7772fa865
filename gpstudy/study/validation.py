"""Reading YAML into a pydantic model, with errors that name the key and the remedy."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from gpstudy.study.errors import StudyError

Model = TypeVar("Model", bound=BaseModel)


FRACTION = r"^([-+]?\d{1,30}(?:\.\d{1,30})?) */ *(\d{1,30}(?:\.\d{1,30})?)$"
MOST_ERRORS = 20  # that one message lists
MOST_REPEATED = 1_000_000  # values that a file's anchors may add to those written out


def _count_values(node: yaml.Node, counts: dict[int, int | None]) -> int:
    """With every alias spelled out. `counts` has those of the nodes seen, and None for those being counted."""
    if id(node) not in counts:
        counts[id(node)] = None
        pairs = isinstance(node, yaml.MappingNode)
        children = [] if isinstance(node, yaml.ScalarNode) else chain(*node.value) if pairs else node.value
        counts[id(node)] = 1 + sum(_count_values(child, counts) for child in children)
    if (count := counts[id(node)]) is None:
        raise StudyError(f"the anchor on line {node.start_mark.line + 1} is used inside itself")
    return count


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        counts: dict[int, int | None] = {}
        if _count_values(node, counts) - len(counts) > min(MOST_REPEATED, 10_000 + 200 * len(counts)):
            raise StudyError(
                "its anchors repeat each other into far more values than a study has; nest fewer"
            )
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise StudyError(f"{name!r} is set twice, on lines {lines[name]} and {line}; keep one")
            lines[name] = line
        return node


# YAML 1.1 reads 1e6 as text, for want of a point and of a sign in the exponent.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)
# It also gives a bare = a type of its own, which nothing can construct.
_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = yaml.load(file, _Loader)
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise StudyError(f"{path} is not valid YAML: {error}") from None
    except RecursionError:
        raise StudyError(f"{path} nests its values too deeply") from None
    if not isinstance(data, dict):
        raise StudyError(f"{path} must hold `key: value` settings")
    return data


def with_fractions(value: Any) -> Any:
    """A copy of some settings, in which text such as 3/2 has become a number."""
    if isinstance(value, dict):
        return {key: item if key == "predicted" else with_fractions(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_fractions(item) for item in value]
    if isinstance(value, str) and (match := re.fullmatch(FRACTION, value)) and Fraction(match[2]):
        return float(Fraction(match[1]) / Fraction(match[2]))
    return value


def brief(value: object) -> str:
    printer = reprlib.Repr()
    printer.maxlevel, printer.maxstring = 2, 80
    return printer.repr(value)


def suggest(word: object, choices: Iterable[str]) -> str:
    known = sorted(choices)
    close = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}"


def _alternatives(schema: Any, definitions: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        referred = [definitions[schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
        for other in (*referred, *schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
            yield from _alternatives(other, definitions)


def _keys_at(model: type[BaseModel], path: Sequence[str | int]) -> set[str]:
    root = model.model_json_schema()
    definitions = root.get("$defs", {})
    schemas = list(_alternatives(root, definitions))
    for key in path:
        if isinstance(key, str):
            children = [schema.get("properties", {}).get(key) for schema in schemas]
            schemas = [other for child in children for other in _alternatives(child, definitions)]
    return {key for schema in schemas for key in schema.get("properties", {})} - {"source"}


def _written_path(location: Sequence[str | int], data: Any) -> list[str | int]:
    """Pydantic's locations also name the members of unions, which the user never wrote."""
    path = []
    for place, part in enumerate(location):
        if part == "python" and place + 1 < len(location):  # a union's tag, which is also a key
            continue
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and part in range(len(data))):
            path.append(part)
            data = data[part]  # type: ignore[index]
    return path


def _explain(error: Mapping[str, Any], model: type[BaseModel], data: Any, prefix: str) -> str:
    path, kind, given = _written_path(error["loc"], data), error["type"], error["input"]
    context = error.get("ctx", {})
    if kind == "missing" and isinstance(error["loc"][-1], str):
        path.append(error["loc"][-1])
        message = "this key is required; add it"
    elif kind == "extra_forbidden":
        others = _keys_at(model, path[:-1]) - {path[-1]}
        message = f"unknown key; {suggest(path[-1], others)}"
    elif kind in ("literal_error", "enum", "union_tag_invalid"):
        given = context.get("tag", given)
        expected = context.get("expected") or context["expected_tags"]
        choices = [choice.strip("'") for choice in re.split(", | or ", expected)]
        message = f"{brief(given)} is not known; {suggest(given, choices)}"
    elif kind == "value_error":
        message = str(context["error"])
    elif kind in ("model_type", "dict_type", "model_attributes_type"):
        message = f"should be `key: value` settings, not {brief(given)}"
    else:
        message = error["msg"].removeprefix("Input ") + (
            "" if isinstance(given, dict) else f" (got {brief(given)})"
        )
    where = prefix + "".join(f".{part}" if isinstance(part, str) else f"[{part}]" for part in path)
    return f"{where.lstrip('.')}: {message}" if where else message


def validate(model: type[Model], data: Any, prefix: str = "") -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        lines = [_explain(error, model, data, prefix) for error in failure.errors()[:MOST_ERRORS]]
        more = [f"and {failure.error_count() - MOST_ERRORS:,} more"] * (failure.error_count() > MOST_ERRORS)
        raise StudyError("\n".join([*dict.fromkeys(lines), *more])) from None
