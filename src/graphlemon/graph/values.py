"""What an expression can do with a JSON value, and how much of it."""

import json
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph.data import MAX_OUTPUT_BYTES, TYPE_WORDS, Json, describe, type_of

# Work is counted in characters. Visiting one item or one piece of syntax counts as STEP of them.
STEP = 32
MAX_WORK = 8 * MAX_OUTPUT_BYTES

_work_left: ContextVar[int] = ContextVar("work_left")


class ExpressionError(BadInput):
    """An expression or template is malformed, or does not fit the values that it met."""


@contextmanager
def metered(work: int = MAX_WORK) -> Iterator[None]:
    before = _work_left.set(work)
    try:
        yield
    finally:
        _work_left.reset(before)


def spend(work: int) -> None:
    left = _work_left.get() - work
    if left < 0:
        raise ExpressionError("it builds or visits too much data. Do this in a 'run' or 'call'.")
    _work_left.set(left)


def spend_on(value: Json, times: int = 1) -> None:
    """Pay for visiting all of a value. Shared parts can make it far larger than its memory."""
    pending = [value] if times else []
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            spend(times * len(part))
        elif isinstance(part, list):
            spend(times * len(part) * STEP // 4)
            pending += part
        elif isinstance(part, dict):
            spend(times * (len(part) * STEP // 4 + sum(map(len, part))))
            pending += part.values()


def is_too_large(value: Json) -> bool:
    """Whether it is too much even to write out as JSON and measure."""
    if not isinstance(value, list | dict):
        return False
    try:
        with metered():
            spend_on(value)
    except ExpressionError:
        return True
    return False


@dataclass(frozen=True, slots=True)
class Missing:
    """A field that is not there. Only `default` and `is defined` may meet one."""

    owner: Json
    key: Json

    def error(self, owner: str) -> ExpressionError:
        if isinstance(self.owner, Mapping):
            hint = suggest(str(self.key), self.owner)
            return ExpressionError(f"{owner} has no field {self.key!r}.{hint}")
        if isinstance(self.owner, list | str) and isinstance(self.key, int):
            return ExpressionError(f"{owner} has no item {self.key}, only {len(self.owner)} items.")
        hint = field_hint(type_of(self.owner), str(self.key))
        return ExpressionError(f"{owner} is {describe(self.owner)}, so has no {self.key!r}.{hint}")


def suggest(word: str, choices: Iterable[str], hint: str = "") -> str:
    """Offers the closest choice, or else the `hint`, or else the first few choices."""
    known = list(islice(choices, 500))
    composed = normalize("NFC", word)
    if twins := [one for one in known if one != word and normalize("NFC", one) == composed]:
        return f" '{twins[0]}' looks the same, but its accents are encoded differently. Copy that."
    listed = ", ".join(known[:8]) + (", …" if len(known) > 8 else "")
    meant = {choice.casefold(): choice for choice in known}.get(word.casefold(), word)
    return did_you_mean(meant, known) or hint or (f" Choose from: {listed}." if known else "")


def field_hint(type_name: str, key: str) -> str:
    if type_name == "null":
        return " Test it with 'is none' first, or add '| default(…)'."
    if type_name in ("array", "string") and key in ("length", "count", "size"):
        return " Use '| length'."
    return f" For each item's, use '| map(attribute=\"{key}\")'." if type_name == "array" else ""


def field(owner: Json, key: Json) -> Json:
    """`owner[key]`, or Missing."""
    if type(key) not in (str, int):
        raise ExpressionError(f"a key or index is text or a whole number, not {describe(key)}.")
    if isinstance(owner, Missing):
        return owner
    if isinstance(owner, dict | Mapping):
        return owner[key] if key in owner else Missing(owner, key)
    if isinstance(owner, list | str) and isinstance(key, int) and -len(owner) <= key < len(owner):
        return owner[key]
    return Missing(owner, key)


def expect(value: Json, what: str, *types: str) -> Json:
    if type_of(value) not in types:
        wanted = " or ".join(TYPE_WORDS[name] for name in types)
        raise ExpressionError(f"{what} needs {wanted}, not {describe(value)}.")
    return value


def finite(number: float) -> float:
    if number.bit_length() > 1024 if isinstance(number, int) else not math.isfinite(number):
        raise ExpressionError("a number is too large.")
    return number


def to_json(value: Json, indent: int | None = None) -> str:
    spend_on(value, 1 + abs(indent or 0) // 4)
    return json.dumps(value, ensure_ascii=False, indent=indent)


def to_text(value: Json) -> str:
    if isinstance(value, str):
        spend(len(value))
        return value
    return to_json(value)


def identity(value: Json) -> Hashable:
    """Equal for equal JSON values: unlike in Python, true is not 1."""
    spend(STEP // 4 + (len(value) // STEP if isinstance(value, str) else 0))
    if isinstance(value, list):
        return ("array", *map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(inner)) for key, inner in value.items())
    return ("boolean", value) if isinstance(value, bool) else (value,)


def equal(left: Json, right: Json) -> bool:
    if type_of(left) != type_of(right):
        return False
    if isinstance(left, list | dict | str) and len(left) != len(right):
        return False
    return identity(left) == identity(right)


def contains(whole: Json, part: Json) -> bool:
    expect(whole, "'in'", "array", "object", "string")
    if isinstance(whole, dict):
        return isinstance(part, str) and part in whole
    if isinstance(whole, str):
        spend(len(whole) // STEP)
        return expect(part, "'in' on text", "string") in whole
    if isinstance(part, str):
        spend(len(whole))
        return part in whole
    spend_on([part], times=len(whole))
    return any(equal(part, each) for each in whole if each == part)


def less(left: Json, right: Json) -> bool:
    if type_of(left) != type_of(right) or type_of(left) not in ("number", "string"):
        raise ExpressionError(f"{describe(left)} and {describe(right)} have no order.")
    spend(len(left) // STEP if isinstance(left, str) else 0)
    return bool(left < right)
