"""The config's JSON schema, for editors. The pydantic model is what a run checks."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from gpstudy.measures import MEASURES
from gpstudy.measures.base import as_list
from gpstudy.study.config import Study
from gpstudy.study.lists import SECTIONS
from gpstudy.study.validation import FRACTION


class _WithShorthands(GenerateJsonSchema):
    """The models' before-validators let a value stand for a list of it, and a name for {name: …}."""

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        full = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            short = full["items"] if "items" in full else full["prefixItems"][0]
        else:
            short = {"type": "string"}
        return {"anyOf": [short, full]}

    def float_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [super().float_schema(schema), {"type": "string", "pattern": FRACTION}]}

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}


def _allow_lists(
    properties: dict[str, Any], keys: Iterable[str], definitions: dict[str, Any], seen: set[str]
) -> None:
    """Of these settings, and of all the settings within them."""
    for key in keys:
        single = properties[key]
        notes = {note: single.pop(note) for note in ("title", "description", "default") if note in single}
        properties[key] = notes | {"anyOf": [single, {"type": "array", "items": single, "minItems": 1}]}
        for name in re.findall(r"#/\$defs/(\w+)", str(single)):
            if name not in seen:
                seen.add(name)
                inner = definitions[name].get("properties", {})
                _allow_lists(inner, [key for key in inner if key != "source"], definitions, seen)


def json_schema() -> dict[str, Any]:
    any_experiment: Any = reduce(or_, MEASURES.values())
    model = create_model(
        "Study", __base__=Study, experiments=(dict[str, any_experiment], Field(min_length=1))
    )
    schema = model.model_json_schema(schema_generator=_WithShorthands)
    definitions, seen = schema["$defs"], set[str]()
    for measure in MEASURES.values():
        properties = definitions[measure.__name__]["properties"]
        _allow_lists(properties, [key for key in SECTIONS if key in properties], definitions, seen)
    return {"$schema": _WithShorthands.schema_dialect} | schema
