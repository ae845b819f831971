"""The command that joins a fleet."""

import click

from graphlemon.errors import BadInput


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
    from graphlemon.cli.signals import until_signalled
    from graphlemon.journal import Journal
    from graphlemon.settings import home_folder

    with Journal(home := home_folder()) as journal:
        if journal.fleet is None:
            raise BadInput(
                f"{home / 'config.toml'} names no fleet. Add a [fleet] table with `database`, "
                "`temporal` and `exchange`."
            )
    from graphlemon.service.worker import working

    until_signalled(working(home, jobs))


COMMANDS = (worker,)
