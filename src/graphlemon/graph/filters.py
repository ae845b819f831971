"""The filters. Those that Jinja also has keep its arguments, but take and give only JSON."""

import itertools
import json
import math
import posixpath
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from graphlemon.graph import globs, values
from graphlemon.graph.data import MAX_ITEMS, MAX_OUTPUT_BYTES, TYPE_WORDS, Json, describe
from graphlemon.graph.patches import packed, split_patches
from graphlemon.graph.predicates import DEFINED_TESTS, TESTS
from graphlemon.graph.values import STEP, ExpressionError, Missing, expect, field, spend, to_text

ANY = tuple(TYPE_WORDS)
LIST, TEXT, NUMBER, MAPPING = ("array",), ("string",), ("number",), ("object",)
SIZED = (*LIST, *TEXT, *MAPPING)
# The only filters that may be applied to a missing field.
DEFAULTS = ("default", "d")
# These take the same time however large their input is.
_INSTANT = (*DEFAULTS, "length", "count", "first", "last", "coalesce")

T = TypeVar("T")


@dataclass(frozen=True)
class Filter:
    function: Callable[..., Json]
    takes: tuple[str, ...]
    # The checker reads this: a type, "same" as the input, an "item" of it, or None for unknown.
    gives: str | None


def find(table: dict[str, T], what: str, name: Json) -> T:
    if expect(name, f"the name of a {what}", "string") not in table:
        raise ExpressionError(f"there is no {what} '{name}'.{values.suggest(name, table)}")
    return table[name]


def apply(name: str, value: Json, /, *args: Json, **kwargs: Json) -> Json:
    chosen = find(FILTERS, "filter", name)
    expect(value, f"'{name}'", *chosen.takes)
    if name not in _INSTANT and isinstance(value, str | list | dict):
        spend(len(value) * (1 if isinstance(value, str) else STEP))
    try:
        return chosen.function(value, *args, **kwargs)
    except (TypeError, ValueError) as error:
        raise ExpressionError(f"'{name}' cannot use these arguments ({error}).") from None


def _attribute(item: Json, path: Json, *, optional: bool = False) -> Json:
    """The field of an item that a dotted path names; with no path, the item."""
    for step in [] if path is None else str(path).split("."):
        item = field(item, int(step) if step.isdecimal() and isinstance(item, list) else step)
    if isinstance(item, Missing) and not optional:
        raise item.error("an item")
    return item


def _default(value: Json, default_value: Json = "", boolean: bool = False) -> Json:
    return default_value if isinstance(value, Missing) or (boolean and not value) else value


def _coalesce(value: Json, *others: Json) -> Json:
    choices = [value, *others] if others else expect(value, "'coalesce' alone", "array")
    return next((each for each in choices if each is not None), None)


def _map(items: list[Json], *args: Json, **kwargs: Json) -> list[Json]:
    values.spend_on([*args[1:], *kwargs.values()], times=len(items))
    if args:
        results = (apply(args[0], item, *args[1:], **kwargs) for item in items)
        return [_attribute(result, None) for result in results]
    if kwargs.keys() - {"default"} != {"attribute"}:
        raise ExpressionError("'map' needs a filter's name, or attribute='field'.")
    found = [_attribute(item, kwargs["attribute"], optional="default" in kwargs) for item in items]
    return [_default(each, kwargs.get("default")) for each in found]


def _select(keep: bool, items: list[Json], attribute: Json, *test: Json) -> list[Json]:
    check = find(TESTS, "test", test[0]) if test else bool
    optional = bool(test) and test[0] in DEFINED_TESTS
    return [
        item
        for item in items
        if check(_attribute(item, attribute, optional=optional), *test[1:]) == keep
    ]


def _sort_key(attribute: Json, case_sensitive: bool) -> Callable[[Json], list[Json]]:
    paths = attribute.split(",") if isinstance(attribute, str) else [attribute]

    def key(item: Json) -> list[Json]:
        parts = [_attribute(item, path) for path in paths]
        values.spend_on(parts)
        return [p.lower() if isinstance(p, str) and not case_sensitive else p for p in parts]

    return key


def _sort(
    items: list[Json], reverse: bool = False, case_sensitive: bool = False, attribute: Json = None
) -> list[Json]:
    return sorted(items, key=_sort_key(attribute, case_sensitive), reverse=reverse)


def _extreme(
    index: int, items: list[Json], case_sensitive: bool = False, attribute: Json = None
) -> Json:
    return _end(0, _sort(items, index < 0, case_sensitive, attribute))


def _unique(items: list[Json], case_sensitive: bool = True, attribute: Json = None) -> list[Json]:
    # Jinja ignores case unless told, which would lose one of Makefile and makefile.
    key = _sort_key(attribute, case_sensitive)
    distinct: dict[object, Json] = {}
    for item in items:
        distinct.setdefault(values.identity(key(item)), item)
    return list(distinct.values())


