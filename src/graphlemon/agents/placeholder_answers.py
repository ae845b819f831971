"""Tells an answer from a placeholder that only probes the answer tool.

A model whose answer is refused for its shape tends to send a dummy, to see what the tool takes.
That one fits the schema, so only the refused tries show it up: a corrected answer says again what
they said. A true answer that is taken for a probe is asked for again, in the end afresh.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from graphlemon.graph.schemas import mismatch, named_values, overlong_texts

# In scripts that have no spaces, each character stands for a word.
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


_PLACEHOLDERS = _words("test testing placeholder dummy probe lorem ipsum foo bar baz asdf todo tbd")
# Words that are honest elsewhere, and so count only after a refusal.
_ABOUT_PROBING = _PLACEHOLDERS | _words(
    "probing sample example string text value schema validation format minimal isolate x xxx"
)
_COMMON = _words(
    "a an and are as at be but by for if in is it its of on or the to was this that these with "
    "have has does from what when which there just only here will been should would"
)
_ASSENT = _words("ok okay lgtm fine good looks all correct right done yes pass approved")
_OTHER_SPELLINGS = {
    "pass": r"pass(ed|es)?|approved?|accept(ed)?|ok|yes|true",
    "fail": r"fail\w*|reject\w*|deny|bad|no|not.\w+|false|(needs|request).\w+|changes.requested",
    "true": "true|yes",
    "false": "false|no",
}
_VERDICT_KEY = re.compile("(?i)pass|approv|accept|verdict|result|^ok$")

_LOST = (
    "it drops what your refused answer said, so it reads as a test of the tool. Keep your "
    "findings, and change only their shape."
)
_PLACEHOLDER = "it holds a placeholder where your findings belong."
_FLIPPED = (
    "it says `{now}` where your refused answer said `{before}`. Keep that answer and change only "
    "its shape, or else say, point by point, what was wrong with it."
)


@dataclass(frozen=True)
class _Said:
    """The free text of one try."""

    texts: tuple[str, ...]
    length: int
    """The number of its words."""
    terms: frozenset[str]
    """Its words, but for its keys and those that any text has."""
    keys: frozenset[str]

    @classmethod
    def of(cls, value: JsonValue, apart: set[str]) -> "_Said":
        texts = [one for one in _leaves(value) if isinstance(one, str) and one not in apart]
        whole, keys = " ".join(texts), frozenset(_keys(value))
        return cls(tuple(texts), len(_WORD.findall(whole)), _words(whole) - _COMMON - keys, keys)


def why_a_placeholder(
    answer: JsonValue, schema: JsonValue, tries: Sequence[JsonValue], replies: Sequence[str] = ()
) -> str | None:
    """Gives None if the answer, which fits the schema, is a true one.

    `tries` are the earlier answers of its conversation, and `replies` those that came as prose.
    """
    fixed = set(named_values(schema))
    now = _Said.of(answer, fixed)
    is_vote = isinstance(answer, dict) and answer.keys() >= {"category", "detail"}
    if is_vote and now.terms and now.terms <= _PLACEHOLDERS:
        return _PLACEHOLDER
    if not (tries or replies):
        return None
    # An earlier try that fits the schema was refused here, and says nothing worth keeping.
    refused = [one for one in tries if mismatch(one, schema)]
    said = [_Said.of(one, fixed | set(overlong_texts(one, schema))) for one in refused]
    fullest = max(said, key=lambda one: len(one.terms), default=_Said.of(None, fixed))
    if _holds_placeholders(now, fullest):
        return _PLACEHOLDER
    passed_before = False
    for key, choice, options in _choices(answer, schema):
        stated = [(one, _stated(one, answer, key, options)) for one in (*refused, *replies)]
        if refused and stated[0][1] == choice and said[0].terms and _restates(now, said[0]):
            continue
        passed_before = choice == "pass" and any(before == choice for _, before in stated)
        for one, before in stated:
            if before in (None, choice):
                continue
            if choice == "fail" and len(now.terms) >= 3:  # Nothing is let through on this word.
                return None
            if not _rebuts(now, _Said.of(one, fixed)):
                return _FLIPPED.format(now=choice, before=before)
    if passed_before and now.terms <= _ASSENT:
        return None
    return _LOST if _is_hollow(answer, now, fullest) else None


def _holds_placeholders(now: _Said, before: _Said) -> bool:
    if 2 * len(now.terms & _ABOUT_PROBING) > len(now.terms):
        return not (before.terms and _restates(now, before))
    # It may have kept the fields that were in order, and replaced only the rest.
    new = (_words(text) - _COMMON - now.keys for text in {*now.texts} - {*before.texts})
    replaced = any(terms and terms <= _ABOUT_PROBING for terms in new)
    return replaced and len(before.terms - now.terms) >= 3


def _restates(now: _Said, before: _Said) -> bool:
    return 2 * len(now.terms & before.terms) >= len(before.terms)


def _rebuts(now: _Said, before: _Said) -> bool:
    """Whether it takes up the earlier reasons, and mostly says something new."""
    shared, new = (now.terms & before.terms) - _ABOUT_PROBING, now.terms - before.terms
    return len(shared) >= 2 and len(new - _ABOUT_PROBING) >= max(5, len(shared))


def _is_hollow(answer: JsonValue, now: _Said, before: _Said) -> bool:
    if not now.texts:
        # A number or a choice has no room for words, but an emptied list had.
        found = any(not re.match(r"(?i)\W*(no|none|nothing)\b", text) for text in before.texts)
        return found and len(before.terms) >= 3 and [] in _leaves(answer)
    kept = len(now.terms & before.terms)
    unrelated = sum(before.terms.isdisjoint(_words(text)) for text in now.texts)
    if len(before.terms) < 3 or (2 * kept > len(now.terms) and unrelated < 2):
        return False
    shrunk = 2 * now.length <= before.length and 3 * kept < len(before.terms)
    return shrunk or (kept == 0 and len(before.terms) >= 8)


def _choices(answer: JsonValue, schema: JsonValue) -> Iterator[tuple[str, str, list[str]]]:
    """Each verdict at the top of the answer: its key, its value and all that it could be."""
    fields = schema.get("properties") if isinstance(schema, dict) else None
    for key, value in answer.items() if isinstance(answer, dict) else [("answer", answer)]:
        own = fields.get(key, schema) if isinstance(fields, dict) else schema
        # What a reference leads to is somewhere in the whole schema.
        options = list(named_values(schema if "$ref" in json.dumps(own) else own))
        if isinstance(value, bool):
            yield key, json.dumps(value), ["true", "false"]
        elif isinstance(value, str) and value in options:
            yield key, value, options


def _stated(given: JsonValue, answer: JsonValue, key: str, options: Sequence[str]) -> str | None:
    """The option that a misshapen answer chose, wherever it put it."""
    others = given
    if isinstance(given, dict):
        # A field that was kept is no stray verdict, and a flag is one only if its name says so.
        others = [
            value
            for name, value in given.items()
            if not (isinstance(answer, dict) and answer.get(name) == value)
            and (not isinstance(value, bool) or _VERDICT_KEY.search(name))
        ]
    candidates: list[tuple[JsonValue, str]] = [
        (given.get(key, []) if isinstance(given, dict) else [], r"\A\W*(OPTION)\b"),
        (others, r"\A\W*(OPTION)\W*\Z"),
        (given, rf"\b({re.escape(key)}|verdict)\W+(OPTION)\b"),  # In JSON or XML within a text.
        (given, r"\A\W*(OPTION)(\s*[:.*]| [-—])"),  # As the heading of a text.
    ]
    for value, form in candidates:
        for leaf in _leaves(value):
            text = leaf if isinstance(leaf, str) else json.dumps(leaf)
            for option in sorted(options, key=len, reverse=True):
                spelt = _OTHER_SPELLINGS.get(option, re.escape(option))
                if re.search(form.replace("OPTION", spelt), text, re.IGNORECASE):
                    return option
    return None


def _leaves(value: JsonValue) -> Iterator[JsonValue]:
    if value and isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value


def _keys(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _keys(part)
