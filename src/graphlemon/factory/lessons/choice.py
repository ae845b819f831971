"""Which lessons bear on a task: the paths that its texts name, and the lessons of those paths."""

import re
from collections.abc import Collection, Iterable, Iterator
from posixpath import splitext

from graphlemon.factory.lessons.lesson import Lesson, words_of
from graphlemon.graph import globs

MOST_GIVEN = 20
MOST_GIVEN_CHARACTERS = 4000
"""Of the lessons' words and paths. Every request of every agent pays for them."""

_MOST_NAMES = 1000
_MOST_MEANINGS = 20
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_WORD = re.compile(r"[\w.*@+/-]+")
_WILDCARD = re.compile(r"\[.*\]|\\.|[*?]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n|^\s*(?:(?:[-*+>]|\d+[.)])\s+)+|^#+\s.*\n", re.M)


class Paths:
    """A commit's files and folders, found by how people and models write their names."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_name: dict[str, set[str]] = {}
        for file in files:
            *folders, name = file.split("/")
            self._by_name.setdefault(name, set()).add(file)
            self._by_name.setdefault(_stem(name), set()).add(file)
            for depth, folder in enumerate(folders, 1):
                self._by_name.setdefault(folder, set()).add("/".join(folders[:depth]) + "/")

    def named_in(self, texts: Iterable[str]) -> set[str]:
        """Those that exist, and those that look like a new one's. A folder's ends in a slash."""
        words = (x for text in texts for x in (*_QUOTED.findall(text), *_WORD.findall(text)))
        found: set[str] = set()
        for word in dict.fromkeys(one.rstrip(".").removeprefix("./") for one in words):
            found.update(self._meanings(word))
            if len(found) >= _MOST_NAMES:
                break
        return found

    def _meanings(self, word: str) -> Collection[str]:
        if not word.strip("/*.") or word.startswith("//") or len(word) > 300:
            return ()
        if "/" not in word and "." not in word:  # Only a file such as Makefile has a plain name.
            return {word} & self._by_name.get(word, set())
        if found := self._ending_in(word.strip("/")):
            return found
        if "/" in word:
            return [word.lstrip("/")] if " " not in word else ()
        # A module, perhaps with a function's name after it. Failing that, it may be a new file.
        names = word.split(".")
        modules = (self._ending_in("/".join(names[:n])) for n in range(len(names), 1, -1))
        return next(filter(None, modules), [word])

    def _ending_in(self, end: str) -> list[str]:
        named = (path for path in self._by_name.get(end.rpartition("/")[2], ()) if end in path)
        ends = {path: (f"/{path}".rstrip("/"), f"/{_stem(path)}") for path in named}
        exact = [path for path, forms in ends.items() if f"/{end}" in forms]
        found = exact or [
            x for x, forms in ends.items() if any(y.endswith(f"/{end}") for y in forms)
        ]
        return found if len(found) <= _MOST_MEANINGS else []


def chosen(lessons: Iterable[Lesson], paths: Collection[str]) -> list[Lesson]:
    """Those that bear on the paths and fit, the most specific and then the best-backed first."""
    ranked = [
        (specificity, lesson.backing, lesson)
        for lesson in lessons
        if (specificity := max(_specificities(lesson, paths), default=None)) is not None
    ]
    ranked.sort(key=lambda one: one[:2], reverse=True)
    found, room = list[Lesson](), MOST_GIVEN_CHARACTERS
    for *_, lesson in ranked:
        size = len(lesson.text) + sum(map(len, lesson.paths))
        if size <= room and len(found) < MOST_GIVEN:
            found.append(lesson)
            room -= size
    return found


def unsaid_in(notes: str, lessons: Iterable[Lesson]) -> list[Lesson]:
    """Whole sentences are compared, since "use tabs" is a part of "never use tabs"."""
    said = _sentences(notes)
    return [lesson for lesson in lessons if _sentences(lesson.text) not in said]


def literal_part(pattern: str) -> str:
    """Some text that every path which the pattern covers must hold. It may be empty."""
    return max(_WILDCARD.sub("/", pattern.removeprefix("./")).split("/"), key=len)


def covered(pattern: str, paths: Iterable[str]) -> Iterator[str]:
    part = literal_part(pattern)  # A search for it is a hundred times quicker than a match.
    return (path for path in paths if part in path and globs.matches(path, [pattern]))


def _specificities(lesson: Lesson, paths: Collection[str]) -> Iterator[tuple[int, bool]]:
    """For each of its patterns that is touched: the names that it spells out, and if any part."""
    for pattern in lesson.taken_in:
        if not pattern.strip("*/"):  # Even a task that has named no path yet touches these.
            is_touched = len(lesson.taken_in) == len(lesson.paths) or any(
                globs.matches(path, lesson.paths) for path in paths
            )
        else:
            is_touched = any(globs.matches(x, lesson.paths) for x in covered(pattern, paths))
        if is_touched:
            names = [x for x in pattern.split("/") if x.strip(".") and not _WILDCARD.search(x)]
            yield len(names), bool(literal_part(pattern))


def _stem(path: str) -> str:
    return splitext(path)[0]


def _sentences(text: str) -> str:
    lines = "\n".join(text.splitlines())
    return "\n".join(["", *filter(None, map(words_of, _SENTENCE_END.split(lines))), ""])
