"""What the service knows of a pull request. It is stored before anything acts on it."""

from pydantic import BaseModel

from graphlemon.forge.remarks import Remark
from graphlemon.service.tending.red_ci import RedCi


class Thread(BaseModel, frozen=True):
    """A thread in which a writer has said something new."""

    earlier: list[Remark]
    """What writers and we had said before."""
    new: list[Remark]
    left_out: int
    """How many remarks by others it has."""

    @property
    def reply_key(self) -> str:
        return f"reply/{self.new[-1].id}"


class Round(BaseModel, frozen=True):
    """One thing to deal with: a review, red CI, or a conflict. It makes one revision at most."""

    threads: list[Thread] = []
    red: RedCi | None = None
    onto: str | None = None
    """The tip of the base, with which the branch conflicts."""
    head: str
    """The pull request's commit when the round began."""

    @property
    def kind(self) -> str:
        """The name of its revision's step, but for the round's number."""
        return "review" if self.threads else "ci" if self.red else "merge"

    @property
    def keys(self) -> list[str]:
        """What it takes up."""
        return [x.id for one in self.threads for x in one.new] or [f"{self.kind}/{self.head}"]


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
    costs: dict[str, float] = {}
    """By step, since a run that is forgotten still counts."""
    excused: list[str] | None = None
    """The steps from before the owner last allowed as much again, if they have."""
    limits: int = 0
    """How many questions at a limit have been approved or withdrawn."""
    stuck_at: str | None = None
    """The pull request's commit when a step last could not begin."""
    trouble: str | None = None
    """Why look after look fails."""

    def begin(self, round: Round) -> None:
        self.round, self.rounds = round, self.rounds + 1
        self.handled += round.keys

    def put_back(self, round: Round) -> None:
        """What it has not answered can then be taken up again."""
        answered = [x for x in round.threads if x.reply_key in self.handled]
        keys = set(round.keys) - {x.id for one in answered for x in one.new}
        self.handled = [key for key in self.handled if key not in keys]

    def say(self, key: str, to: Remark | None, text: str) -> None:
        if key not in self.handled:
            self.handled.append(key)
            self.unsent.append(Reply(key=key, to=to, text=text))
