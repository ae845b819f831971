"""What is kept of an outcome in memos. These are stored formats."""

from typing import Literal, Self

from pydantic import BaseModel

from graphlemon.journal.memos import Memos
from graphlemon.redaction import Secrets
from graphlemon.status.delivered_work import Work

Outcome = Literal["open", "merged", "edited", "rejected"]

JUDGEMENTS = "outcome/"
"""The prefix of the memos that each hold a work's `Judgement`."""
PULLS = "pull-request/"
"""The prefix of the memos that each hold a work's `Pull`."""
PIECES = "delivered-change/"
"""The prefix of the memos that stand in for a run's commits once retention has dropped them."""


class Pull(BaseModel, frozen=True):
    """What the forge last said of a pull request."""

    run: str
    """The latest delivery at the time. A later one means that it was reopened."""
    state: Literal["open", "merged", "closed"]
    head: str
    merge_commit: str | None = None


class Alteration(BaseModel, frozen=True):
    """A person's own changes to our work."""

    commit: str
    author: str = ""
    paths: tuple[str, ...] = ()
    diff: str = ""
    messages: dict[str, str] = {}
    """Each commit message, with its author."""
    authors: tuple[str, ...] = ()
    """Of all the commits that `diff` and `messages` come from, where there may be several."""

    def hiding(self, secrets: Secrets) -> Self:
        messages = {secrets.hide(text): author for text, author in self.messages.items()}
        return self.model_copy(update={"diff": secrets.hide(self.diff), "messages": messages})


class Landing(BaseModel, frozen=True):
    commit: str
    """The first of the target's to have all that was taken."""
    commits: tuple[str, ...] = ()
    """Those of the target that hold the work, with the merge that brought them."""
    is_partial: bool = False
    """Whether commits of ours were left out, which may yet follow."""
    is_compared: bool = True
    """False if git lacked what it needs to look for a person's changes."""
    edit: Alteration | None = None
    revert: Alteration | None = None


class Judgement(BaseModel, frozen=True):
    """What git showed, with all that it depended on."""

    ours: str
    into: str | None
    targets: tuple[str, ...] = ()
    is_ahead: bool = False
    """Whether `targets` has a tip from the forge that the repository had not fetched."""
    tip: str | None = None
    is_gone: bool = False
    """If so, `tip` is the last that was seen."""
    is_kept: bool = False
    """Whether the branch is gone, but lives on under another name or on a remote."""
    pull: Pull | None = None
    paths: tuple[str, ...] = ()
    landing: Landing | None = None
    has_more: bool = False
    """Whether the branch has gained a person's commit that the target lacks."""

    @property
    def outcome(self) -> Outcome:
        if self.landing:
            return "edited" if self.landing.edit else "merged"
        is_dropped = self.is_gone and not self.is_kept
        is_refused = self.pull.state == "closed" if self.pull else is_dropped
        return "rejected" if is_refused else "open"

    @property
    def merged(self) -> bool:
        """Whether the branch has nothing left to merge."""
        return self.landing is not None and not self.has_more

    @property
    def awaits_the_forge(self) -> bool:
        """Whether a pull request may have ended in a way that neither git nor a memo knows."""
        is_unsure = self.landing is not None and not self.landing.is_compared
        return is_unsure or self.pull is None or self.pull.state == "open"

    def without(self, dropped: "Judgement") -> "Judgement":
        """This merged work, as part of a task whose revision was rejected."""
        assert self.landing is not None
        edit = Alteration(commit=self.landing.commit, paths=dropped.paths)
        return self.model_copy(update={"landing": self.landing.model_copy(update={"edit": edit})})

    def hiding(self, secrets: Secrets) -> "Judgement":
        """A person's diff may hold a secret, which the journal must not."""
        if not (landing := self.landing) or not (landing.edit or landing.revert):
            return self
        both = {"edit": landing.edit, "revert": landing.revert}
        hidden = {name: one and one.hiding(secrets) for name, one in both.items()}
        return self.model_copy(update={"landing": landing.model_copy(update=hidden)})


def pull_of(memos: Memos, work: Work) -> Pull | None:
    memo = memos.get(PULLS + work.id) if work.pull_request else None
    return Pull.model_validate(memo) if memo and memo["run"] == work.latest.id else None


def forget(memos: Memos, run_id: str) -> None:
    with memos.together():
        for prefix in (JUDGEMENTS, PULLS, PIECES):
            memos.set(prefix + run_id, None)