def _groupby(items: list[Json], attribute: Json) -> list[Json]:
    ordered = _sort(items, case_sensitive=True, attribute=attribute)
    runs = itertools.groupby(ordered, lambda item: values.identity(_attribute(item, attribute)))
    groups = [list(run) for _, run in runs]
    return [[_attribute(group[0], attribute), group] for group in groups]


def _end(index: int, items: Json) -> Json:
    return items[index] if items else Missing(items, 0)


def _flatten(items: list[Json], levels: int = 1) -> list[Json]:
    for _ in range(levels):
        inner = [len(item) for item in items if isinstance(item, list)]
        if not inner:
            break
        spend((len(items) + sum(inner)) * STEP)
        items = [each for item in items for each in (item if isinstance(item, list) else [item])]
    return items


def _zip(items: list[Json], *others: Json) -> list[Json]:
    spend(len(items) * len(others) * STEP)
    for other in others:
        if len(expect(other, "'zip'", "array")) != len(items):
            raise ExpressionError(f"'zip' got lists of {len(items)} and {len(other)} items.")
    return [list(row) for row in zip(items, *others, strict=True)]


def _product(items: list[Json], other: Json) -> list[Json]:
    spend(len(items) * len(expect(other, "'product'", "array")) * STEP)
    return [list(pair) for pair in itertools.product(items, other)]


def _size(name: str, size: Json) -> int:
    if type(size) is not int or size < 1:
        raise ExpressionError(f"'{name}' needs a size of 1 or more, not {describe(size)}.")
    return size


def _batch(items: list[Json], linecount: int) -> list[Json]:
    starts = range(0, len(items), _size("batch", linecount))
    return [items[start : start + linecount] for start in starts]


def _pack(items: list[Json], size: int) -> list[Json]:
    return packed(items, lambda item: len(to_text(item)), _size("pack", size))


def _patches(diff: str, size: int = MAX_OUTPUT_BYTES) -> list[Json]:
    # Each piece repeats its file's header, so small pieces can be far more than the diff.
    spend(diff.count("\n") * STEP + len(diff) // _size("patches", size) * STEP**2)
    return split_patches(diff, size)


def _sum(items: list[Json], attribute: Json = None, start: Json = 0) -> Json:
    terms = [_attribute(item, attribute) for item in items]
    if isinstance(start, list):
        return start + _flatten([expect(term, "'sum'", "array") for term in terms])
    return values.finite(sum((expect(term, "'sum'", "number") for term in terms), start))


def _join(items: list[Json], d: Json = "", attribute: Json = None) -> str:
    separator = to_text(d)
    spend(len(separator) * len(items))
    return separator.join(to_text(_attribute(item, attribute)) for item in items)


def _replace(text: str, old: Json, new: Json, count: int = -1) -> str:
    old, new = to_text(old), to_text(new)
    spend(text.count(old) * len(new))
    return text.replace(old, new, count)


def _split(text: str, sep: str | None = None, maxsplit: int = -1) -> list[str]:
    spend(text.count(sep or " ") * STEP)
    return text.split(sep, maxsplit)


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in _split(text.removesuffix("\n"), "\n") if text]


def _list(value: Json) -> list[Json]:
    spend(len(value) * STEP if isinstance(value, str) else 0)
    return list(value)


def _indent(text: str, width: int = 4, first: bool = False) -> str:
    spend(abs(expect(width, "'indent'", "number")) * (text.count("\n") + 1))
    margin = " " * width
    return (margin if first else "") + text.replace("\n", "\n" + margin)


def _truncate(text: str, length: int = 255, killwords: bool = False, end: str = "...") -> str:
    if len(text) <= length:
        return text
    kept = text[: max(0, length - len(end))]
    return (kept if killwords else kept.rsplit(" ", 1)[0]) + end


def _number(whole: bool, value: Json, default: Json = None) -> Json:
    try:
        number = value if isinstance(value, int) else values.finite(float(value))
        exact = isinstance(value, str) and value.strip().lstrip("+-").isdecimal()
        return int(value if exact else number) if whole else float(number)
    except (TypeError, ValueError):
        if default is None:
            raise ExpressionError(f"{describe(value)} is not a number.") from None
        return default


def _round(number: float, precision: int = 0, method: str = "common") -> float:
    if precision not in range(-20, 21) or method not in ("common", "ceil", "floor"):
        raise ExpressionError("'round' takes up to 20 digits, then 'common', 'ceil' or 'floor'.")
    if method == "common":
        return round(number, precision)
    scale = 10.0**precision
    return (math.ceil if method == "ceil" else math.floor)(number * scale) / scale


