"""What people have said of our work or done to it, kept until it has been read for lessons."""

import time
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from graphlemon.engine.results import digest
from graphlemon.factory.lessons.keys import main_checkout
from graphlemon.journal.memos import Memos

MOST_FAILURES = 3


class Correction(BaseModel, frozen=True):
    key: str
    """Tells it from the repository's others, such as `review/URL`."""
    kind: Literal["edit", "review", "note"]
    cites: str
    """A commit, a comment's URL, or a revision's id."""
    text: str
    """The person's words. For an edit they are its commit messages."""
    path: str | None = None
    line: int | None = None
    hunk: str = ""
    """The lines that a comment is on, or an edit's diff."""
    run: str = ""
    """The run whose work was corrected."""
    commit: str = ""
    """The code that the person saw, if that is not what `run` delivered."""
    at: float = Field(default_factory=time.time)
    """When the person made it."""
    failures: int = 0
    """How often an agent has failed to read it."""


class Corrections:
    """One repository's. Those of scripted runs are apart, as their lessons are."""

    def __init__(self, memos: Memos, repo: str, *, scripted: bool) -> None:
        # A digest, since one repository's path can be the start of another's.
        self.name = f"{'scripted-' * scripted}corrections/{digest(main_checkout(repo))}"
        self._memos, self._unread, self._read = memos, f"{self.name}/unread/", f"{self.name}/read/"

    def add(self, correction: Correction) -> None:
        """Does nothing for a key that it has had."""
        key = correction.key
        with self._memos.together():
            if not self.has_had(key):
                self._memos.set(self._unread + key, correction.model_dump(mode="json"))

    def unread(self) -> list[Correction]:
        """The oldest first."""
        found = map(Correction.model_validate, self._memos.under(self._unread).values())
        return sorted(found, key=lambda one: (one.at, one.key))

    def has_had(self, key: str) -> bool:
        return bool(self._memos.get(self._unread + key) or self._memos.get(self._read + key))

    def mark_read(self, keys: Iterable[str]) -> None:
        """Keeps each key, and drops the person's words."""
        with self._memos.together():
            for key in keys:
                self._memos.set(self._read + key, True)
                self._memos.set(self._unread + key, None)

    def count_failure(self, corrections: Iterable[Correction]) -> None:
        """Gives up on those that keep failing, since every task would pay for them again."""
        with self._memos.together():
            for one in corrections:
                failures = one.failures + 1
                self._memos.set(self._unread + one.key, one.model_dump() | {"failures": failures})
                if failures >= MOST_FAILURES:
                    self.mark_read([one.key])
