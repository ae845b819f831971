"""What a person should read before they merge."""

import re
from enum import IntEnum
from typing import Literal

from pydantic import BaseModel

Readiness = Literal["ready", "needs_review", "nothing_to_do"]

_PLACE = re.compile(r"[\s`]*([^\s:`]+)(?::(\d{1,9})(?:-\d+)?)?`?[\s:,—-]*(.+)", re.S)


def words(readiness: Readiness | None) -> str:
    return (readiness or "").replace("_", " ")


class Concern(BaseModel, frozen=True):
    """Its place is in the delivered commit. One about the whole change has none."""

    path: str | None = None
    line: int | None = None
    reason: str

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line) if part)

    def in_a_list(self) -> str:
        """On one line, whatever its path and its reason hold."""
        return "  ".join(" ".join(part.split()) for part in (self.place, self.reason) if part)

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}" if self.place else self.reason


def placed(caveat: str) -> Concern:
    """Reads the first word as a place, such as `a.py:12`. The caller checks that it is a file."""
    if found := _PLACE.fullmatch(caveat):
        return Concern(path=found[1], line=int(found[2] or 0) or None, reason=found[3])
    return Concern(reason=caveat)


class Kind(IntEnum):
    """The gravest comes first. The journal stores these numbers."""

    DEFECT = 1
    """A mend that the reviewer has asked for, or the reason of a juror who voted to fail."""
    QUESTION = 2
    EARLIER = 3
    """It is from the delivery that a revision goes on from, or a plan's outvoted juror."""
    CAVEAT = 4
    UNSEEN = 5
    """A demonstration that shows nothing, or tests that the suite does not run."""
    UNTESTED = 6
    """No test notices any change to these lines."""
    SURVIVOR = 7
    """The tests notice some changes to this line, so this one may only be equivalent."""
    UNTRIED = 8


class Doubt(BaseModel, frozen=True):
    kind: Kind
    concern: Concern

    @property
    def can_be_settled(self) -> bool:
        """No reviewer's word stands in for a test."""
        return self.kind not in (Kind.UNTESTED, Kind.UNTRIED)
