"""The commands around the service, a fleet's workers and their queue."""

from pathlib import Path
from typing import Any

import click

from graphlemon.bounded_reads import MAX_FILE_BYTES, TooLarge
from graphlemon.cli.free_text import TakesText
from graphlemon.cli.journal_commands import open_journal
from graphlemon.cli.output import json_option, show_either
from graphlemon.cli.run_commands import (
    input_option,
    input_pair,
    piped_text,
    task_options,
    task_text,
)
from graphlemon.errors import BadInput

_FOR_TASKS = ("issue", "base", "setup", "test", "land", "approve_plan")


@click.command(cls=TakesText)
@click.option(
    "--backlog",
    metavar="FILE",
    help="A list, a specification or a saved plan, to split into tasks; - is stdin.",
)
@click.option("--backlog-label", metavar="NAME", help="The forge's open issues with this label.")
@click.option("--dry-run", is_flag=True, help="Print the plan and its questions; queue nothing.")
@click.option("--no-questions", is_flag=True, help="Ask nothing here. The assumptions hold.")
@click.option("--graph", metavar="FILE", help="A manifest or a recipe to run, instead of a task.")
@input_option
@click.option("--priority", default=0, metavar="N", help="The highest goes first (default 0).")
@click.option("--after", multiple=True, metavar="ID", help="Start only once that run is done.")
@task_options
def submit(
    task: str | None,
    file: Path | None,
    pairs: tuple[str, ...],
    no_questions: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Add a task, a backlog or a graph to the queue, whether or not the service is up."""
    from graphlemon.cli.submitting import submit_backlog, submit_one

    sources = {
        "a task": task if file is None else file,
        "a --backlog": options["backlog"],
        "a --backlog-label": options["backlog_label"],
        "a --graph": options["graph"],
    }
    given = [name for name, source in sources.items() if source is not None]
    if len(given) > 1:
        raise BadInput(f"Submit either {given[0]} or {given[1]}, not both.")
    if options["graph"] is not None:
        defaults = submit.make_context("submit", []).params
        for name in _FOR_TASKS:
            if options.pop(name) != defaults[name]:
                raise BadInput(f"--{name.replace('_', '-')} is for tasks. Leave it out.")
        options["input_texts"] = dict(map(input_pair, pairs))
        submit_one("", options, as_json=as_json, asks=False)
        return
    if pairs:
        raise BadInput("--input is for a graph. Add --graph FILE, or leave it out.")
    if given in ([], ["a task"]):
        text = task_text(task, file, options["issue"])
        submitting = submit_backlog if options["dry_run"] else submit_one
        submitting(text, options, as_json=as_json, asks=not no_questions)
        return
    if options["issue"] is not None:
        raise BadInput("--issue is for one task. For many issues, give only --backlog-label NAME.")
    if options["backlog"] == "-":
        options |= {"backlog": None, "backlog_text": _piped_backlog()}
    submit_backlog("", options, as_json=as_json, asks=not no_questions)


def _piped_backlog() -> str:
    try:
        return piped_text()
    except TooLarge:
        fix = "Submit it in parts."
        raise BadInput(f"stdin is over the limit of {MAX_FILE_BYTES:,} bytes. {fix}") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"stdin: {error}. A backlog is text in UTF-8.") from None


@click.command()
@click.option(
    "--host", default="127.0.0.1", metavar="HOST", help="Where to listen (default 127.0.0.1)."
)
@click.option(
    "--port",
    default=7447,
    metavar="N",
    type=click.IntRange(0, 65535),
    help="The dashboard's port (default 7447); 0 takes a free one.",
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A further name for it, as behind a proxy."
)
def serve(host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Work through the queue, day and night, and serve the dashboard, until stopped."""
    from graphlemon.cli.daemons import served, until_signalled

    until_signalled(served(host, port, allow_host))


@click.command()
@click.option("--off", is_flag=True, help="End the pause.")
@json_option
def pause(off: bool, as_json: bool) -> None:
    """Stop the service's runs, keeping their work, and start no more."""
    from graphlemon.api import queue

    queue.pause(not off)
    text = "The pause is over." if off else "Paused. To go on: graphlemon pause --off"
    show_either(as_json, {"paused": not off}, text)


@click.command()
@click.argument("id")
@json_option
def cancel(id: str, as_json: bool) -> None:
    """End a run that is queued, going or waiting. Its work is kept."""
    from graphlemon.api import runs
    from graphlemon.runs.interruption import wait_for
    from graphlemon.status.run_secrets import hidden

    view = wait_for(lambda: runs.cancel(id))
    text = f"Cancelled {id}. To take it up again: graphlemon resume {id}"
    show_either(as_json, hidden(view).as_json(), text)


@click.command()
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    default=8,
    metavar="N",
    help="Agents and commands at once on this machine (default 8).",
)
def worker(jobs: int) -> None:
    """Do a fleet's work until stopped."""
    from graphlemon.cli.daemons import until_signalled

    with open_journal() as journal:
        if journal.fleet is None:
            fix = "Add a [fleet] table with `database`, `temporal` and `exchange`."
            raise BadInput(f"{journal.home / 'config.toml'} names no fleet. {fix}")
    from graphlemon.service.worker import working

    until_signalled(working(journal.home, jobs))
