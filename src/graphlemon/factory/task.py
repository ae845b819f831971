"""A task, with the stations that it froze at its start."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from graphlemon.factory.artifacts import Prd
from graphlemon.factory.concerns import Doubt
from graphlemon.factory.outputs import Validated
from graphlemon.factory.red_jobs import RedCi
from graphlemon.graph.models import Manifest
from graphlemon.project.steps import Project
from graphlemon.settings import Land

MAX_TASK_CHARACTERS = 100_000
MERGING: tuple[Land, ...] = ("merge", "auto")
"""The ways of landing that may move the branch that the task started from."""
AskedBy = Literal["person", "review", "ci", "base"]
_OPENINGS: dict[AskedBy, str] = {
    "person": "The author now asks",
    "review": "Its pull request's reviewers now ask",
    "ci": "CI has failed on it, so",
    "base": "The work under it has changed, so",
}


class Delivered(BaseModel, frozen=True, extra="forbid"):
    """The work that a revision takes further."""

    run_id: str
    words: str
    prd: Prd
    commits_since: list[str]
    doubts: list[Doubt] = []
    """Those that are still on the branch, unread for all that we know."""
    red_ci: RedCi | None = None
    """How its CI has failed, if that is why it is revised."""


class InBacklog(BaseModel, frozen=True, extra="forbid"):
    """A task's place in a backlog. Its revisions keep it."""

    backlog: str
    """The id of the backlog's run."""
    into: str | None
    """The user's branch that all of the backlog is meant for. `target` may be a parent's."""
    parents: list[str] = []
    """The runs whose deliveries it stands on: a task, or its latest revision at the time."""
    branches: list[str] = []
    """The parents' branches that were not merged when it took their work."""
    doubts: list[Doubt] = []
    """What is open about the merge of its parents' work, on which it stands."""


class Carry(BaseModel, frozen=True, extra="forbid"):
    """What a revision needs in order to merge the work under a task into it, and gate it again."""

    onto: str
    """The commit that has that work: the revised parents', or the tip of a pull request's base."""
    base: str = ""
    """The name of that base."""
    squashed: list[str] = []
    """Commits of the task's branch that the base has taken in as copies, with their history."""
    validated: Validated
    """How the task passed last time."""
    account: str
    """The Coder's, of the task's change."""


class Task(BaseModel, frozen=True, extra="forbid"):
    text: str
    stations: dict[str, Manifest]
    branch: str
    """The branch that is moved, or created. A new one is renamed if its name is taken by then.

    With `auto` it is the one that ready work moves.
    """
    land: Land = "branch"
    target: str | None = None
    """The user's branch that the task started from."""
    unpushed: list[str] = []
    """The commits of that branch which its pull request was said to publish."""
    issue: int | None = None
    approve_plan: bool = False
    unborn: bool = False
    """Whether the repository has no commit, so that the task starts from an empty one of ours."""
    revises: Delivered | None = None
    asked_by: AskedBy = "person"
    """Where a revision's `text` comes from: `revise`, or what happened on or under its branch."""
    only: Literal["measure", "learn"] | None = None
    """For `doctor`: the run ends with its baseline, and only "learn" lets an agent work on that."""
    project: Project | None = None
    """The repository's commands, each with its source. Without it, they are the settings'."""
    in_backlog: InBacklog | None = None
    carries: Carry | None = None

    @property
    def moves_a_branch(self) -> bool:
        """Whether it lands on a branch that exists, and that others may move meanwhile."""
        return self.land in MERGING or self.revises is not None

    @property
    def words(self) -> str:
        if self.revises is None:
            return self.text
        since = "; ".join(self.revises.commits_since) or "none"
        return (
            f"{self.revises.words}\n\nThat has been delivered, and is in the repository. Commits "
            f"made since, which must be kept: {since}.\n"
            f"{_OPENINGS[self.asked_by]}:\n\n{self.text}"
        )


def with_answers(task: str, said: Sequence[str]) -> str:
    return "\n\n".join([task, *(f"The task's author added:\n{note}" for note in said)])


def function_named(target: str) -> str | None:
    """The factory's function that a `call` names, if it names one. No module is looked for."""
    found = re.fullmatch(r"graphlemon\.factory(?:\.\w+)*:(.+)", target)
    return found[1] if found else None
