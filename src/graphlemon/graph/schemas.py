"""Validating values against JSON Schemas, and the schemas themselves."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from graphlemon.errors import did_you_mean
from graphlemon.graph.data import Json, describe, shorten, spell_location
from graphlemon.graph.schema_timeouts import Timed, TooSlow, bounded

if TYPE_CHECKING:
    from jsonschema import ValidationError

_SHOWN = 5
_SHORTEST_SENTENCE = 40
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_OTHER_NAMES = {
    "str": "string",
    "text": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "None": "null",
}


class Generated(dict[str, Json]):
    """A schema that code made from a type. Checking it, at 10 ms each, would find nothing."""


def mismatch(value: Json, schema: Json) -> str | None:
    """How the value violates the schema, in a line; None if it fits."""
    from referencing.exceptions import Unresolvable

    try:
        errors = _errors(value, schema, _SHOWN + 1)
    except TooSlow as error:
        return str(error)
    except Unresolvable as error:
        return f"the schema's $ref '{error.ref}' is not inside the schema"
    except RecursionError:
        return "the value is nested too deeply, or the schema's $ref leads back to itself"
    more = "; and more" if len(errors) > _SHOWN else ""
    return "; ".join(map(_violation, errors[:_SHOWN])) + more or None


def named_values(schema: Json) -> Iterator[str]:
    """The texts that an `enum` or a `const` anywhere in the schema allows."""
    for part, _ in _subschemas(schema):
        yield from (one for one in part.get("enum", [part.get("const")]) if isinstance(one, str))


def overlong_texts(value: Json, schema: Json) -> Iterator[str]:
    """The texts in the value that stand where the schema has room only for a name or a code."""
    try:
        errors = _errors(value, schema)
    except TooSlow:  # `mismatch` says so.
        return
    for error in errors:
        most: Json = error.validator_value
        is_short = error.validator == "maxLength" and most < _SHORTEST_SENTENCE
        if is_short or error.validator == "pattern":
            yield str(error.instance)


def schema_problem(schema: Json) -> str | None:
    """Why this is no usable JSON Schema; None if it is one."""
    if not isinstance(schema, dict | bool):
        return f"a schema is a mapping such as {{type: string}}, not {describe(schema)}"
    return _schema_problem(json.dumps(schema))


def unknown_keywords(schema: Json) -> Iterator[str]:
    """A remark on each key of a valid schema that looks like a misspelt keyword."""
    known = {*_dialect(schema).VALIDATORS, "default", "description", "title", "examples"}
    known |= {"$defs", "definitions", "$id", "id", "$schema", "$comment", "$anchor", "then", "else"}
    known |= {"minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum"}
    for part, _ in _subschemas(schema):
        for key in part:
            if key not in known and (hint := did_you_mean(key, known)):
                yield f"'{key}' is not a JSON Schema keyword, so it checks nothing.{hint}"


def _errors(value: Json, schema: Json, most: int | None = None) -> "list[ValidationError]":
    validator = _validator(json.dumps(schema))
    with bounded(value):
        return list(islice(validator.iter_errors(value), most))


def _dialect(schema: Json) -> Any:
    from jsonschema import Draft202012Validator, validators

    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        return validators.validator_for(schema, default=Draft202012Validator)
    return Draft202012Validator


@lru_cache(maxsize=1024)
def _validator(text: str) -> Any:
    from referencing import Registry

    schema = json.loads(text, object_hook=Timed)
    # Given no registry, jsonschema would download a remote $ref.
    return _dialect(schema)(schema, registry=Registry())


@lru_cache(maxsize=1024)
def _schema_problem(text: str) -> str | None:
    from jsonschema import SchemaError
    from referencing.exceptions import Unresolvable

    schema = json.loads(text)
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        place, found = _place(error.absolute_path), error.instance
        if list(error.absolute_path)[-1:] == ["type"] and not isinstance(found, dict):
            hint = did_you_mean(_OTHER_NAMES.get(str(found), str(found).lower()), _TYPES)
            hint = hint or f" The types are {', '.join(_TYPES)}."
            quote = " Put it in quotes." if found is None else ""
            return f"{place}{describe(found)} is not a type.{hint}{quote}".removesuffix(".")
        return place + shorten(error.message, 200)
    except RecursionError:
        return "it is nested too deeply"
    for part, resolver in _subschemas(schema):
        if isinstance(reference := part.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except (Unresolvable, ValueError):
                return f"$ref '{reference}' is not inside this schema. Put its target under $defs"
    return None


def _subschemas(schema: Json) -> Iterator[tuple[dict[str, Json], Any]]:
    """The schema and every schema in it, each with the resolver for its references."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    dialect = schema.get("$schema", "") if isinstance(schema, dict) else ""
    root = specification_with(dialect, default=DRAFT202012).create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        if isinstance(resource.contents, dict):
            yield resource.contents, resolver
            for inner in resource.subresources():
                if isinstance(inner.contents, dict):
                    pending.append((inner, resolver.in_subresource(inner)))


def _violation(error: "ValidationError") -> str:
    # The library quotes the whole value, which may be megabytes.
    quoted = repr(error.instance)
    message = error.message.replace(quoted, shorten(quoted), 1)
    return _place(error.absolute_path) + shorten(message, 300)


def _place(path: Iterable[str | int]) -> str:
    steps = spell_location(tuple(path))
    return f"at {shorten(steps, 200)}, " if steps else ""
