"""What the checks look at, and the sentences that they answer with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from graphlemon.factory.runners import matches

KEEP_TEST = "restore it, make the code pass it, and put new checks in a new test"
KEEP_HELPER = "restore it, and give new tests a helper of their own under a new name"
KEEP_SETTING = "undo that, and make the change work with the settings as they were"
MOVE_OUT = "remove it, or move it to a new test file with the tests that need it"


@dataclass(frozen=True)
class Edit:
    """A file's text before and after. None where it does not exist."""

    path: str
    old: str | None
    new: str | None

    @property
    def verb(self) -> str:
        return verb(self.old, self.new)


def verb(old: object, new: object) -> str:
    return "added" if old is None else "removed" if new is None else "changed"


class Superseded:
    """The old tests that the PRD allows to change."""

    def __init__(self, test_ids: Sequence[str]) -> None:
        # One case cannot change unless the function that holds it does.
        self._ids = [re.sub(r"(?<=\w)\[.*\]$", "", test_id) for test_id in test_ids]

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
