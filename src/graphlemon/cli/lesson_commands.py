"""`graphlemon lessons`, and its commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphlemon.cli.free_text import TakesText
from graphlemon.cli.output import json_option, show, show_either, tell
from graphlemon.text import listed

if TYPE_CHECKING:
    from graphlemon.factory.lessons.lesson import Lesson

_repo_option = click.option(
    "--repo", type=Path, metavar="DIR", help="The repository; by default this one."
)
_SOURCES = {"edit": "the edit", "review": "the review", "note": "the revision", "added": "added by"}


@click.group(invoke_without_command=True)
@click.option("--lapsed", is_flag=True, help="Also list the lapsed and the forgotten, with why.")
@_repo_option
@json_option
def lessons(lapsed: bool, repo: Path | None, as_json: bool) -> None:
    """List what corrections have taught about a repository."""
    context = click.get_current_context()
    if name := context.invoked_subcommand:
        context.default_map = {name: {"repo": repo, "as_json": as_json}}
        return
    from graphlemon.api import lessons as api
    from graphlemon.runs.interruption import wait_for

    found = wait_for(lambda: api.lessons(repo=repo, lapsed=True))
    shown = [one for one in found if lapsed or one.state == "active"]
    none = "No lessons. To add one: graphlemon lessons add TEXT --path PATH"
    text = "\n\n".join("\n".join(_lines(one)) for one in shown) or none
    show_either(as_json, [one.model_dump(mode="json") for one in shown], text)
    if not as_json and (others := len(found) - len(shown)):
        tell(f"\nLapsed or forgotten: {others}. See: graphlemon lessons --lapsed")


@lessons.command("add", cls=TakesText)
@click.argument("text")
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATTERN",
    help="Only for tasks that touch this, as in .gitignore; by default for all.",
)
@_repo_option
@json_option
def _add(text: str, paths: tuple[str, ...], repo: Path | None, as_json: bool) -> None:
    """Add a lesson, for the tasks that start from now on."""
    from graphlemon.api import lessons as api
    from graphlemon.runs.interruption import wait_for

    lesson = wait_for(lambda: api.add_lesson(text, paths, repo=repo))
    show_either(as_json, lesson.model_dump(mode="json"), "\n".join(_lines(lesson)))
    if absent := wait_for(lambda: api.unmatched(lesson, repo)):
        tell(f"No file matches {listed(absent)} yet. Paths are read from the repository's root.")


@lessons.command("forget")
@click.argument("lesson", metavar="ID")
@_repo_option
@json_option
def _forget(lesson: str, repo: Path | None, as_json: bool) -> None:
    """Give a lesson to no later task."""
    from graphlemon.api import lessons as api
    from graphlemon.runs.interruption import wait_for

    gone = wait_for(lambda: api.forget_lesson(lesson, repo=repo))
    show_either(as_json, gone.model_dump(mode="json"), f"Forgot {gone.id}: {gone.text}")


@lessons.command("export")
@_repo_option
def _export(repo: Path | None) -> None:
    """Print the lessons as Markdown, for AGENTS.md."""
    from graphlemon.api import lessons as api
    from graphlemon.runs.interruption import wait_for

    if text := wait_for(lambda: api.export_lessons(repo=repo)):
        show(text, end="")
    else:
        tell("There are no lessons to export.")


def _lines(lesson: "Lesson") -> Iterator[str]:
    yield f"{lesson.id}  {lesson.text}"
    sources = [f"{_SOURCES[one.kind]} {one.cites}" for one in reversed(lesson.sources)]
    facts = {
        "Paths": ", ".join(lesson.paths),
        "Needs": ", ".join(lesson.needs),
        "Sources": listed(sources, 5),
        "Lapsed": lesson.why,
        "Forgotten": "no task gets it" * (lesson.state == "forgotten"),
        "Scripted": "only scripted tasks get it" * lesson.scripted,
    }
    margin = " " * len(lesson.id)
    yield from (f"{margin}  {name}: {' '.join(x.split())}" for name, x in facts.items() if x)
