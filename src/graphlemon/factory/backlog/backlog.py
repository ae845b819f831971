"""What a backlog's run freezes at its start. This is a stored format."""

from pydantic import BaseModel

from graphlemon.factory.backlog.plan import BacklogPlan, LeftOut
from graphlemon.factory.task import Task


class Part(BaseModel, frozen=True, extra="forbid"):
    """A piece of the text, in its author's words."""

    text: str
    title: str | None = None
    """An item of a list and an issue have one. Prose has none, and the Planner places it."""
    headings: list[str] = []
    """Those that it stands under, the outermost first."""
    number: str | None = None
    """As its author wrote it, such as `3.` or `(b)`, since other items may refer to it so."""
    issue: int | None = None


class Contents(BaseModel, frozen=True, extra="forbid"):
    """A backlog as code has read it: parts for the Planner, or a plan that needs no Planner."""

    title: str
    parts: list[Part] = []
    left_out: list[LeftOut] = []
    file: str | None = None
    """Its path, if the repository holds it. Tasks that each ticked a line there would conflict."""
    plan: BacklogPlan | None = None
    is_one_task: bool = False
    """Whether its only part must stay whole, so that the Planner only looks for questions."""


class Backlog(BaseModel, frozen=True, extra="forbid"):
    contents: Contents
    template: Task
    """What its tasks share, such as their stations and how they land. Its `text` is empty."""
    follows: str | None
    """The branch from whose tip a task with no parents starts. Without it, the run's base."""
    dry_run: bool = False
    task_budget: float
    """The dollars that one task may spend, unless the whole backlog was given more."""
    priority: int = 0
    after: tuple[str, ...] = ()
    """These two are each task's, in the queue."""
