"""The tests that may follow `is`, or be named in `select` and its kin."""

from collections.abc import Callable

from graphlemon.graph import globs
from graphlemon.graph.data import Json, type_of
from graphlemon.graph.values import STEP, Missing, contains, equal, expect, less, spend

# The only tests that may be asked of a missing field.
DEFINED_TESTS = ("defined", "undefined")


def _texts(value: Json, what: str) -> tuple[str, ...]:
    many = value if isinstance(value, list) else [value]
    spend(len(many) * STEP)
    return tuple(expect(each, what, "string") for each in many)


def _match(value: Json, glob: Json) -> bool:
    path, patterns = expect(value, "'match'", "string"), _texts(glob, "'match'")
    spend(len(path) * sum(map(len, patterns)) // 8)
    return globs.matches(path, patterns)


def _divisible(value: Json, num: Json) -> bool:
    return bool(expect(value, "this test", "number") % expect(num, "this test", "number") == 0)


def _is(*types: str) -> Callable[[Json], bool]:
    return lambda value: type_of(value) in types


_COMPARISONS: dict[tuple[str, ...], Callable[[Json, Json], bool]] = {
    ("eq", "==", "equalto", "sameas"): equal,
    ("ne", "!="): lambda value, other: not equal(value, other),
    ("lt", "<", "lessthan"): less,
    ("le", "<=", "lteq"): lambda value, other: not less(other, value),
    ("gt", ">", "greaterthan"): lambda value, other: less(other, value),
    ("ge", ">=", "gteq"): lambda value, other: not less(value, other),
    ("in",): lambda value, whole: contains(whole, value),
    ("notin",): lambda value, whole: not contains(whole, value),
}

TESTS: dict[str, Callable[..., bool]] = {
    **{name: compare for names, compare in _COMPARISONS.items() for name in names},
    "defined": lambda value: not isinstance(value, Missing),
    "undefined": lambda value: isinstance(value, Missing),
    "none": _is("null"),
    "null": _is("null"),
    "boolean": _is("boolean"),
    "number": _is("number"),
    "string": _is("string"),
    "list": _is("array"),
    "mapping": _is("object"),
    "sequence": _is("array", "string", "object"),
    "iterable": _is("array", "string", "object"),
    "integer": lambda value: type(value) is int,
    "float": lambda value: type(value) is float,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "empty": lambda value: value in (None, "", [], {}),
    "even": lambda value: _divisible(value, 2),
    "odd": lambda value: not _divisible(value, 2),
    "divisibleby": _divisible,
    "contains": contains,
    "startswith": lambda value, start: expect(value, "'startswith'", "string").startswith(
        _texts(start, "'startswith'")
    ),
    "endswith": lambda value, end: expect(value, "'endswith'", "string").endswith(
        _texts(end, "'endswith'")
    ),
    "match": _match,
}
