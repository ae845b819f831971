"""What a person should read before they merge."""

from typing import Literal

from pydantic import BaseModel

Readiness = Literal["ready", "needs_review", "nothing_to_do"]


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
