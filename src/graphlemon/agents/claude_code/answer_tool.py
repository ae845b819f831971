"""Fits any JSON Schema to the tool through which an agent answers.

Claude Code exits on keywords that it does not know, and the hosted API takes only a plain object
as a tool's input. So the agent is offered a schema that accepts at least what the original does,
and its answer is then checked against the original.
"""

import json
import re
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from graphlemon.graph.data import Json

Offered = dict[str, Any]
"""The input schema of the answer tool."""

ANSWER_TOOL = "StructuredOutput"
ALSO = "Must also satisfy: "
"""Introduces, in a description, the keywords that the model should know but the tool cannot."""

PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
"""What the hosted API allows at the top of a tool's input."""

_WRAPPER = "The whole answer goes in `answer`."
_KEPT = {
    *("type", "enum", "const", "required", "title", "description", "default", "examples"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minProperties", "maxProperties"),
}
# `pattern` is here because Python and JavaScript disagree on what a regular expression is.
_TOLD = {
    *("pattern", "format", "multipleOf", "not", "if", "then", "else"),
    *("prefixItems", "contains", "minContains", "maxContains", "unevaluatedItems"),
    *("patternProperties", "propertyNames", "unevaluatedProperties"),
    *("dependentRequired", "dependentSchemas", "dependencies"),
}


def offer(schema: Any) -> Offered:
    loosener = _Loosener()
    root = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    offered = loosener.loosen(schema, root)
    if (
        offered.get("type") != "object"
        or offered.keys() & {"anyOf", "allOf", "$ref", "enum", "const"}
        or not all(PROPERTY_NAME.fullmatch(name) for name in offered.get("properties", ()))
    ):
        offered = {
            "type": "object",
            "description": _WRAPPER,
            "properties": {"answer": offered},
            "required": ["answer"],
        }
    return offered | {"$defs": loosener.definitions} if loosener.definitions else offered


def wrap(output: Json, offered: Offered) -> Json:
    """What an agent passes to the answer tool, to give this output."""
    return {"answer": output} if offered.get("description") == _WRAPPER else output


def unwrap(given: dict[str, Json], offered: Offered) -> Json:
    """Raises KeyError if the answer is not in its wrapper."""
    return given["answer"] if offered.get("description") == _WRAPPER else given


def _modernised(schema: dict[str, Any]) -> dict[str, Any]:
    """Rewrites the keywords that had another shape in older drafts."""
    schema = dict(schema)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive):
            schema[exclusive] = schema.pop(bound)
    return schema


class _Loosener:
    """Copies a schema, moving whatever it refers to into one flat table of definitions."""

    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def loosen(self, schema: Any, resolver: Any) -> dict[str, Any]:
        if not isinstance(schema, dict):
            return {} if schema else {"not": {}}
        resolver = resolver.in_subresource(DRAFT202012.create_resource(schema))
        schema = _modernised(schema)
        loose = {key: value for key, value in schema.items() if key in _KEPT}
        if "properties" in schema:
            loose["properties"] = {
                name: self.loosen(value, resolver) for name, value in schema["properties"].items()
            }
        # Each of these two means "the rest", and would take in more without its neighbour.
        neighbours = {"items": "prefixItems", "additionalProperties": "patternProperties"}
        for key, neighbour in neighbours.items():
            if key in schema and neighbour not in schema:
                loose[key] = False if schema[key] is False else self.loosen(schema[key], resolver)
        # Loosened alternatives may overlap, so `oneOf` becomes `anyOf`.
        for key, new_key in (("allOf", "allOf"), ("oneOf", "anyOf"), ("anyOf", "anyOf")):
            if key in schema:
                loose[new_key] = [self.loosen(part, resolver) for part in schema[key]]
        if "$ref" in schema:
            loose |= self._reference(schema["$ref"], resolver)
        if told := {key: value for key, value in schema.items() if key in _TOLD}:
            if "prefixItems" in told:
                told["prefixItems"] = [self.loosen(part, resolver) for part in told["prefixItems"]]
            also = ALSO + json.dumps(told, ensure_ascii=False)
            loose["description"] = f"{loose.get('description', '')}\n{also}".lstrip()
        return loose

    def _reference(self, reference: str, resolver: Any) -> dict[str, str]:
        try:
            target = resolver.lookup(reference)
        except Unresolvable:
            return {}  # The check against the original schema reports it.
        name = self._names.get(id(target.contents))
        if name is None:
            label = re.sub(r"[^A-Za-z0-9]", "", reference.rpartition("/")[2])
            name = self._names[id(target.contents)] = f"{label}_{len(self._names)}"
            self.definitions[name] = self.loosen(target.contents, target.resolver)
        return {"$ref": f"#/$defs/{name}"}
