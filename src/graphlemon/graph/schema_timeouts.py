"""Bounds the time that checking a value against a schema takes. The engine waits meanwhile."""

import re
import sys
from collections import Counter
from collections.abc import ItemsView, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING

from graphlemon.errors import BadInput
from graphlemon.graph.cpu_time import cpu_seconds
from graphlemon.graph.data import Json, shorten
from graphlemon.graph.patterns import for_regex
from graphlemon.graph.values import identity, metered

if TYPE_CHECKING:
    import regex

# These are CPU times, so that a busy or sleeping machine fails no check.
_CHECK_SECONDS, _CHECK_SECONDS_PER_CHARACTER = 2.0, 1e-5
_MATCH_SECONDS, _MATCH_SECONDS_PER_CHARACTER = 0.5, 1e-6
_MATCH_AGAIN_SECONDS = 0.01
_STEP_SECONDS, _STEP_SECONDS_PER_CHOICE, _ALL_STEPS_SECONDS = 1e-3, 1e-5, 60.0
_LONGEST_UNROLLED = 200_000

_allowance: ContextVar["_Allowance | None"] = ContextVar("allowance", default=None)
_ran_out: set[str] = set()
"""The patterns that get less time from now on, or a thousand items would each wait in full."""


class TooSlow(BadInput):
    pass


class Timed(dict[str, Json]):
    """A part of a schema. jsonschema asks for its items each time that it applies it."""

    def items(self) -> ItemsView[str, Json]:  # type: ignore[override]
        if allowance := _allowance.get():
            allowance.step(self)
        return super().items()


class _Allowance:
    """The time left for one check.

    Applying each part of the schema to each part of the value is honest work, so its time is given
    back. References that double apply a few parts far more often, and those steps are paid for.
    """

    def __init__(self, value: Json) -> None:
        self._free_steps = 2 * _count_parts(value)
        self._steps: Counter[int] = Counter()
        self._free_seconds = 0.0
        seconds = _CHECK_SECONDS + len(repr(value)) * _CHECK_SECONDS_PER_CHARACTER
        self._last_step = cpu_seconds()
        self._deadline = self._last_step + seconds
        self._latest_deadline = self._deadline + _ALL_STEPS_SECONDS

    def step(self, part: Timed) -> None:
        now = cpu_seconds()
        self._deadline += min(now - self._last_step, self._free_seconds)
        self._last_step, self._free_seconds = now, 0.0
        self._steps[id(part)] += 1
        if self._steps[id(part)] <= self._free_steps:
            choices = len(listed) if isinstance(listed := part.get("enum"), list) else 0
            self._free_seconds = _STEP_SECONDS + choices * _STEP_SECONDS_PER_CHOICE
        self.require_time(now)

    def require_time(self, now: float) -> None:
        if now > min(self._deadline, self._latest_deadline):
            raise TooSlow("checking it against the schema takes too long. Simplify the schema")


def _count_parts(value: Json) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count_parts, value.values()))
    return 1 + sum(map(_count_parts, value)) if isinstance(value, list) else 1


@contextmanager
def bounded(value: Json) -> Iterator[None]:
    """Limits the time for checking this value against a `Timed` schema. Raises TooSlow."""
    _replace_slow_parts()
    before = _allowance.set(_Allowance(value))
    try:
        yield
    finally:
        _allowance.reset(before)


@cache
def _replace_slow_parts() -> None:
    """`re` has no timeout. Keywords that `extend` adds would be dropped at each `$schema`."""
    searching = SimpleNamespace(**vars(re) | {"search": _search})
    for name in ("_keywords", "_legacy_keywords", "_utils"):
        vars(import_module(f"jsonschema.{name}"))["re"] = searching
    vars(import_module("jsonschema._keywords"))["uniq"] = _are_unique


def _are_unique(items: list[Json]) -> bool:
    """Replaces jsonschema's check, which compares each mapping with every other."""
    if _allowance.get() is None:
        return bool(import_module("jsonschema._utils").uniq(items))
    with metered(sys.maxsize):
        return len(set(map(identity, items))) == len(items)


def _search(pattern: str, text: str) -> object:
    if (allowance := _allowance.get()) is None:  # Someone else in this process uses jsonschema.
        return re.search(pattern, text)
    allowance.require_time(cpu_seconds())
    seconds = _MATCH_AGAIN_SECONDS if pattern in _ran_out else _MATCH_SECONDS
    seconds += len(text) * _MATCH_SECONDS_PER_CHARACTER
    try:
        return _compiled(pattern).search(text, timeout=seconds, concurrent=False)
    except (TimeoutError, MemoryError):
        _ran_out.add(pattern)
        raise TooSlow(
            f"the schema's pattern {shorten(pattern)!r} takes too long on {shorten(text)!r}. "
            "Rewrite it so that it can match a text in only one way"
        ) from None


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        if _unrolled(import_module("re._parser").parse(pattern)) <= _LONGEST_UNROLLED:
            return regex.compile(for_regex(pattern), cache_pattern=False)
        why = f"it repeats over the limit of {_LONGEST_UNROLLED:,} times. Use minLength"
    except (re.error, regex.error, OverflowError) as error:
        why = f"{error}. Mend it"
    raise TooSlow(f"the schema's pattern {shorten(pattern)!r} cannot be used: {why}")


def _unrolled(part: Json) -> int:
    """The size of a parsed pattern in `regex`, which writes out the least count of each repeat."""
    match getattr(part, "data", part):
        case (operation, (int(least), _, inner)) if str(operation).endswith("_REPEAT"):
            return (least + 1) * _unrolled(inner)
        case [*parts]:
            return max(1, sum(_unrolled(one) for one in parts if not isinstance(one, int | None)))
    return 1
