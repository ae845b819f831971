"""What the checks look at, and the sentences that they answer with."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from graphlemon.project.testing.ids import matches
from graphlemon.text import first_line

KEEP_TEST = "restore it, make the code pass it, and put new checks in a new test"
KEEP_HELPER = "restore it, and give new tests a helper of their own under a new name"
KEEP_SETTING = "undo that, and make the change work with the settings as they were"
MOVE_OUT = "remove it, or move it to a new test file with the tests that need it"

_WORD = re.compile(r"(?:test_\d{4}_)?(\w+)")  # Minitest numbers its specs.
# How JUnit, xUnit, PHPUnit, GoogleTest and Unity set a case or a result beside a test's name.
_CASE = re.compile(r"(?<=\w)\(.*|\[\d+\]$| with data set .*|^\w+/(?=\w+\.\w+/)|/\d+$|:\d+(?=:)")


@dataclass(frozen=True)
class Edit:
    """A file's text before and after a change. Either is None where the file does not exist."""

    path: str
    old: str | None
    new: str | None


def verb(old: object, new: object) -> str:
    return "added" if old is None else "removed" if new is None else "changed"


def quoted(source: str) -> str:
    return f"`{first_line(source, 80)}`"


class Superseded:
    """The old tests that the PRD allows to change."""

    def __init__(self, test_ids: Sequence[str]) -> None:
        # One case cannot change unless the function that holds it does.
        self._ids = [re.sub(r"(?<=\w)\[.*\]$", "", test_id) for test_id in test_ids]
        self._words = [_WORD.findall(_CASE.sub("", test_id)) for test_id in self._ids]
        self._words += [_WORD.findall(test_id) for test_id in test_ids]

    def __bool__(self) -> bool:
        return bool(self._ids)

    def covers(self, path: str, *names: str) -> bool:
        return any(matches(test_id, "::".join([path, *names])) for test_id in self._ids)

    def touches(self, path: str) -> bool:
        """Whether any test in the file is superseded."""
        return any(matches(path, test_id) for test_id in self._ids)

    def names(self, path: str, *names: str) -> bool:
        """Like `covers`, for the runners whose ids do not start with the test's file."""
        own = "::".join([path, *names])
        return self.covers(path, *names) or any(
            matches(own, test_id) or test_id == " ".join(names) for test_id in self._ids
        )

    def means(self, path: str, known: Set[str], *names: str) -> bool:
        """Whether an id ends with the last name, after only words that say where that test is.

        Runners join these in many ways: `shop.CartTest#adds`, `Cart.Adds`, `Cart adds`. `known`
        are further words that may come first, such as the package's.
        """
        own = _WORD.findall(names[-1])
        place = {*known, *_WORD.findall(" ".join([path, *names[:-1]])), "it"}
        # Rails and Go make an identifier of a title.
        spellings = own, ["_".join(own)], ["_".join(["test", *own])]
        # Go puts the module's path first, which the file does not hold.
        whole = "::".join([path, *names])
        if any(one.endswith(f"::{names[-1]}") and matches(whole, one) for one in self._ids):
            return True
        return bool(own) and any(
            words[-len(ending) :] == ending and place.issuperset(words[: -len(ending)])
            for words in self._words
            for ending in spellings
        )

    def points_at(self, path: str, lines: range) -> bool:
        """RSpec names a test by its file and line."""
        places = (test_id.removeprefix("./").rpartition(":") for test_id in self._ids)
        return any(
            file == path and line.isdecimal() and int(line) in lines for file, _, line in places
        )

    def is_named_in(self, text: str) -> bool:
        """Whether a line of a build file names a superseded test, or a file of them."""
        stems = {re.sub(r".*/|\.[a-z]+$", "", test_id) for test_id in self._ids}
        return not stems.isdisjoint(re.findall(r"[\w-]+", text))
