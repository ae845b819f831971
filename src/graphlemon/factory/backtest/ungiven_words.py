"""The tests that fail only because a side chose other words for a text than the commit did.

This excuses a side, so a failure that cannot be told to be such a one is not.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from graphlemon.factory.backtest.changed_files import changed_files, is_product_code
from graphlemon.factory.backtest.records import Case
from graphlemon.project.reports.compared_texts import Compared, compared_texts
from graphlemon.text import head
from graphlemon.workspace import Store

_Words = tuple[str, ...]
# What a format or a pattern puts in place of a value, and escapes.
_HOLE = re.compile(r"\{[^{}\n]*\}|%(?:\(\w+\))?[-+#.\d]*[a-z]|\\[a-zA-Z]")
_QUOTED = re.compile(
    r""""((?:[^"\\\n]|\\.)*)"|(?<!\w)[a-z]{0,2}'((?:[^'\\\n]|\\.)*)'|`([^`\n]*)`|“(.*?)”"""
)
_TYPE = re.compile(r"\b(?:[A-Z]\w*)?(?:Error|Exception|Warning)\b")
_A_PHRASE = 3
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


@dataclass(frozen=True)
class _Evidence:
    store: Store
    case: Case
    real: set[_Words]
    """The fixed pieces of the messages that the commit's code introduced."""
    results: set[_Words]
    """Those of its other strings. A word or two of these is a value, and no wording."""
    own: set[_Words]
    """Those of the strings that the side's code introduced."""
    old: set[_Words]
    """Those that the files which the commit changed had before."""


async def ungiven_words(
    store: Store, case: Case, messages: Mapping[str, str], diff: str
) -> dict[str, str]:
    """The tests that fail only on wording, each with the words that it wants.

    Args:
        store: The backtest's own.
        case: What was asked.
        messages: Each failing test's.
        diff: The side's change. A text that it did not write shows work undone, not other words.
    """
    compared = {test: compared_texts(message) for test, message in messages.items()}
    if not any(compared.values()):
        return {}
    code = (await changed_files(store, case.parent, case.commit, case.test_files)).code
    texts = [one for file in code for one in file.after.texts]
    real = {x for one in texts if one.is_message for x in _pieces(one.value)}
    results = {x for one in texts for x in _pieces(one.value)}
    old = {x for file in code for one in file.before.texts for x in _pieces(one.value)}
    evidence = _Evidence(store, case, real - old, results - old, _written_in(diff), old)
    found = {}
    for test, pairs in compared.items():
        wanted = [await _wanted_words(pair, evidence) for pair in pairs or ()]
        if wanted and all(wanted):
            found[test] = head("; ".join(dict.fromkeys(wanted)), 300)
    # Go also reports the test around a failed subtest, and says nothing of it.
    for test in sorted(messages, key=len, reverse=True):
        inner = [found.get(one) for one in messages if one.startswith(test + "/")]
        if messages[test].strip() in ("", "FAIL") and inner and all(inner):
            found[test] = inner[0] or ""
    return found


async def _wanted_words(pair: Compared, evidence: _Evidence) -> str:
    words = await _reworded(pair.wanted, pair.got, evidence)
    if not words and pair.is_reversible:
        return await _reworded(pair.got, pair.wanted, evidence)
    return words


async def _reworded(wanted: str, got: str, evidence: _Evidence) -> str:
    """The lines of `wanted` that `got` lacks, if it has the side's own words for all of them."""
    lacking = [x.strip() for x in wanted.split("\n") if x.strip() and x.strip() not in got]
    instead = "\n".join(line for line in got.split("\n") if line.strip() not in wanted)
    if not lacking or _differs_in_more(wanted, got, evidence.case.task.text):
        return ""
    for line in lacking:
        phrase = _shared(_words(line), evidence.real)
        if not phrase and len(other := _shared(_words(line), evidence.results)) >= _A_PHRASE:
            phrase = other
        if not phrase or _has(_words(evidence.case.task.text), phrase):
            return ""
        # With the same words it is a value that differs, unless it is only case or punctuation.
        if _has(_words(got), phrase) and not _has(_words(got), _words(line)):
            return ""
        if await _is_old(phrase, evidence):
            return ""
    own = _shared(_words(instead), evidence.own, least=2)
    return " ".join(lacking) if own and not await _is_old(own, evidence) else ""


def _differs_in_more(wanted: str, got: str, task: str) -> bool:
    """Whether a type or a number is another, or words are missing that the task put in quotes."""
    asked, given = (set(_NUMBER.findall(text)) for text in (wanted, got))
    quoted = (piece for one in _QUOTED.findall(task) for piece in _pieces("".join(one)))
    return (
        bool(asked - given and given - asked)
        or not set(_TYPE.findall(wanted)) <= set(_TYPE.findall(got))
        or any(len(x) > 1 and _has(_words(wanted), x) and not _has(_words(got), x) for x in quoted)
    )


def _written_in(diff: str) -> set[_Words]:
    found = set()
    for patch in re.split(r"(?m)^diff --git .*\n", diff):
        path = re.search(r'(?m)^\+\+\+ "?b/(.*?)"?\t?$', patch)
        if path and is_product_code(path[1]):
            strings = _QUOTED.findall("\n".join(re.findall(r"(?m)^\+(.*)", patch[path.end() :])))
            found |= {piece for one in strings for piece in _pieces("".join(one))}
    return found


def _words(text: str) -> _Words:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"\\[a-zA-Z]", " ", text).lower()))


def _pieces(text: str) -> set[_Words]:
    return set(filter(None, map(_words, _HOLE.split(text))))


def _has(words: _Words, phrase: _Words) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(words)} "


def _shared(words: _Words, pieces: set[_Words], least: int = _A_PHRASE) -> _Words:
    """The longest run of these words in any piece, if it is too long to be there by chance."""
    matcher, runs = SequenceMatcher(b=words, autojunk=False), [_Words()]
    for piece in sorted(pieces):
        matcher.set_seq1(piece)
        start, _, size = matcher.find_longest_match()
        if size >= least or size == len(words) or size == len(piece) > 1:
            runs.append(piece[start : start + size])
    return max(runs, key=len)


async def _is_old(phrase: _Words, evidence: _Evidence) -> bool:
    """A string may be written over several lines, which a search of the parent would miss."""
    if any(_has(piece, phrase) for piece in evidence.old):
        return True
    search = ("grep", "-qIiEw", "-e", "[^[:alnum:]]+".join(phrase), evidence.case.parent, "--")
    return (await evidence.store.git.attempt(*search)).code != 1
