"""A graph's inputs: reading them from a command line, and binding them to its schemas."""

import json
from collections.abc import Mapping
from contextlib import suppress

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json, shorten
from graphlemon.graph.models import Manifest
from graphlemon.graph.schemas import mismatch
from graphlemon.graph.values import suggest


def has_default(schema: Json) -> bool:
    return isinstance(schema, dict) and "default" in schema


def bind_inputs(manifest: Manifest, given: Mapping[str, Json]) -> dict[str, Json]:
    """The given inputs with the defaults filled in. Names every mistake at once."""
    mistakes = [
        f"The graph has no input '{name}'.{suggest(name, manifest.inputs) or ' It takes none.'}"
        for name in given
        if name not in manifest.inputs
    ]
    bound = {}
    for name, schema in manifest.inputs.items():
        if name in given:
            bound[name] = given[name]
            if reason := mismatch(given[name], schema):
                mistakes.append(f"The input '{name}' does not fit its schema: {reason}.")
        elif isinstance(schema, dict) and has_default(schema):
            bound[name] = schema["default"]
        else:
            mistakes.append(f"The input '{name}' is required. Give it with --input {name}=VALUE.")
    if mistakes:
        raise BadInput("\n".join(mistakes))
    return bound


def parse_input(text: str, schema: Json) -> Json:
    """The value that `--input NAME=text` means: the first reading that the schema accepts.

    Where the schema asks for text, the text is kept as typed, so 007 and 1.10 survive. Otherwise
    it is JSON. With no type and no default to go by, it is JSON if it parses, else text.
    """
    readings = [text]
    with suppress(ValueError, RecursionError):
        parsed = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        json.dumps(parsed, allow_nan=False)
        says_nothing = all(mismatch(sample, schema) is None for sample in ("", 0, [0]))
        defaults_to_text = has_default(schema) and isinstance(schema["default"], str)
        readings = [parsed] if says_nothing and not defaults_to_text else [text, parsed]
    for reading in readings:
        if mismatch(reading, schema) is None:
            return reading
    wants_list = isinstance(schema, dict) and schema.get("type") in ("array", "object")
    hint = ' Write it as JSON, such as ["a", "b"] or {"a": 1}.' if wants_list else ""
    wants_text = isinstance(schema, dict) and schema.get("type") == "string"
    reason = mismatch(text if wants_text else readings[-1], schema)
    raise BadInput(f"The input {shorten(text)!r} does not fit its schema: {reason}.{hint}")
