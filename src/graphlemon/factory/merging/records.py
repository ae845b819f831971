"""What a merge freezes at its start, and what it leaves behind. These are stored formats."""

from pydantic import BaseModel

from graphlemon.journal.memos import Memos
from graphlemon.project.steps import Project

MERGED = "merged/"
"""The prefix of the memos in which `merge` notes a branch's `tip`, and the target's `commit`."""
SET_ASIDE = "set-aside/"
"""The prefix of the memos that each hold a branch's `SetAside`."""
REPLAYED = "replayed/"
"""The prefix of the memos that list, for a commit of a target, those that it stands for."""


class Queued(BaseModel, frozen=True, extra="forbid"):
    """A branch to merge."""

    id: str
    branch: str
    tip: str
    """As it was when the merge was asked for. Nobody has vouched for a later one."""
    title: str
    contains: tuple[str, ...] = ()
    """The ids of the earlier branches of which it has commits."""


class Target(BaseModel, frozen=True, extra="forbid"):
    branch: str
    queue: list[Queued]
    project: Project
    origins: list[str] = []
    """The user's commits that the tasks started from. One that the target has lost stays lost."""
    settled: list[str] = []
    """Commits in the queue whose work has another form by now, as after a squash or an amend."""
    joins: list[str] = []
    """Tips of other ready branches, whose merge commits may resolve a conflict in the queue."""
    unborn: bool = False
    brings_tests: bool = False
    """Whether the queue adds the test runner, so that the target alone may not run it."""
    passed_before: list[str] = []
    """The tests that passed where the tasks began. A green run that lacks one is looked into."""
    superseded: list[str] = []
    """The tests that the tasks' plans allow to go."""

    @property
    def tips(self) -> list[str]:
        """Those that the run must have at hand."""
        return [*(one.tip for one in self.queue), *self.joins]


class Left(BaseModel, frozen=True, extra="forbid"):
    """A task that never joined the queue."""

    id: str
    reason: str


class Merge(BaseModel, frozen=True, extra="forbid"):
    targets: list[Target]
    left: list[Left] = []
    notes: list[str] = []
    named: bool
    """Whether a person named the branches, and so answers for them."""


class Arrival(BaseModel, frozen=True):
    id: str
    branch: str
    into: str
    title: str
    tip: str
    commit: str
    """The first commit of the target that has it."""
    resolved: list[str] = []
    """The files in which an agent resolved a conflict, and another found no fault with that."""


class SetAside(BaseModel, frozen=True):
    id: str
    branch: str
    into: str
    title: str
    tip: str
    reason: str
    command: str
    side_branch: str | None = None
    """It has the branch together with the target, as that failed or was resolved."""
    fails: bool = False
    """Whether tests or checks are the reason, so that a revision starts from the side branch."""


class MergeResult(BaseModel):
    """Its JSON is a merge's `result`, and so a public contract."""

    complete: bool = True
    """Whether all that was asked for is merged."""
    merged: list[Arrival] = []
    set_aside: list[SetAside] = []
    left: list[Left] = []
    notes: list[str] = []
    suite_runs: int = 0

    @classmethod
    def before(cls, merge: Merge) -> "MergeResult":
        """`--ready` never asked for what it left."""
        return cls(complete=not (merge.named and merge.left), left=merge.left, notes=merge.notes)


def set_aside_at(memos: Memos, id: str, tip: str | None) -> SetAside | None:
    """Why a merge set this branch aside, unless it has moved since."""
    memo = memos.get(SET_ASIDE + id)
    return SetAside.model_validate(memo) if memo and memo["tip"] == tip else None


def copies(memos: Memos) -> dict[str, list[str]]:
    """For each commit that was replayed, the commits made for a target that have its work.

    A memo is written before the target moves, so ask git whether it did.
    """
    found: dict[str, list[str]] = {}
    for key, originals in memos.under(REPLAYED).items():
        for original in originals:
            found.setdefault(original, []).append(key.removeprefix(REPLAYED))
    return found
