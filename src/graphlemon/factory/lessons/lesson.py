"""A lesson, and what it must be like in order to be kept."""

import hashlib
import re
import time
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from graphlemon.errors import BadInput
from graphlemon.graph import globs
from graphlemon.text import head, printable

MOST_CHARACTERS = 300
MOST_PATHS = 10
MOST_PATH_CHARACTERS = 200
EVERYWHERE = "*"

# A route's folder or file, such as [id] or [...slug].tsx, which a pattern would read as one letter.
_NAME_IN_BRACKETS = re.compile(r"(?<![^/!])\[+(?:\.\.\.)?[^\W\d]\w+\]+(?![^/.])")


class Source(BaseModel, frozen=True):
    kind: Literal["edit", "review", "note", "added"]
    cites: str
    """A commit, a comment's URL, a revision's id, or who added the lesson."""
    run: str = ""
    """The run whose work was corrected."""
    commit: str = ""
    """The code that the person saw. What had been deleted by then makes no lesson lapse."""
    at: float = Field(default_factory=time.time)

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.cites


class Lesson(BaseModel, frozen=True):
    """What later tasks in a repository should do.

    Args:
        id: Eight characters, which stay when it is reworded.
        text: One line.
        paths: Those whose change brings it to mind, as lines of a .gitignore.
        needs: Files or folders without any one of which it makes no sense.
        sources: The corrections that taught it, oldest first.
        state: Tasks get only an `active` one.
        why: Why it has lapsed.
        scripted: Whether a scripted answer made or changed it. Then only scripted tasks get it.
    """

    id: str
    text: str
    paths: tuple[str, ...]
    needs: tuple[str, ...] = ()
    sources: tuple[Source, ...]
    state: Literal["active", "lapsed", "forgotten"] = "active"
    why: str = ""
    scripted: bool = False

    @property
    def taken_in(self) -> list[str]:
        """Its paths, but for those that only leave files out."""
        return [path for path in self.paths if not path.startswith("!")]

    @property
    def backing(self) -> tuple[bool, int, float]:
        """Sorts the best-backed last: a person's own words, then the most sources, the latest."""
        added = any(source.kind == "added" for source in self.sources)
        return added, len(self.sources), max(source.at for source in self.sources)


def words_of(text: str) -> str:
    """What stays of a text whatever its case, wrapping, emphasis and closing punctuation."""
    plain = re.sub(r"[\\`*\"“”]", "", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(word.rstrip(".,;:") for word in plain.split())


def id_of(text: str) -> str:
    return hashlib.sha256(words_of(text).encode()).hexdigest()[:8]


def checked_text(text: str) -> str:
    """The text as one line, with its control codes spelled out."""
    line = printable(" ".join(text.split()))
    if not any(map(str.isalnum, line)):
        raise BadInput("A lesson has no words. Say in a sentence what a task should do.")
    if len(line) > MOST_CHARACTERS:
        raise BadInput(
            f"The lesson '{head(line, 40)}' has {len(line):,} characters, and may have "
            f"{MOST_CHARACTERS}. Shorten it, or make two of it."
        )
    return line


def checked_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Each once, and in its last place, which is the one that counts in a .gitignore."""
    found = _last_of_each([_as_meant(path.strip()) for path in paths])
    if len(found) > MOST_PATHS:
        raise BadInput(
            f"A lesson has {len(found):,} paths, and may have {MOST_PATHS}. Name their folder, "
            "or a pattern such as src/**/*.py."
        )
    for path in found:
        shown = printable(head(path, 60))
        if len(path) > MOST_PATH_CHARACTERS:
            raise BadInput(
                f"The path '{shown}' is over {MOST_PATH_CHARACTERS} characters. Name its folder."
            )
        if not (path.isprintable() and globs.is_readable(path)) or ".." in path.split("/"):
            raise BadInput(
                f"'{shown}' can match no file of the repository. Write it from the repository's "
                "root, as a line of a .gitignore, such as src/ or *.sql."
            )
    if found and all(path.startswith("!") for path in found):
        raise BadInput(
            f"The path '{found[0]}' only leaves files out. Put one before it that takes some in, "
            f"such as '{EVERYWHERE}'."
        )
    return found


def joined_paths(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, ...]:
    """Paths that cover what either list does. Too many give way to the whole repository."""
    taken = (path for path in (*ours, *theirs) if not path.startswith("!"))
    left_out = (path for path in ours if path.startswith("!") and path in theirs)
    both = tuple(ours) if ours == theirs else tuple(dict.fromkeys([*taken, *left_out]))
    return both if len(both) <= MOST_PATHS else (EVERYWHERE,)


def _as_meant(path: str) -> str:
    if path in (".", "./"):
        return EVERYWHERE
    return _NAME_IN_BRACKETS.sub(lambda name: re.sub(r"[][]", r"\\\g<0>", name[0]), path)


def _last_of_each(paths: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(paths[::-1]))[::-1]
