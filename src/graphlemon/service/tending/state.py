"""What the service knows of a pull request. It is stored before anything acts on it."""

from typing import Self

from pydantic import BaseModel

from graphlemon.factory.tended import TENDED
from graphlemon.forge.remarks import Remark
from graphlemon.journal.memos import Memos
from graphlemon.service.tending.red_ci import RedCi


class Thread(BaseModel, frozen=True):
    """A thread in which a writer has said something new."""

    earlier: list[Remark]
    """What writers and we had said before."""
    new: list[Remark]
    left_out: int
    """How many remarks by others it has."""


class Round(BaseModel, frozen=True):
    """One thing to deal with: a review, red CI, or a conflict. It makes one revision at most."""

    threads: list[Thread] = []
    red: RedCi | None = None
    onto: str | None = None
    """The tip of the base, with which the branch conflicts."""
    head: str
    """The pull request's commit when the round began."""


class Reply(BaseModel, frozen=True):
    key: str
    """No two replies on a pull request have the same."""
    to: Remark | None
    """None for the conversation."""
    text: str


class State(BaseModel):
    nonce: str
    number: int | None = None
    is_closed: bool = False
    handled: list[str] = []
    """The remarks, red commits, conflicts and replies that are never taken up again."""
    published: list[str] = []
    """The commits that the pull request has been seen at."""
    rounds: int = 0
    round: Round | None = None
    unsent: list[Reply] = []

    @classmethod
    def all_in(cls, memos: Memos) -> dict[str, Self]:
        """By the id of the task that opened the pull request."""
        found = memos.under(TENDED).items()
        return {key.removeprefix(TENDED): cls.model_validate(value) for key, value in found}

    def begin(self, round: Round, *keys: str) -> None:
        self.round, self.rounds = round, self.rounds + 1
        self.handled += keys

    def say(self, key: str, to: Remark | None, text: str) -> None:
        if key not in self.handled:
            self.handled.append(key)
            self.unsent.append(Reply(key=key, to=to, text=text))
