"""The JSON Schema of a manifest as authors write it, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from graphlemon.graph.data import Json
from graphlemon.graph.models import CHECK_KINDS, KINDS, NEEDS, NOT_FOR_CHECKS, Manifest

_FILE = {"type": "string", "description": "A file, from this manifest's folder."}
_WORD = {"type": ["string", "number", "boolean"]}


class _AsWritten(GenerateJsonSchema):
    """An author leaves a key out rather than giving it null."""

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        if schema.get("default") in (None, "", [], {}):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def manifest_schema() -> dict[str, Json]:
    schema = Manifest.model_json_schema(schema_generator=_AsWritten)
    parts = schema["$defs"]
    for name, kinds in (("Node", KINDS), ("Check", CHECK_KINDS)):
        properties = parts[name]["properties"]
        for key in ("graph", "input_schema", "output_schema"):
            properties[key] = _or(properties[key], _FILE)
        properties["run"] = _or(
            properties["run"], _WORD, {"type": "array", "items": _WORD, "minItems": 1}
        )
        properties["env"]["additionalProperties"] = _WORD
        parts[name]["oneOf"] = _one_of(*kinds)
        parts[name]["dependentSchemas"] = {
            key: {"anyOf": _one_of(*others)} for key, others in NEEDS.items()
        }
    for key in NOT_FOR_CHECKS:
        del parts["Check"]["properties"][key]
    parts["Jury"]["oneOf"] = _one_of("perspectives", "jurors")
    parts["Repeat"]["oneOf"] = _one_of("until", "until_dry")
    inputs = parts["Manifest"]["properties"]["inputs"]
    inputs["additionalProperties"] = _or(inputs["additionalProperties"], _FILE, {"type": "null"})
    return {"$schema": _AsWritten.schema_dialect, "title": "graphlemon Work Graph", **schema}


def _one_of(*keys: str) -> list[Json]:
    return [{"required": [key]} for key in keys]


def _or(schema: dict[str, Json], *others: Json) -> dict[str, Json]:
    notes = {"description": schema.pop("description")} if "description" in schema else {}
    return {"anyOf": [schema, *others], **notes}
