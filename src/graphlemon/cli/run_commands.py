"""The commands that start and continue runs."""

import json
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from graphlemon.bounded_reads import MAX_FILE_BYTES, TooLarge, decoded, read_bytes, read_stream
from graphlemon.cli.free_text import TakesText
from graphlemon.cli.output import json_option, show_either, tell
from graphlemon.errors import BadInput
from graphlemon.limits import LIMITS

F = TypeVar("F", bound=Callable[..., Any])

_AFTER_DEMO = """
The model's answers were scripted; the agents, git and tests were real.
For a real task, set ANTHROPIC_API_KEY, go to a git repository and run:
  graphlemon do 'Say what you want changed'\
"""

id_option = click.option("--id", metavar="ID", help="The run's id; by default a random one.")
approve_option = click.option(
    "--approve-plan", is_flag=True, help="Wait for a person before any code is written."
)
dirty_option = click.option("--dirty", is_flag=True, help="Take uncommitted changes along.")
input_option = click.option(
    "--input", "pairs", multiple=True, metavar="NAME=VALUE", help="One of the graph's inputs."
)
script_option = click.option(
    "--script", metavar="FILE", help="Script the model: a file, or `auto` for made-up answers."
)


def limit_option(name: str) -> Callable[[F], F]:
    limit = LIMITS[name]
    about = f"{limit.metadata['description'].removesuffix('.')} (default {limit.default:,g})."
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, type=type(limit.default), metavar=limit.metadata["unit"], help=about)


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: reduce(lambda made, option: option(made), reversed(options), command)


run_options = _together(*map(limit_option, LIMITS), script_option, json_option)
task_options = _together(
    click.argument("task", required=False),
    click.option("--file", type=Path, metavar="F", help="Read the task from a file; - is stdin."),
    click.option("--issue", type=int, metavar="N", help="Take the task from a forge's issue."),
    click.option("--repo", type=Path, metavar="DIR", help="The repository; by default this one."),
    click.option("--base", default="HEAD", metavar="REF", help="The commit to start from."),
    click.option("--setup", metavar="CMD", help="Prepares a worktree; by default it is found."),
    click.option("--test", metavar="CMD", help="Runs the test suite; by default it is found."),
    click.option(
        "--land",
        type=click.Choice(["branch", "merge", "auto", "pr"]),
        default="branch",
        metavar="HOW",
        help="As a new `branch` (the default), a `merge` onto the starting branch, or a `pr`. "
        "`auto` merges what is ready, and leaves the rest as a branch.",
    ),
    *(approve_option, dirty_option, id_option, run_options),
)


@click.command(cls=TakesText)
@task_options
def do(task: str | None, file: Path | None, as_json: bool, **options: Any) -> None:
    """Run one task through the factory, and deliver a tested branch."""
    from graphlemon.api.tasks import run_task
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    text = task_text(task, file, options["issue"])
    report_and_exit(run_in_foreground(run_task, text, **options), as_json=as_json)


@click.command(cls=TakesText)
@click.argument("id")
@click.argument("text")
@approve_option
@click.option("--id", "revision_id", metavar="ID", help="The new run's id; by default random.")
@run_options
def revise(id: str, text: str, as_json: bool, **options: Any) -> None:
    """Take a delivered task further, on the same branch or pull request."""
    from graphlemon.api import tasks
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    report_and_exit(run_in_foreground(tasks.revise, id, text, **options), as_json=as_json)


@click.command()
@id_option
@json_option
def demo(id: str | None, as_json: bool) -> None:
    """Run a task on a small bundled repository, with a scripted model."""
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground
    from graphlemon.demo import run_demo

    view = run_in_foreground(run_demo, id=id)
    try:
        report_and_exit(view, as_json=as_json)
    finally:
        if view.status == "done":
            tell(_AFTER_DEMO)


@click.command()
@click.argument("graph")
@input_option
@dirty_option
@id_option
@run_options
def run(graph: str, pairs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run a manifest, or a bundled recipe by its name."""
    from graphlemon.api.graphs import run_graph
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    view = run_in_foreground(run_graph, graph, input_texts=dict(map(input_pair, pairs)), **options)
    report_and_exit(view, as_json=as_json)


@click.command()
@click.argument("id")
@click.option(
    "--from", "from_path", multiple=True, metavar="PATH", help="Redo a node and what follows it."
)
@click.option("--graph", metavar="FILE", help="Take an edited manifest, and redo what changed.")
@click.option("--queue", "queued", is_flag=True, help="Leave it to the service or the fleet.")
@run_options
def resume(id: str, as_json: bool, **options: Any) -> None:
    """Continue an interrupted, waiting or failed run."""
    from graphlemon.api import runs
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    report_and_exit(run_in_foreground(runs.resume, id, **options), as_json=as_json)


@click.command()
@click.argument("id")
@click.argument("path", required=False)
@click.option("--approve", is_flag=True, help="Say yes.")
@click.option(
    "--reject",
    is_flag=True,
    help="Say no, which fails the node. With --note, a plan is revised instead.",
)
@click.option("--note", metavar="TEXT", help="Your words. Without --reject, they are a yes.")
@click.option("--value", metavar="JSON", help="The answer to a question that has a schema.")
@json_option
def answer(
    id: str,
    path: str | None,
    approve: bool,
    reject: bool,
    note: str | None,
    value: str | None,
    as_json: bool,
) -> None:
    """Record the answer to a run's question."""
    from graphlemon.api import runs

    in_words = approve or reject or note is not None
    if (approve and reject) or in_words == (value is not None):
        raise BadInput("Give --approve or --reject (with --note if you like), or else --value.")
    try:
        given = {"approved": not reject, "note": note or ""} if value is None else json.loads(value)
        json.dumps(given, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"--value is not JSON: {error}. Text needs quotes: '\"yes\"'.") from None
    path = runs.answer(id, given, path)
    text = f"Recorded. Unless the run is going, or a service has it: graphlemon resume {id}"
    show_either(as_json, {"id": id, "path": path, "answer": given}, text)


def task_text(task: str | None, file: Path | None, issue: int | None) -> str:
    if issue is not None and task is None and file is None:
        return ""
    if (task is None) == (file is None):
        raise BadInput("Give the task either as one quoted argument or with --file.")
    if file is None:
        return task or ""
    try:
        return piped_text() if str(file) == "-" else decoded(read_bytes(file, piped=True))
    except TooLarge:
        from graphlemon.api.new_tasks import too_long

        raise too_long(f"{file} has over {MAX_FILE_BYTES:,} bytes") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{file}: {error}. --file takes a text file in UTF-8.") from None


def piped_text() -> str:
    return decoded(read_stream(sys.stdin.buffer, MAX_FILE_BYTES) if sys.stdin else b"")


def input_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise BadInput(f"--input {text}: it has no value. Write --input {text}=VALUE.")
    return name, value
