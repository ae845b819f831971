"""The commands around the service and its queue."""

from pathlib import Path
from typing import Any

import click

from graphlemon.cli.free_text import TakesText
from graphlemon.cli.output import json_option, show, show_json, tell
from graphlemon.cli.run_commands import input_option, input_pair, task_options, task_text
from graphlemon.errors import BadInput

_FOR_TASKS = {
    "issue": None,
    "base": "HEAD",
    "setup": None,
    "test": None,
    "land": "branch",
    "approve_plan": False,
}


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
    from graphlemon.status.run_secrets import hidden
    from graphlemon.status.service_lock import is_up

    if options["graph"] is None:
        if pairs:
            raise BadInput("--input is for a graph. Add --graph FILE, or leave it out.")
        text = task_text(task, file, options["issue"])
    else:
        if task is not None or file is not None:
            raise BadInput("Submit either a task or a --graph, not both.")
        for name, default in _FOR_TASKS.items():
            if options.pop(name) != default:
                raise BadInput(f"--{name.replace('_', '-')} is for tasks. Leave it out.")
        text, options["input_texts"] = "", dict(map(input_pair, pairs))
    view = wait_for(lambda: queue.submit(text, **options))
    if as_json:
        show_json(hidden(view).as_json())
    else:
        show(view.id)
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
    from graphlemon.cli.serve_command import serve_until_signalled

    serve_until_signalled(host, port, allow_host)


@click.command()
@click.option("--off", is_flag=True, help="End the pause.")
@json_option
def pause(off: bool, as_json: bool) -> None:
    """Stop the service's runs, keeping their work, and start no more."""
    from graphlemon.service import pausing

    pausing.pause(not off)
    if as_json:
        show_json({"paused": not off})
    else:
        show("The pause is over." if off else "Paused. To go on: graphlemon pause --off")


@click.command()
@click.argument("id")
@json_option
def cancel(id: str, as_json: bool) -> None:
    """End a run that is queued, going or waiting. Its work is kept."""
    from graphlemon.api import runs
    from graphlemon.runs.interruption import wait_for
    from graphlemon.status.run_secrets import hidden

    view = wait_for(lambda: runs.cancel(id))
    if as_json:
        show_json(hidden(view).as_json())
    else:
        show(f"Cancelled {id}. To take it up again: graphlemon resume {id}")


COMMANDS = (submit, serve, pause, cancel)
