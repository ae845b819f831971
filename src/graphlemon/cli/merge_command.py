"""`graphlemon merge`."""

from pathlib import Path
from typing import Any

import click

from graphlemon.cli.run_commands import run_options


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--ready", is_flag=True, help="Take all that is ready, of the IDs if any are given.")
@click.option("--repo", type=Path, metavar="DIR", help="The repository; by default this one.")
@click.option("--setup", metavar="CMD", help="Prepares a worktree; by default the tasks' own.")
@click.option("--test", metavar="CMD", help="Runs the test suite; by default the tasks' own.")
@click.option("--id", metavar="ID", help="The new run's id; by default random.")
@run_options
def merge(ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Test delivered branches together, and merge those that pass."""
    from graphlemon.api import merges
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    report_and_exit(run_in_foreground(merges.merge, *ids, **options), as_json=as_json)
