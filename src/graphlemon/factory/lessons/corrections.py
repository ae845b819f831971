"""What people have said of our work or done to it, kept until it has been read for lessons."""

import hashlib
import time
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from graphlemon.journal.memos import Memos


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
    at: float = Field(default_factory=time.time)
    """When the person made it."""


class Corrections:
    """One repository's. Those of scripted runs are apart, as their lessons are."""

    def __init__(self, memos: Memos, repo: str, *, scripted: bool) -> None:
        # A digest, since one repository's path can be the start of another's.
        name = hashlib.sha256(repo.encode(errors="backslashreplace")).hexdigest()[:24]
        prefix = f"{'scripted-' * scripted}corrections/{name}"
        self._memos, self._unread, self._read = memos, f"{prefix}/unread/", f"{prefix}/read/"

    def add(self, correction: Correction) -> None:
        key = correction.key
        if not (self._memos.get(self._unread + key) or self._memos.get(self._read + key)):
            self._memos.set(self._unread + key, correction.model_dump(mode="json"))

    def unread(self) -> list[Correction]:
        """The oldest first."""
        found = map(Correction.model_validate, self._memos.under(self._unread).values())
        return sorted(found, key=lambda one: (one.at, one.key))

    def known_keys(self) -> set[str]:
        prefixes = (self._unread, self._read)
        return {key.removeprefix(x) for x in prefixes for key in self._memos.under(x)}

    def mark_read(self, keys: Iterable[str]) -> None:
        """Keeps each key, and drops the person's words."""
        for key in keys:
            self._memos.set(self._read + key, True)
            self._memos.set(self._unread + key, None)


def add_correction(memos: Memos, repo: str, correction: Correction, *, scripted: bool) -> None:
    """Does nothing for a key that it has had. `repo` is as the runs' records name it."""
    Corrections(memos, repo, scripted=scripted).add(correction)
