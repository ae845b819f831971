"""What the checker knows of a value before there is one. What it does not know, it accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from graphlemon.graph.data import TYPE_WORDS, Json, type_of


@dataclass(frozen=True)
class Absence:
    """Why a value may be null: a node that can be skipped, or can fail and go on."""

    node_id: str
    reason: str
    when: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Outline:
    type: str | None = None
    fields: Mapping[str, "Outline"] | None = None  # All of them; None if there may be others.
    items: "Outline | None" = None
    enum: tuple[Json, ...] | None = None
    absence: Absence | None = None

    @property
    def item(self) -> "Outline":
        return self.items or UNKNOWN

    @property
    def words(self) -> str:
        return TYPE_WORDS[self.type] if self.type else "a value"

    def is_not(self, *types: str) -> bool:
        return self.type is not None and self.type not in types

    def present(self) -> "Outline":
        return replace(self, absence=None) if self.absence else self


UNKNOWN = Outline()
TEXT, NUMBER, BOOLEAN = Outline("string"), Outline("number"), Outline("boolean")


def list_of(item: Outline) -> Outline:
    return Outline("array", items=item)


def record(**fields: Outline) -> Outline:
    return Outline("object", fields)


def any_of(choices: Iterable[Outline]) -> Outline:
    """An outline that fits each of the choices."""
    outlines = list(choices)
    if len(outlines) == 1:
        return outlines[0]
    if len({outline.type for outline in outlines}) != 1:
        return UNKNOWN
    if any(outline.fields is None for outline in outlines):
        return Outline(outlines[0].type)
    return Outline("object", {key: UNKNOWN for each in outlines for key in each.fields or ()})


def of_value(value: Json) -> Outline:
    if isinstance(value, dict):
        return Outline("object", {key: of_value(inner) for key, inner in value.items()})
    if isinstance(value, list):
        return list_of(any_of(map(of_value, value)))
    return UNKNOWN if value is None else Outline(type_of(value))


def of_schema(root: Json) -> Outline:
    definitions: dict[str, Outline] = {}

    def referred(reference: str, depth: int) -> Outline:
        if reference not in definitions:
            definitions[reference] = UNKNOWN  # What a recursive schema finds inside itself.
            match reference.split("/"):
                case ["#", "$defs" | "definitions" as section, name] if section in root:
                    found = root[section].get(name) if isinstance(root[section], dict) else None
                    definitions[reference] = outline(found, depth + 1)
        return definitions[reference]

    def outline(schema: Json, depth: int) -> Outline:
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
                fields[key] = outline(inner, depth + 1)
        items = None if "prefixItems" in schema else outline(schema.get("items"), depth + 1)
        enum = tuple(schema["enum"]) if "enum" in schema else None
        return Outline(kind if kind in TYPE_WORDS else None, fields, items, enum)

    return outline(root, 0)


def _lists_all_fields(schema: dict[str, Json]) -> bool:
    # JSON Schema allows unlisted fields by default, but nothing promises them to a reader.
    widening = ("additionalProperties", "unevaluatedProperties", "patternProperties")
    composed = ("allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies")
    return (
        bool(schema.get("properties"))
        and isinstance(schema.get("required", []), list)
        and all(schema.get(key, False) is False for key in (*widening, *composed))
    )
