"""What the Planner is shown of a backlog, and what it answers. A model reads each description."""

from typing import Literal

from pydantic import BaseModel, Field

from graphlemon.factory.artifacts import Artifact, Sparse
from graphlemon.factory.backlog.backlog import Backlog, Part


class ShownPart(Sparse):
    part: int
    kind: Literal["item", "prose", "issue"]
    under: list[str] = []
    author_calls_it: str = ""
    text: str


class ShownBacklog(BaseModel):
    title: str
    is_one_task: bool
    repository_is_empty: bool
    parts: list[ShownPart]


class Inputs(BaseModel):
    backlog: ShownBacklog


def shown(backlog: Backlog) -> ShownBacklog:
    contents = backlog.contents
    return ShownBacklog(
        title=contents.title,
        is_one_task=contents.is_one_task,
        repository_is_empty=backlog.template.unborn,
        parts=[_shown_part(number, part) for number, part in enumerate(contents.parts, 1)],
    )


def _shown_part(number: int, part: Part) -> ShownPart:
    fields = {
        "part": number,
        "kind": "issue" if part.issue else "prose" if part.title is None else "item",
        "under": part.headings,
        "author_calls_it": f"#{part.issue}" if part.issue else part.number,
        "text": part.text,
    }
    return ShownPart.model_validate({key: value for key, value in fields.items() if value})


class DrawnTask(Artifact):
    parts: list[int] = Field(
        description="The parts that it builds. Name one part in several tasks to divide it."
    )
    title: str = Field(
        default="",
        max_length=100,
        description="What it does, as an order. Only a task of one whole item may go without.",
    )
    brief: str = Field(
        default="",
        description="What its agents need beyond the author's words: its share of a divided part, "
        "and the names that it provides to other tasks or uses from them.",
    )
    context: list[int] = Field(
        default=[], description="Parts that its agents must read, but that it does not build."
    )
    duplicates: list[int] = Field(
        default=[], description="Parts that ask for the same again, and so get no task."
    )
    after: list[int | str] = Field(
        default=[],
        description="What it builds on: a task's title, or a part's number for all the tasks "
        "that build that part.",
    )


class DrawnQuestion(Artifact):
    about: int | str = Field(description="A task's title, or the number of a part that it builds.")
    question: str = Field(min_length=1)
    assumption: str | None = Field(
        description="What will be built if nobody answers, as a sentence. Null holds the task."
    )


class UnusedPart(Artifact):
    part: int
    reason: str = Field(min_length=1, description="A sentence for the author.")


class Division(Artifact):
    """How the tasks differ from one for each item, as written and independent of the others."""

    tasks: list[DrawnTask] = []
    for_all: list[int] = Field(
        default=[], description="Parts that every task must read, and that are no task themselves."
    )
    conventions: str = Field(
        default="", description="What you decide for all the tasks, so that their work fits."
    )
    left_out: list[UnusedPart] = []
    questions: list[DrawnQuestion] = []
