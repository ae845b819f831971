"""A backlog's tasks and questions. Its JSON is what `--dry-run` prints, and what a person edits."""

from collections.abc import Awaitable, Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from typing import Self

from pydantic import BaseModel, Field

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.task import MAX_TASK_CHARACTERS, with_answers
from graphlemon.graph.data import Json

MAX_TASKS = 200


class PlannedTask(BaseModel, frozen=True, extra="forbid"):
    title: str
    """No two tasks share one, since other entries name a task by it."""
    text: str
    after: list[str] = []
    """The titles of the tasks that it builds on."""
    issue: int | None = Field(default=None, ge=1, exclude_if=lambda number: number is None)
    """The forge's issue that its pull request closes."""


class Question(BaseModel, frozen=True, extra="forbid"):
    task: str
    """The title of the task that it is about."""
    question: str
    assumption: str | None = None
    """What holds if nobody answers. Without one, the task waits for an answer."""
    answer: str | None = None

    @property
    def is_open(self) -> bool:
        return not (self.answer or self.assumption)

    @property
    def note(self) -> str:
        """What the task's agents are told of it."""
        if self.answer:
            return f"Question: {self.question}\nAnswer: {self.answer}"
        return f"Question: {self.question}\nThe author did not object to this: {self.assumption}"


class LeftOut(BaseModel, frozen=True, extra="forbid"):
    text: str
    reason: str


class BacklogPlan(BaseModel, frozen=True, extra="forbid"):
    tasks: list[PlannedTask]
    questions: list[Question] = []
    left_out: list[LeftOut] = []

    def checked(self, source: str) -> Self:
        """Raises `BadInput` unless it can be run. `source` names it in the message."""
        require_few(len(self.tasks), source)
        titles = [task.title for task in self.tasks]
        for number, task in enumerate(self.tasks, 1):
            if mistake := _mistake(task, titles):
                raise BadInput(f"{source}: task {number} {mistake}")
        for number, question in enumerate(self.questions, 1):
            if question.task not in titles:
                fix = did_you_mean(question.task, titles) or " Give a task's title, or remove it."
                about = f"{question.task[:80]!r}, which is no task's title"
                raise BadInput(f"{source}: question {number} is about {about}.{fix}")
        try:
            TopologicalSorter({task.title: task.after for task in self.tasks}).prepare()
        except CycleError as cycle:
            chain = ", which comes after ".join(repr(one[:80]) for one in reversed(cycle.args[1]))
            fix = "Take one of them out of an `after`."
            raise BadInput(f"{source}: the tasks form a cycle: {chain}. {fix}") from None
        return self

    def questions_of(self, task: PlannedTask) -> list[Question]:
        return [one for one in self.questions if one.task == task.title]

    def words_of(self, task: PlannedTask) -> str:
        """The task's text, with each question that has an answer or an assumption."""
        settled = [one.note for one in self.questions_of(task) if not one.is_open]
        return with_answers(task.text, settled)


def require_few(count: int, source: str) -> None:
    if count > MAX_TASKS:
        raise BadInput(
            f"{source} has {count:,} tasks, and the limit is {MAX_TASKS} for a backlog. "
            "Submit it in parts."
        )


def _mistake(task: PlannedTask, titles: list[str]) -> str | None:
    if not (task.title.strip() and task.text.strip()):
        return "needs a `title` and a `text`."
    if len(task.text) > MAX_TASK_CHARACTERS:
        return (
            f"has {len(task.text):,} characters, and the limit is {MAX_TASK_CHARACTERS:,}. "
            "Commit the long parts to the repository, and point to them."
        )
    if titles.count(task.title) > 1:
        return f"shares the title {task.title[:80]!r} with another. Give each its own."
    for name in task.after:
        if name not in titles:
            fix = did_you_mean(name, titles) or " Give a task's title, or remove it."
            return f"comes after {name[:80]!r}, which is no task's title.{fix}"
    return None


Clarifier = Callable[[BacklogPlan], Awaitable[list[Question]]]
"""Puts a plan's questions to a person at once, and gives them back with any answers."""

FileOrPlan = str | PathLike[str] | Mapping[str, Json]
"""A backlog's file, or its plan as data."""
