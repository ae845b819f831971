"""What became of each mutant. The journal stores these."""

from typing import Literal

from pydantic import BaseModel

Fate = Literal["killed", "survived", "broken", "untried"]
"""A `broken` mutant did not compile or load, and so says nothing of the tests."""


class Trial(BaseModel, frozen=True):
    key: str
    """The same for the same mutant of the same file, whatever the tests are."""
    path: str
    line: int
    last_line: int
    change: str
    """What was done, to follow "No test fails if", as in "`<` becomes `<=`"."""
    fate: Fate
    count: int = 1
    """How many mutants it stands for. Those of a hunk that were not tried are one entry."""
    all_pinned: bool = False
    """For such an entry, whether each of their lines has another mutant that was killed."""
    pins: bool = True
    """False for a hunk that was killed by a command that may only read the code."""


class Mutation(BaseModel, frozen=True):
    trials: list[Trial] = []
    why_untried: str = ""
    """A sentence, if any is untried."""

    def having(self, fate: Fate) -> list[Trial]:
        return [one for one in self.trials if one.fate == fate]

    def is_pinned(self, survivor: Trial) -> bool:
        """Whether the tests notice some other change that lies within the survivor's lines."""
        if survivor.count > 1:
            return survivor.all_pinned
        return any(
            one.pins
            and one.path == survivor.path
            and survivor.line <= one.line <= one.last_line <= survivor.last_line
            for one in self.having("killed")
        )
