"""`graphlemon backtest`."""

from pathlib import Path

import click

from graphlemon.cli.output import json_option, show_json
from graphlemon.cli.run_commands import id_option, limit_option


@click.command()
@click.option("--dry-run", is_flag=True, help="Only find the cases, which asks no model.")
@click.option("--cases", default=10, metavar="N", help="How many commits to replay (default 10).")
@click.option(
    "--commits", default=200, metavar="N", help="How far back to look for them (default 200)."
)
@click.option("--compare", type=Path, metavar="FILE", help="Also try the settings in this file.")
@click.option(
    "--budget",
    type=float,
    metavar="USD",
    help="The dollars for all of it; by default enough for each side to spend its own.",
)
@click.option(
    "--case-budget",
    type=float,
    metavar="USD",
    help="The dollars for one side on one case; by default the setting `budget`.",
)
@click.option("--repo", type=Path, metavar="DIR", help="The repository; by default this one.")
@click.option("--base", default="HEAD", metavar="REF", help="The commit to look back from.")
@click.option("--setup", metavar="CMD", help="Prepares a worktree; by default it is found.")
@click.option("--test", metavar="CMD", help="Runs the test suite; by default it is found.")
@limit_option("jobs")
@id_option
@click.option("--script", metavar="FILE", help="Script the model with this file.")
@json_option
def backtest(as_json: bool, **options: object) -> None:
    """Replay past commits as tasks, through the factory and through one plain agent."""
    from graphlemon.api import backtests
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    view = run_in_foreground(backtests.backtest, **options)
    if as_json and options["dry_run"] and view.status == "done":
        show_json({name: view.result[name] for name in ("cases", "passed_over")} | {"id": view.id})
    else:
        report_and_exit(view, as_json=as_json)
