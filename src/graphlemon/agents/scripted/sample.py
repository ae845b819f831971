"""Makes up a value that fits a JSON Schema, for `--script auto`."""

import json
import math
from contextlib import suppress
from typing import Any

from graphlemon.agents.claude_code.answer_tool import ALSO
from graphlemon.bounded_reads import MAX_FILE_BYTES, MB
from graphlemon.graph.cpu_time import cpu_seconds

Schema = dict[str, Any]

# Claude Code sends a refused request again several times, so each refusal must be cheap.
_MOST_PARTS, _CPU_SECONDS = 20_000, 1
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "email": "sample@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_TYPE_HINTS = {
    **dict.fromkeys(("properties", "required"), "object"),
    **dict.fromkeys(("items", "prefixItems", "minItems"), "array"),
    **dict.fromkeys(("minimum", "maximum"), "number"),
}


class NoSample(Exception):
    """The schema asks for more than can be made up."""


class _Endless(Exception):
    """A reference led back into itself."""


def sample(offered: Schema) -> Any:
    """An instance of a schema from `offer`, with optional fields and lists filled in."""
    try:
        return _Sampler(offered.get("$defs", {})).make(offered, frozenset())
    except _Endless:
        return {}  # Nothing fits, and the check of the answer says so.
    except RecursionError:
        raise NoSample("it nests too deeply") from None


class _Sampler:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._characters_left, self._parts = MAX_FILE_BYTES, 0
        self._deadline = cpu_seconds() + _CPU_SECONDS

    def _spend(self, characters: float) -> None:
        self._characters_left -= math.ceil(characters)
        if self._characters_left < 0:
            raise NoSample(f"it would be over the limit of {MAX_FILE_BYTES / MB:g} MB")
        if cpu_seconds() > self._deadline:
            raise NoSample(f"it takes over the limit of {_CPU_SECONDS} s")

    def make(self, schema: Schema, inside: frozenset[str], variant: int = 0) -> Any:
        """`inside` holds the references being expanded. Each `variant` gives another value."""
        self._spend(1)
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise NoSample(f"it would be over the limit of {_MOST_PARTS:,} parts")
        schema = dict(schema)
        if told := schema.pop("description", "").partition(ALSO)[2]:
            schema |= json.loads(told)
        given = [schema["default"]] if schema.get("default") is not None else []
        allowed = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices := allowed or given + schema.get("examples", []):
            self._spend(len(str(choice := choices[variant % len(choices)])))
            return choice
        if reference := schema.pop("$ref", None):
            if reference in inside:
                raise _Endless
            target = self._definitions[reference.rpartition("/")[2]]
            return self.make(_merge(schema, target), inside | {reference}, variant)
        if parts := schema.pop("allOf", None):
            rest = {"allOf": parts[1:]}
            return self.make(_merge(schema | rest, parts[0]), inside, variant)
        if alternatives := schema.pop("anyOf", None):
            for alternative in sorted(alternatives, key=lambda part: part.get("type") == "null"):
                with suppress(_Endless):
                    return self.make(_merge(schema, alternative), inside, variant)
            raise _Endless
        return self._make_typed(schema, inside, variant)

    def _make_typed(self, schema: Schema, inside: frozenset[str], variant: int) -> Any:
        hinted = next((kind for key, kind in _TYPE_HINTS.items() if key in schema), "string")
        kind = schema.get("type", hinted)
        if isinstance(kind, list):
            kind = min(kind, key=lambda name: name == "null")
        match kind:
            case "object":
                return self._make_object(schema, inside, variant)
            case "array":
                return self._make_array(schema, inside)
            case "integer" | "number":
                return _make_number(schema, variant, whole=kind == "integer")
            case "boolean":
                return variant % 2 == 0
            case "null":
                return None
        text = _FORMATS.get(schema.get("format", ""), f"{variant or ''}sample")
        self._spend(max(len(text), least := int(schema.get("minLength", 0))))
        return text.ljust(least, "x")[: schema.get("maxLength")]

    def _make_object(self, schema: Schema, inside: frozenset[str], variant: int) -> Schema:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        other = schema.get("additionalProperties") or {}
        made = {name: self.make(properties.get(name, other), inside, variant) for name in required}
        for name, part in properties.items():
            fits = len(made) < schema.get("maxProperties", math.inf)
            if fits and name not in made and part != {"not": {}}:
                with suppress(_Endless):
                    made[name] = self.make(part, inside, variant)
        for number in range(len(made), schema.get("minProperties", 0)):
            made[f"sample{number}"] = self.make(other, inside, variant)
        self._spend(sum(map(len, made)))
        return made

    def _make_array(self, schema: Schema, inside: frozenset[str]) -> list[Any]:
        made = [self.make(part, inside) for part in schema.get("prefixItems", ())]
        if schema.get("items") is False:
            return made
        count = min(max(schema.get("minItems", 0), 1), schema.get("maxItems", math.inf))
        try:
            for index in range(len(made), count):
                made.append(self.make(schema.get("items", {}), inside, index))
        except _Endless:
            if schema.get("minItems"):
                raise
        return made


def _merge(schema: Schema, part: Schema) -> Schema:
    merged = schema | part
    for key in ("required", "allOf"):
        if key in schema and key in part:
            merged[key] = schema[key] + part[key]
    if "$ref" in schema and "$ref" in part:
        merged["allOf"] = [*merged.get("allOf", ()), {"$ref": schema["$ref"]}]
    if "properties" in schema and "properties" in part:
        ours, theirs = schema["properties"], part["properties"]
        both = {name: _merge(ours[name], theirs[name]) for name in ours if name in theirs}
        merged["properties"] = ours | theirs | both
    return merged


def _make_number(schema: Schema, variant: int, *, whole: bool) -> Any:
    low, above = schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf)
    high, below = schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf)
    step = schema.get("multipleOf", 1)
    start, end = max(low, above), min(high, below)
    near = math.floor(min(max(1, start), end) / step)
    offsets = (*range(variant + 2), *range(-1, -variant - 2, -1))
    steps = [(near + offset) * step for offset in offsets]
    fitting = [value for value in steps if low <= value <= high and above < value < below]
    if fitting:
        return fitting[variant % len(fitting)]
    return steps[0] if whole else (start + end) / 2
