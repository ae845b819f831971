"""Spells a pattern of `re` for `regex`, which has a timeout but reads many patterns differently.

It takes `{e}` for fuzzy matching and `[[:alpha:]]` for a class, and has other word characters,
spaces and cases. So `re` parses the pattern, and only plain constructs are written out.
"""

import re
from functools import cache, lru_cache
from importlib import import_module

from graphlemon.graph.data import Json

_parser = import_module("re._parser")
_CATEGORIES = {
    "DIGIT": (r"\d", "0-9", r"\p{Nd}"),
    "SPACE": (r"\s", r"\t-\r\x20", r"\t-\r\x1c-\x20\x85\p{Z}"),
    "WORD": (r"\w", "0-9A-Za-z_", r"\p{L}\p{N}_"),
}
"""Each as `re` spells it, and its members with and without the ASCII flag."""
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}


def for_regex(pattern: str) -> str:
    parsed = _parser.parse(pattern)
    return "(?V1)" + _sequence(parsed, parsed.state.flags)


def _sequence(parts: Json, flags: int) -> str:
    return "".join(_part(str(operation), value, flags) for operation, value in parts or ())


def _part(operation: str, value: Json, flags: int) -> str:
    match operation, value:
        case "LITERAL", _:
            return _set((("LITERAL", value),), flags)
        case "NOT_LITERAL", _:
            return _set((("NEGATE", None), ("LITERAL", value)), flags)
        case "IN", _:
            return _set(tuple((str(kind), member) for kind, member in value), flags)
        case "ANY", _:
            return "(?s:.)" if flags & re.DOTALL else "."
        case "AT", _:
            return _anchor(str(value), flags)
        case "BRANCH", (_, branches):
            return f"(?:{'|'.join(_sequence(branch, flags) for branch in branches)})"
        case "SUBPATTERN", (number, added, removed, inner):
            kept = flags & ~re.ASCII if added & re.UNICODE else flags
            return f"({'' if number else '?:'}{_sequence(inner, (kept | added) & ~removed)})"
        case "ATOMIC_GROUP", _:
            return f"(?>{_sequence(value, flags)})"
        case (("ASSERT" | "ASSERT_NOT"), (direction, inner)):
            kind = "<" * (direction < 0) + ("=" if operation == "ASSERT" else "!")
            return f"(?{kind}{_sequence(inner, flags)})"
        case "GROUPREF", _:
            return rf"(?{'i-f' if flags & re.IGNORECASE else ''}:\g<{value}>)"
        case "GROUPREF_EXISTS", (number, yes, no):
            return f"(?({number}){_sequence(yes, flags)}|{_sequence(no, flags)})"
        case "FAILURE", _:
            return "(?!)"
        case _, (least, most, inner) if operation in _REPEATS:
            counts = f"{least},{'' if most == _parser.MAXREPEAT else most}"
            return f"(?:{_sequence(inner, flags)}){{{counts}}}{_REPEATS[operation]}"
    raise re.error(f"{operation} is not supported")


def _anchor(name: str, flags: int) -> str:
    word = _category("WORD", flags)
    match name:
        case "AT_BEGINNING" | "AT_END":
            return f"(?{'m' if flags & re.MULTILINE else ''}:{'$' if name == 'AT_END' else '^'})"
        case "AT_BOUNDARY":
            return f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
        case "AT_NON_BOUNDARY":
            unless_empty = "" if re.search(r"\B", "") else r"(?!\A\Z)"  # Python 3.14 changed it.
            return f"{unless_empty}(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"
    return {"AT_BEGINNING_STRING": r"\A", "AT_END_STRING": r"\Z"}[name]


@lru_cache(maxsize=1024)
def _set(members: tuple[tuple[str, Json], ...], flags: int) -> str:
    in_re = in_regex = ""
    for kind, value in members:
        if kind == "CATEGORY":
            name, is_negated = str(value).rpartition("_")[2], "_NOT_" in str(value)
            in_re += _CATEGORIES[name][0].upper() if is_negated else _CATEGORIES[name][0]
            in_regex += _category(name, flags, is_negated)
        elif kind != "NEGATE":
            spelt = "-".join(map(_escaped, value if kind == "RANGE" else [value]))
            in_re, in_regex = in_re + spelt, in_regex + spelt
    in_regex = f"[{in_regex}]"
    if flags & re.IGNORECASE:
        exact, any_case = (
            set(re.findall(f"[{in_re}]", _cased(), flags & re.ASCII | case))
            for case in (0, re.IGNORECASE)
        )
        in_regex = f"[{in_regex}{''.join(_escaped(ord(one)) for one in sorted(any_case - exact))}]"
    # `regex` merges the negated sets of `[^a]|[^b]` wrongly, so none is written.
    return rf"[\x00-\U0010ffff--{in_regex}]" if members[0][0] == "NEGATE" else in_regex


def _category(name: str, flags: int, is_negated: bool = False) -> str:
    members = f"[{_CATEGORIES[name][1 if flags & re.ASCII else 2]}]"
    return rf"[\x00-\U0010ffff--{members}]" if is_negated else members


def _escaped(code: int) -> str:
    return rf"\U{code:08x}"


@cache
def _cased() -> str:
    """Every character that has another case. None lies past the first two planes."""
    return "".join(one for one in map(chr, range(0x20000)) if one.lower() != one.upper())
