"""A backlog as it was handed in: a list, a specification, or a plan that was saved."""

import json
import re
from collections.abc import Mapping

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.backlog.backlog import Contents
from graphlemon.factory.backlog.plan import (
    MAX_TASKS,
    BacklogPlan,
    LeftOut,
    PlannedTask,
    Question,
    require_few,
)
from graphlemon.factory.task import MAX_TASK_CHARACTERS
from graphlemon.graph.data import Json, describe, spell_location
from graphlemon.text import first_line, printable, require_text

# The Planner reads all of it at once, and needs room to read the repository too.
_MOST_CHARACTERS, _MOST_LINES = 400_000, 10_000
_COMMIT_THEM = "Commit the long parts to the repository, and point to them."
_SHAPE = '{"tasks": [{"title": "…", "text": "…", "after": []}]}'
_FENCED = re.compile(r"```\w*(\n(?:(?!```).*\n)*+)```")
_LIKE_JSON = re.compile(r"""\s*+(//.*\s*+)*+(\{\s*+(["'“}]|//|\w+\s*:|\Z)|\[\s*+[{"])""")
_ENTRIES: dict[str | int, type[BaseModel]] = {
    "tasks": PlannedTask,
    "questions": Question,
    "left_out": LeftOut,
}
_EXPECTED = {
    "string_type": "text in double quotes",
    "list_type": "a list in [ ]",
    "model_type": "an object in { }",
}
_MOST_MISTAKES = 5


def read_backlog(text: str, name: str) -> Contents:
    """Raises `BadInput`, in which `name` stands for the text."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise BadInput(f"{name} is empty. List the tasks, or describe what you want built.")
    _require_plain(text, name)
    bare = fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text
    if _LIKE_JSON.match(bare):
        return read_plan(_parsed(bare, name), name)
    require_short(text, name)
    # The Markdown parser is slow to import.
    from graphlemon.factory.backlog.outline import outline_of

    outline = outline_of(text)
    if not outline.parts:
        raise BadInput(f"{name} has nothing to do: each item is ticked or empty. Add an open one.")
    require_few(sum(part.title is not None for part in outline.parts), name)
    for part in outline.parts:
        if len(part.text) > MAX_TASK_CHARACTERS:
            raise BadInput(
                f"{name}: {first_line(part.text)!r} has {len(part.text):,} characters, and the "
                f"limit is {MAX_TASK_CHARACTERS:,} for a task. {_COMMIT_THEM}"
            )
    title = outline.title or title_of([part.title or part.text for part in outline.parts])
    return Contents(title=title, parts=outline.parts, left_out=outline.left_out)


def read_plan(data: Mapping[str, Json], name: str) -> Contents:
    try:
        plan = BacklogPlan.model_validate(data)
    except ValidationError as invalid:
        mistakes = (f"{name}: {_explained(one)}" for one in invalid.errors()[:_MOST_MISTAKES])
        raise BadInput(printable("\n".join(mistakes))) from None
    if not plan.tasks:
        raise BadInput(f"{name} has no tasks. Add one, as in {_SHAPE}.")
    for entry in (*plan.checked(name).tasks, *plan.questions, *plan.left_out):
        _require_plain(" ".join(value for _, value in entry if isinstance(value, str)), name)
    return Contents(title=title_of([task.title for task in plan.tasks]), plan=plan)


def require_short(text: str, name: str) -> None:
    lines = text.rstrip().count("\n") + 1
    if len(text) > _MOST_CHARACTERS or lines > _MOST_LINES:
        raise BadInput(
            f"{name} has {len(text):,} characters in {lines:,} lines, and the limit for a backlog "
            f"is {_MOST_CHARACTERS:,} characters, {_MOST_LINES:,} lines and {MAX_TASKS} tasks. "
            "Submit it in parts."
        )


def title_of(texts: list[str]) -> str:
    """For a backlog that has no title of its own."""
    more = f", and {len(texts) - 1} more" if len(texts) > 1 else ""
    return first_line(texts[0], 72 - len(more)) + more


def _require_plain(text: str, name: str) -> None:
    require_text(text, f"{name}:")
    if "\0" in text:
        raise BadInput(f"{name} holds a NUL character. A backlog is a text file in UTF-8.")


def _parsed(text: str, name: str) -> Json:
    def once_each(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        found: dict[str, Json] = {}
        for key, value in pairs:
            if key in found:  # The later one would silently win.
                where = f" of {found['title']!r:.80}" if "title" in found else ""
                raise BadInput(f"{name}: the key {key[:80]!r}{where} is there twice. Keep one.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{name}:{error.lineno}:{error.colno}: this starts like a plan, but is not JSON "
            f"({error.msg}). Look there for a comment, or a missing or stray comma or quote."
        ) from None
    except (RecursionError, ValueError):
        raise BadInput(f"{name} nests too deeply or has a huge number. Write {_SHAPE}.") from None


def _explained(error: ErrorDetails) -> str:
    place, given = error["loc"], describe(error["input"])
    if not place:
        return f"a plan is an object, not {given}. Write {_SHAPE}."
    model, entry = _ENTRIES.get(place[0], BacklogPlan), ""
    if len(place) > 1 and isinstance(place[1], int):
        entry = f"{place[0]} entry {place[1] + 1}".replace("s entry", "")
        place = place[2:]
    key, keys = spell_location(place)[:80], (model if entry else BacklogPlan).model_fields
    match error["type"]:
        case "extra_forbidden":
            fix = did_you_mean(key, keys) or f" The keys are {', '.join(keys)}."
            return f"{entry or 'the plan'} has the unknown key '{key}'.{fix}"
        case "missing":
            return f"{entry or 'the plan'} has no `{key}`. Add it."
    subject = " of ".join(filter(None, (key and f"`{key}`", entry)))
    wanted = "an issue's number" if key == "issue" else _EXPECTED.get(error["type"], "plain text")
    if key.startswith("after["):
        wanted = "a task's title"
    return f"{subject} must be {wanted}, not {given}."
