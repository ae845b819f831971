"""The commands around the service, a fleet's workers and their queue."""

from pathlib import Path
from typing import Any

import click

from graphlemon.cli.free_text import TakesText
from graphlemon.cli.journal_commands import open_journal
from graphlemon.cli.output import json_option, show_either, tell
from graphlemon.cli.run_commands import input_option, input_pair, task_options, task_text
from graphlemon.errors import BadInput

_FOR_TASKS = ("issue", "base", "setup", "test", "land", "approve_plan")


@click.command(cls=TakesText)
@click.option("--graph", metavar="FILE", help="A manifest or a recipe to run, instead of a task.")
@input_option
@click.option("--priority", default=0, metavar="N", help="The highest goes first (default 0).")
@click.option("--after", multiple=True, metavar="ID", help="Start only once that run is done.")
@task_options
def submit(
    task: str | None, file: Path | None, pairs: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Add a task or a graph to the queue, whether or not the service is up."""
    from graphlemon.api import queue
    from graphlemon.runs.interruption import wait_for
    from graphlemon.settings import home_folder, load_fleet
    from graphlemon.status.queue_waits import is_up
    from graphlemon.status.run_secrets import hidden

    if options["graph"] is None:
        if pairs:
            raise BadInput("--input is for a graph. Add --graph FILE, or leave it out.")
        text = task_text(task, file, options["issue"])
    else:
        if task is not None or file is not None:
            raise BadInput("Submit either a task or a --graph, not both.")
        defaults = submit.make_context("submit", []).params
        for name in _FOR_TASKS:
            if options.pop(name) != defaults[name]:
                raise BadInput(f"--{name.replace('_', '-')} is for tasks. Leave it out.")
        text, options["input_texts"] = "", dict(map(input_pair, pairs))
    view = wait_for(lambda: queue.submit(text, **options))
    show_either(as_json, hidden(view).as_json(), view.id)
    is_served = load_fleet(home_folder()) or is_up(home_folder())
    absent = "" if is_served else " No service is up; start one with: graphlemon serve"
    tell(f"Queued {view.id}.{absent}")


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
