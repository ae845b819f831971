"""Pydantic's validation errors, said in the manifest's own terms."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from graphlemon.graph.data import Json, Location, describe, either, spell_location
from graphlemon.graph.models import (
    BestOf,
    Jury,
    Manifest,
    Model,
    Node,
    Perspective,
    Repeat,
    UntilDry,
)
from graphlemon.graph.problems import SourcePosition

LOADER_ONLY = ("closed", "folder")

# What other workflow languages call our keys.
_SYNONYMS = {
    "id": "node_id",
    "name": "node_id",
    "prompt": "agent",
    "command": "run",
    "shell": "run",
    "needs": "depends_on",
    "after": "depends_on",
    "if": "when",
    "with": "inputs",
    "schema": "output_schema",
    "steps": "nodes",
    "jobs": "nodes",
    "output": "result",
    "outputs": "result",
}
_PARTS: dict[str | int, type[Model]] = {
    "jury": Jury,
    "repeat": Repeat,
    "until_dry": UntilDry,
    "best_of": BestOf,
}
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}


def keys_of(model: type[Model]) -> list[str]:
    return [key for key in model.model_fields if key not in LOADER_ONLY]


def meant_key(key: str, model: type[Model]) -> str | None:
    """The key that an unknown one was probably meant to be."""
    keys = keys_of(model)
    if _SYNONYMS.get(key) in keys:
        return _SYNONYMS[key]
    return next(iter(get_close_matches(key.lower(), keys, n=1, cutoff=0.7)), None)


def unknown_key(key: str, model: type[Model], within: Location = ()) -> str:
    homes = {f"under '{name}'": part for name, part in _PARTS.items()}
    homes |= {"on a node": Node, "at the top of a graph": Manifest}
    if meant := meant_key(key, model):
        fix = f"Did you mean '{meant}'?"
    elif home := next((home for home, part in homes.items() if key in keys_of(part)), None):
        fix = f"It belongs {home}: check the indentation."
    elif " " in key or ":" in key:
        fix = "Put a space after a key's colon, and quote text that holds a comma inside { }."
    else:
        fix = f"The keys are {', '.join(keys_of(model))}."
    where = f" in {spell_location(within)}" if within else ""
    return f"has the unknown key '{key}'{where}. {fix}"


def explain(
    error: ValidationError, data: Json, place: SourcePosition
) -> Iterator[tuple[Location, str]]:
    """For each faulty place in the data, what to say of the node or graph that holds it."""
    found: dict[Location, list[Any]] = {}
    for detail in error.errors(include_url=False):
        location = _within(data, detail["loc"])
        if detail["type"] == "missing":
            location = (*location, detail["loc"][-1])
        found.setdefault(location, []).append(detail)
    parents = {location[:end] for location in found for end in range(len(location))}
    for location, details in found.items():
        # Each side of a union fails in its own way; the side that got furthest was meant.
        specific = [detail for detail in details if detail["type"] not in _EXPECTED]
        if specific:
            yield location, _complaint(specific[0], location)
        elif location not in parents:
            yield location, _wrong_type(details, location, place)


def _within(data: Json, steps: Location) -> Location:
    """The steps that exist in the data, without pydantic's names for the sides of a union."""
    kept = []
    for step in steps:
        if step in data if isinstance(data, dict) else isinstance(data, list) and type(step) is int:
            kept.append(step)
            data = data[step]
    return tuple(kept)


def _complaint(detail: Any, location: Location) -> str:
    name, given, limit = spell_location(location), detail["input"], detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            return unknown_key(
                str(location[-1]), _PARTS.get(location[-2], Perspective), location[:-1]
            )
        case "missing":
            return f"needs '{name}'. Add it"
        case "value_error":
            cause = str(limit["error"])
        case "literal_error":
            cause = f"is {describe(given)}. Choose {limit['expected']}"
        case "greater_than_equal":
            cause = f"is {given}. The least is {limit['ge']}"
        case "less_than_equal":
            cause = f"is {given}. The most is {limit['le']:,}"
        case "too_short":
            cause = f"has too few items. Give it at least {limit['min_length']}"
        case "too_long":
            cause = f"has too many items. The most is {limit['max_length']:,}"
        case "string_pattern_mismatch":
            cause = "is empty. Fill it in"
        case _:
            cause = f"cannot be {describe(given)}"
    return f"has a mistake: {name} {cause}"


def _wrong_type(details: list[Any], location: Location, place: SourcePosition) -> str:
    given = details[0]["input"]
    wanted = list(dict.fromkeys(_EXPECTED[detail["type"]] for detail in details))
    spelling = place.document.mark(place.at(*location).location).spelling
    fix = ""
    if "text" in wanted and isinstance(given, int | float):
        fix = f'. Without quotes it is not read as text: write "{spelling or given}"'
    elif "text" in wanted and isinstance(given, dict):
        fix = ". Text that holds ': ' or starts with { needs quotes"
    elif "a list" in wanted and isinstance(given, str | int):
        fix = ". Put it in [ ]"
    elif "a list" in wanted and isinstance(given, dict):
        fix = ". Start each item with '- '"
    elif "a whole number" in wanted and isinstance(given, str) and given.isdecimal():
        fix = ". Remove the quotes"
    elif "true or false" in wanted and isinstance(given, str):
        fix = ". Write one of those two words, without quotes"
    name = spell_location(location)
    return f"has a mistake: {name} must be {either(wanted)}, not {describe(given)}{fix}"
