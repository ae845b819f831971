"""What a change to a repository must pass, and where each part of that was learnt.

Runs store these models, so a field may be added but never renamed.
"""

import shlex
from typing import Literal

from pydantic import BaseModel

Role = Literal["setup", "test", "check", "format"]


class Step(BaseModel, frozen=True):
    role: Role
    line: str
    source: str
    """The file that it was learnt from, with the job or script, or else "settings"."""
    folder: str = ""
    """The part of the repository in which it runs. The root is empty."""

    @property
    def from_root(self) -> str:
        """The shell line that runs it from the repository's root."""
        return f"cd {shlex.quote(self.folder)} && {self.line}" if self.folder else self.line


class NotRun(BaseModel, frozen=True):
    """Something that the repository's CI runs, and that no gate does."""

    what: str
    source: str
    why: str
    """A clause, as in "it needs a secret"."""

    def __str__(self) -> str:
        return f"{self.what} ({self.source}): {self.why}"


class Project(BaseModel, frozen=True):
    steps: tuple[Step, ...] = ()
    not_run: tuple[NotRun, ...] = ()

    def having(self, role: Role) -> list[Step]:
        return [step for step in self.steps if step.role == role]

    def lines(self, role: Role) -> list[str]:
        """Each step of a role, as a line that runs from the repository's root."""
        return [step.from_root for step in self.having(role)]
