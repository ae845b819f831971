"""Pydantic's validation errors, said in the manifest's own terms."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from graphlemon.graph import models
from graphlemon.graph.data import Json, Location, describe, either, spell_location
from graphlemon.graph.models import Model
from graphlemon.graph.problems import SourcePosition

LOADER_ONLY = ("closed", "folder")

# What other workflow languages call our keys.
_SYNONYMS = {
    "node_id": ("id", "name"),
    "agent": ("prompt",),
    "run": ("command", "shell"),
    "depends_on": ("needs", "after"),
    "when": ("if",),
    "inputs": ("with",),
    "output_schema": ("schema",),
    "nodes": ("steps", "jobs"),
    "result": ("output", "outputs"),
}
_PARTS: dict[str | int, type[Model]] = {
    "jury": models.Jury,
    "repeat": models.Repeat,
    "until_dry": models.UntilDry,
    "best_of": models.BestOf,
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
# The names in braces are those of pydantic's `ctx`, with `given` and `described` for the value.
_CAUSES = {
    "value_error": "{error}",
    "literal_error": "is {described}. Choose {expected}",
    "greater_than_equal": "is {given}. The least is {ge}",
    "less_than_equal": "is {given}. The most is {le:,}",
    "too_short": "has too few items. Give it at least {min_length}",
    "too_long": "has too many items. The most is {max_length:,}",
    "string_pattern_mismatch": "is empty. Fill it in",
}


def keys_of(model: type[Model]) -> list[str]:
    return [key for key in model.model_fields if key not in LOADER_ONLY]


def meant_key(key: str, model: type[Model]) -> str | None:
    """The key that an unknown one was probably meant to be."""
    keys = keys_of(model)
    synonyms = [ours for ours in keys if key in _SYNONYMS.get(ours, ())]
    return next(iter(synonyms or get_close_matches(key.lower(), keys, n=1, cutoff=0.7)), None)


def unknown_key(key: str, model: type[Model], within: Location = ()) -> str:
    homes = {f"under '{name}'": part for name, part in _PARTS.items()}
    homes |= {"on a node": models.Node, "at the top of a graph": models.Manifest}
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
    name, given = spell_location(location), detail["input"]
    if detail["type"] == "extra_forbidden":
        part = _PARTS.get(location[-2], models.Perspective)
        return unknown_key(str(location[-1]), part, location[:-1])
    if detail["type"] == "missing":
        return f"needs '{name}'. Add it"
    facts = {**detail.get("ctx", {}), "given": given, "described": describe(given)}
    cause = _CAUSES.get(detail["type"], "cannot be {described}").format_map(facts)
    return f"has a mistake: {name} {cause}"


def _wrong_type(details: list[Any], location: Location, place: SourcePosition) -> str:
    given = details[0]["input"]
    wanted = list(dict.fromkeys(_EXPECTED[detail["type"]] for detail in details))
    spelling = place.at(*location).mark.spelling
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
