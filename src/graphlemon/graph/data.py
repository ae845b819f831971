"""JSON values, the words for them, and the language's stated limits."""

import json
from collections.abc import Collection
from typing import Any, TypeAlias

from graphlemon.bounded_reads import MAX_FILE_BYTES

Json: TypeAlias = Any
# The keys and indexes that lead to one place in a document.
Location: TypeAlias = tuple[str | int, ...]

MAX_MANIFEST_BYTES = MAX_FILE_BYTES
MAX_OUTPUT_BYTES = 16 * 1024 * 1024
MAX_RUN_BYTES = 1024 * 1024 * 1024
MAX_ITEMS = 100_000
MAX_NODES = 1_000_000
MAX_DEPTH = 16
# Lists and mappings may nest enough for the deepest graph, with a schema at the bottom.
MAX_NESTING = 100
TOO_DEEP = f"lists and mappings nest more than {MAX_NESTING} deep here. Flatten them."
TOO_LARGE = (
    f"this is over the limit of {MAX_MANIFEST_BYTES >> 20} MB, with aliases and included files "
    "expanded. Use for_each in place of repeated nodes, and read large data in a 'run' node."
)

TYPE_WORDS = {
    "null": "null",
    "boolean": "a boolean",
    "number": "a number",
    "string": "text",
    "array": "a list",
    "object": "a mapping",
}


def type_of(value: Json) -> str:
    """The name that JSON Schema gives the value's type, with integers counted as numbers."""
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "number"
        case str():
            return "string"
        case list():
            return "array"
    return "object"


def shorten(text: str, limit: int = 60) -> str:
    """One line of at most `limit` characters, to quote in a message."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def describe(value: Json) -> str:
    """A few words for a value, such as "the number 3" or "a list"."""
    match type_of(value):
        case "null" | "boolean":
            return json.dumps(value)
        case "number":
            return f"the number {shorten(str(value))}"
        case "string":
            return f"the text {value[:60]!r}{'…' * (len(value) > 60)}" if value else "empty text"
        case "array":
            return "a list" if value else "an empty list"
    return "a mapping" if value else "an empty mapping"


def either(words: Collection[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def spell_location(location: Location) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return steps.removeprefix(".")
