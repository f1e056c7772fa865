"""The config's JSON schema, for editors. The pydantic model is what a run checks."""

from functools import reduce
from operator import or_
from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from gpstudy.measures import MEASURES
from gpstudy.measures.base import as_list
from gpstudy.study.config import Study


class _WithShorthands(GenerateJsonSchema):
    """The models' before-validators let a value stand for a list of it, and a name for {name: …}."""

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        full = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            short = full["items"] if "items" in full else full["prefixItems"][0]
        else:
            short = {"type": "string"}
        return {"anyOf": [short, full]}

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}


def json_schema() -> dict[str, Any]:
    any_experiment: Any = reduce(or_, MEASURES.values())
    model = create_model(
        "Study", __base__=Study, experiments=(dict[str, any_experiment], Field(min_length=1))
    )
    schema = model.model_json_schema(schema_generator=_WithShorthands)
    return {"$schema": _WithShorthands.schema_dialect} | schema
