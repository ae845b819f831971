"""`report`: the morning report as text."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

from graphlemon.cli.output import json_option, show, show_json
from graphlemon.text import brief

if TYPE_CHECKING:
    from graphlemon.status.morning_report import MorningReport
    from graphlemon.status.next_steps import ReportItem

_HEADINGS = {
    "needs_you": "Waiting for you",
    "landed": "Landed",
    "failed": "Failed",
    "parked": "Parked",
    "in_progress": "In progress",
    "queued": "Queued",
}
_MOST_ITEMS = 50


@click.command()
@click.option(
    "--since",
    default="24h",
    metavar="WHEN",
    help="As in 12h, 2d, 2026-03-01 or '2026-03-01 18:00' (default 24h).",
)
@json_option
def report(since: str, as_json: bool) -> None:
    """Say what landed, what failed, what waits for you, and the cost."""
    from graphlemon.journal import Journal
    from graphlemon.settings import home_folder
    from graphlemon.status.morning_report import morning_report

    with Journal(home_folder()) as journal:
        found = morning_report(journal, since)
    if as_json:
        show_json(found.as_json())
    else:
        show("\n".join(_lines(found)))


def _lines(report: "MorningReport") -> Iterator[str]:
    service = "The service is up" if report.service_is_up else "No service is up"
    paused = ", and the queue is paused" if report.paused else ""
    yield f"Since {_local(report.since)}. {service}{paused}."
    if not any(report.sections.values()):
        yield "\nNo run has ended, and none is open."
    for name, items in report.sections.items():
        if items:
            yield f"\n{_HEADINGS[name]} ({len(items):,})"
        for item in items[:_MOST_ITEMS]:
            yield from _entry(item)
        if len(items) > _MOST_ITEMS:
            yield f"  And {len(items) - _MOST_ITEMS:,} more, which --json lists."
    billed, scripted = report.billed, report.scripted
    yield (
        f"\nCost: ${billed.since_usd:,.2f} in this period; "
        f"${billed.today_usd:,.2f} of today's ${report.daily_budget:,g}."
    )
    if scripted.since_usd or scripted.today_usd:
        yield (
            f"Scripted, and not billed: ${scripted.since_usd:,.2f} in this period; "
            f"${scripted.today_usd:,.2f} today."
        )


def _entry(item: "ReportItem") -> Iterator[str]:
    cost = "scripted" if item.scripted else f"${item.cost_usd:.2f}" if item.cost_usd else ""
    yield "  " + "  ".join(filter(None, (item.id, item.title, cost and f"({cost})")))
    # The bar sets an agent's words apart, so that none can pass for the command below.
    yield from (f"    | {line}".rstrip() for line in brief(item.detail, 8).splitlines())
    if item.branch:
        yield f"    {item.pull_request or f'Branch {item.branch} in {item.repo}'}"
    if item.until:
        yield f"    Until {_local(item.until)}"
    yield f"    $ {item.command}"


def _local(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%a %Y-%m-%d %H:%M")


COMMANDS = (report,)
