"""The commands that get a newcomer to a first task."""

import sys
import textwrap
from pathlib import Path

import click

from graphlemon.cli.output import json_option, show, show_either, show_json, tell

repo_option = click.option(
    "--repo", type=Path, default=".", metavar="DIR", help="The repository; by default this one."
)


@click.command()
@repo_option
@json_option
def init(repo: Path, as_json: bool) -> None:
    """Write a commented settings file, with the commands found for this repository."""
    from graphlemon.runs.interruption import wait_for
    from graphlemon.settings_template import write_settings

    file = wait_for(lambda: write_settings(repo))
    text = f"Wrote {file}. Look it over, then: graphlemon doctor"
    show_either(as_json, {"file": str(file)}, text)


@click.command()
@repo_option
@click.option(
    "--live",
    is_flag=True,
    help="Also try each model in [models], and a tiny task: up to $2 in all.",
)
@click.option(
    "--learn", is_flag=True, help="If the commands found fall short, ask an agent, for up to $3."
)
@json_option
def doctor(repo: Path, live: bool, learn: bool, as_json: bool) -> None:
    """Check the settings, the login, the sandbox, git, and the tests and checks."""
    from graphlemon.cli.progress import showing_progress
    from graphlemon.doctor import Finding
    from graphlemon.doctor.machine import examine_machine
    from graphlemon.runs.driver import Watcher
    from graphlemon.runs.interruption import wait_for

    findings: list[Finding] = []

    async def examine() -> None:
        watcher = Watcher(progress.show)
        async for finding in examine_machine(repo, live=live, learn=learn, watcher=watcher):
            findings.append(finding)
            detail = textwrap.indent(finding.detail, " " * 20).lstrip()
            (tell if as_json else show)(f"{finding.status:<9}{finding.name:<11}{detail}")

    with showing_progress(plain=True) as progress:
        wait_for(examine)
    ready = all(finding.status != "failed" for finding in findings)
    if as_json:
        show_json({"ready": ready, "checks": [vars(finding) for finding in findings]})
    elif ready:
        show('\nReady. Give it a task: graphlemon do "Say what you want changed"')
    sys.exit(0 if ready else 1)