def _from_json(text: str) -> Json:
    def number(spelling: str) -> float:
        return values.finite(float(spelling))

    try:
        return json.loads(text, parse_float=number, parse_constant=number)
    except json.JSONDecodeError as error:
        raise ExpressionError(f"{describe(text)} is not JSON ({error}).") from None


def _combine(mapping: dict[str, Json], *others: Json) -> dict[str, Json]:
    spend(sum(len(expect(other, "'combine'", "object")) for other in others) * STEP)
    return {key: value for each in (mapping, *others) for key, value in each.items()}


def _range(*bounds: Json) -> list[int]:
    numbers = range(*bounds)
    if numbers[MAX_ITEMS:]:
        raise ExpressionError(f"'range' gives at most {MAX_ITEMS:,} items.")
    spend(len(numbers) * STEP)
    return list(numbers)


FILTERS: dict[str, Filter] = {
    "default": Filter(_default, ANY, None),
    "d": Filter(_default, ANY, None),
    "coalesce": Filter(_coalesce, ANY, None),
    "length": Filter(len, SIZED, "number"),
    "count": Filter(len, SIZED, "number"),
    # Lists
    "list": Filter(_list, SIZED, "array"),
    "first": Filter(partial(_end, 0), LIST + TEXT, "item"),
    "last": Filter(partial(_end, -1), LIST + TEXT, "item"),
    "min": Filter(partial(_extreme, 0), LIST, "item"),
    "max": Filter(partial(_extreme, -1), LIST, "item"),
    "reverse": Filter(lambda items: items[::-1], LIST + TEXT, "same"),
    "sort": Filter(_sort, LIST, "same"),
    "unique": Filter(_unique, LIST, "same"),
    "compact": Filter(lambda items: [each for each in items if each is not None], LIST, "same"),
    "select": Filter(lambda items, *test: _select(True, items, None, *test), LIST, "same"),
    "reject": Filter(lambda items, *test: _select(False, items, None, *test), LIST, "same"),
    "selectattr": Filter(partial(_select, True), LIST, "same"),
    "rejectattr": Filter(partial(_select, False), LIST, "same"),
    "map": Filter(_map, LIST, "array"),
    "flatten": Filter(_flatten, LIST, "array"),
    "zip": Filter(_zip, LIST, "array"),
    "product": Filter(_product, LIST, "array"),
    "batch": Filter(_batch, LIST, "array"),
    "pack": Filter(_pack, LIST, "array"),
    "groupby": Filter(_groupby, LIST, "array"),
    "sum": Filter(_sum, LIST, None),
    "any": Filter(any, LIST, "boolean"),
    "all": Filter(all, LIST, "boolean"),
    "join": Filter(_join, LIST, "string"),
    # Mappings
    "keys": Filter(_list, MAPPING, "array"),
    "values": Filter(lambda mapping: list(mapping.values()), MAPPING, "array"),
    "items": Filter(lambda mapping: [list(pair) for pair in mapping.items()], MAPPING, "array"),
    "dictsort": Filter(lambda mapping: sorted(map(list, mapping.items())), MAPPING, "array"),
    "combine": Filter(_combine, MAPPING, "object"),
    # Text
    "string": Filter(to_text, ANY, "string"),
    "tojson": Filter(values.to_json, ANY, "string"),
    "fromjson": Filter(_from_json, TEXT, None),
    "lower": Filter(str.lower, TEXT, "string"),
    "upper": Filter(str.upper, TEXT, "string"),
    "title": Filter(str.title, TEXT, "string"),
    "capitalize": Filter(str.capitalize, TEXT, "string"),
    "trim": Filter(lambda text, chars=None: text.strip(chars), TEXT, "string"),
    "replace": Filter(_replace, TEXT, "string"),
    "indent": Filter(_indent, TEXT, "string"),
    "truncate": Filter(_truncate, TEXT, "string"),
    "quote": Filter(shlex.quote, TEXT, "string"),
    "basename": Filter(posixpath.basename, TEXT, "string"),
    "dirname": Filter(posixpath.dirname, TEXT, "string"),
    "toglob": Filter(lambda path: "/" + globs.escape(path.removeprefix("./")), TEXT, "string"),
    "patches": Filter(_patches, TEXT, "array"),
    "split": Filter(_split, TEXT, "array"),
    "lines": Filter(_lines, TEXT, "array"),
    "wordcount": Filter(lambda text: len(_split(text)), TEXT, "number"),
    # Numbers
    "int": Filter(partial(_number, True), ANY, None),
    "float": Filter(partial(_number, False), ANY, None),
    "abs": Filter(abs, NUMBER, "number"),
    "round": Filter(_round, NUMBER, "number"),
}

FUNCTIONS: dict[str, Callable[..., Json]] = {
    "range": _range,
    "zip": partial(apply, "zip"),
    "coalesce": partial(apply, "coalesce"),
}
