"""What the checker knows of a value before there is one. What it does not know, it accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from graphlemon.graph.data import TYPE_WORDS, Json, type_of


@dataclass(frozen=True)
class NullCause:
    """Why a value may be null: a node that can be skipped, or can fail and go on."""

    node_id: str
    reason: str
    when: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class StaticType:
    type: str | None = None
    fields: Mapping[str, "StaticType"] | None = None  # It is None if there may be others.
    items: "StaticType | None" = None
    enum: tuple[Json, ...] | None = None
    null_cause: NullCause | None = None

    @property
    def item(self) -> "StaticType":
        return self.items or UNKNOWN

    @property
    def words(self) -> str:
        return TYPE_WORDS[self.type] if self.type else "a value"

    def is_not(self, *types: str) -> bool:
        return self.type is not None and self.type not in types

    def null_if(self, node_id: str, event: str, when: str | None = None) -> "StaticType":
        return replace(self, null_cause=NullCause(node_id, f"'{node_id}' {event}", when))

    def non_null(self) -> "StaticType":
        return replace(self, null_cause=None) if self.null_cause else self


UNKNOWN = StaticType()
TEXT, NUMBER, BOOLEAN = StaticType("string"), StaticType("number"), StaticType("boolean")


def list_of(item: StaticType) -> StaticType:
    return StaticType("array", items=item)


def record(**fields: StaticType) -> StaticType:
    return StaticType("object", fields)


def any_of(choices: Iterable[StaticType]) -> StaticType:
    """A type that fits each of the choices."""
    types = list(choices)
    if len(types) == 1:
        return types[0]
    if len({each.type for each in types}) != 1:
        return UNKNOWN
    if any(each.fields is None for each in types):
        return StaticType(types[0].type)
    return StaticType("object", {key: UNKNOWN for each in types for key in each.fields or ()})


def of_value(value: Json) -> StaticType:
    if isinstance(value, dict):
        return StaticType("object", {key: of_value(inner) for key, inner in value.items()})
    if isinstance(value, list):
        return list_of(any_of(map(of_value, value)))
    return UNKNOWN if value is None else StaticType(type_of(value))


def of_schema(root: Json) -> StaticType:
    definitions: dict[str, StaticType] = {}

    def referred(reference: str, depth: int) -> StaticType:
        if reference not in definitions:
            definitions[reference] = UNKNOWN  # What a recursive schema finds inside itself.
            match reference.split("/"):
                case ["#", "$defs" | "definitions" as section, name] if section in root:
                    found = root[section].get(name) if isinstance(root[section], dict) else None
                    definitions[reference] = convert(found, depth + 1)
        return definitions[reference]

    def convert(schema: Json, depth: int) -> StaticType:
        if not isinstance(schema, dict) or depth > 30:
            return UNKNOWN
        if "$ref" in schema:
            return UNKNOWN if "properties" in schema else referred(schema["$ref"], depth)
        named = schema.get("type", [])
        types = {str(name) for name in (named if isinstance(named, list) else [named])} - {"null"}
        kind = types.pop().replace("integer", "number") if len(types) == 1 else None
        fields = None
        if _lists_all_fields(schema):
            fields = dict.fromkeys(schema.get("required", ()), UNKNOWN)
            for key, inner in schema.get("properties", {}).items():
                fields[key] = convert(inner, depth + 1)
        items = None if "prefixItems" in schema else convert(schema.get("items"), depth + 1)
        enum = tuple(schema["enum"]) if "enum" in schema else None
        return StaticType(kind if kind in TYPE_WORDS else None, fields, items, enum)

    return convert(root, 0)


def _lists_all_fields(schema: dict[str, Json]) -> bool:
    # JSON Schema allows unlisted fields by default, but nothing promises them to a reader.
    widening = ("additionalProperties", "unevaluatedProperties", "patternProperties")
    composed = ("allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies")
    return (
        bool(schema.get("properties"))
        and isinstance(schema.get("required", []), list)
        and all(schema.get(key, False) is False for key in (*widening, *composed))
    )
