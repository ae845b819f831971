"""The morning report as text."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from graphlemon.cli.outcome_lines import track_record_lines
from graphlemon.factory.concerns import words
from graphlemon.status.morning_report import MorningReport
from graphlemon.status.next_steps import ReportItem
from graphlemon.status.views import first_concerns
from graphlemon.text import brief, listed

_MOST_ITEMS = 50
_MOST_NAMED = 5


def morning_lines(report: MorningReport) -> Iterator[str]:
    done = report.entries
    counts = Counter(item.readiness for item in done)
    ready, unsure, idle = counts["ready"], counts["needs_review"], counts["nothing_to_do"]
    if ready or unsure or idle:
        need = "needs" if unsure == 1 else "need"
        yield f"{ready:,} ready, {unsure:,} {need} review, {idle:,} had nothing to do."
    service = "The service is up" if report.service_is_up else "No service is up"
    paused = ", and the queue is paused" if report.paused else ""
    yield f"Since {_local(report.since)}. {service}{paused}."
    if not any(report.sections.values()):
        yield "\nNo run has ended, and none is open."
    yield from _section("Waiting for you", report.sections["needs_you"])
    waiting = sorted((item for item in done if item.order), key=lambda item: item.order or 0)
    for repo in sorted({item.repo or "" for item in waiting}):
        yield from _to_merge(repo, [item for item in waiting if item.repo == repo])
    rest = [item for item in done if not (item.order or item.merged)]
    yield from _section("Merged", [item for item in done if item.merged])
    yield from _section("Done", [item for item in rest if item.readiness != "nothing_to_do"])
    yield from _section("Already so", [item for item in rest if item.readiness == "nothing_to_do"])
    for name in ("failed", "parked", "in_progress", "queued"):
        yield from _section(name.replace("_", " ").capitalize(), report.sections[name])
    for repo, why in report.unreadable.items():
        yield f"\nCannot tell what is merged in {repo}:"
        yield from _quoted(why)
    for record in report.outcomes:
        yield from track_record_lines(record)
    yield from (f"\nIn {repo}: {note}" for repo, note in report.outcome_notes.items())
    billed, scripted = report.billed, report.scripted
    today = f"${billed.today_usd:,.2f} of today's ${report.daily_budget:,g}"
    yield f"\nCost: ${billed.since_usd:,.2f} in this period; {today}."
    if scripted.since_usd or scripted.today_usd:
        today = f"${scripted.today_usd:,.2f} today"
        yield f"Scripted, and not billed: ${scripted.since_usd:,.2f} in this period; {today}."


def _section(heading: str, items: Sequence[ReportItem]) -> Iterator[str]:
    if items:
        yield f"\n{heading} ({len(items):,})"
    # What needs review comes first, so that a long list is never cut before it.
    for item in sorted(items, key=lambda item: item.readiness != "needs_review")[:_MOST_ITEMS]:
        yield f"  {_heading(item)}"
        yield from _account(item)
        if item.merged:
            how = [*["edited"] * (item.outcome == "edited"), *["reverted"] * item.reverted]
            since = f" ({', then '.join(how)})" if how else ""
            yield f"    {item.pull_request or f'On {item.into} in {item.repo}'}{since}"
        elif item.merged is False and item.branch == item.into:
            yield f"    It was merged, and {item.into} no longer has it."
        elif item.merged is False:
            yield f"    Its branch, {item.branch}, was deleted."
        elif item.branch:
            yield f"    {item.pull_request or f'Branch {item.branch} in {item.repo}'}"
        if item.until:
            yield f"    Until {_local(item.until)}"
        yield f"    $ {item.command}"
    if len(items) > _MOST_ITEMS:
        yield f"  And {len(items) - _MOST_ITEMS:,} more, which --json lists."


def _to_merge(repo: str, items: Sequence[ReportItem]) -> Iterator[str]:
    yield f"\nWaiting to be merged in {repo} ({len(items):,})"
    orders, ready = {item.first_run: item.order for item in items}, 0

    # A fleet's `repo` is its exchange, which is no checkout.
    is_elsewhere = Path(repo, ".git").exists() and not Path.cwd().is_relative_to(repo)
    where = ["--repo", repo] if is_elsewhere else []

    def named(id: str) -> str:
        return f"{id} ({orders[id]})" if id in orders else id

    for item in items:
        yield f"  {item.order}. {_heading(item)}"
        yield from _account(item)
        yield f"    Branch {item.branch}{f', for {item.into}' if item.into else ''}"
        if item.contains:
            yield f"    Contains {listed([*map(named, item.contains)], _MOST_NAMED)}"
        if item.unread:
            unread = listed([*map(named, item.unread)], _MOST_NAMED)
            yield f"    Not to be merged unread: it has work of {unread}, which is not ready"
        for conflict in item.conflicts[:_MOST_NAMED]:
            other = named(conflict["id"]) if conflict["id"] else conflict["branch"]
            # A line break in a file's name must not start a line of the report.
            paths = listed(conflict["paths"], _MOST_NAMED).replace("\n", "\\n")
            yield f"    Conflicts with {other} in {paths}"
        if more := len(item.conflicts[_MOST_NAMED:]):
            yield f"    Conflicts with {more:,} more, which --json lists"
        if item.pull_request:
            yield f"    {item.pull_request}"
        elif item.readiness == "ready" and not item.unread:
            ready += 1
        else:
            yield f"    $ {item.command}"
            yield f"    $ {shlex.join(['graphlemon', 'merge', item.first_run or ''])}"
    if ready:
        yield f"  To merge the {'one that is' if ready == 1 else f'{ready:,} that are'} ready:"
        yield f"  $ {shlex.join(['graphlemon', 'merge', '--ready', *where])}"


def _heading(item: ReportItem) -> str:
    cost = "scripted" if item.scripted else f"${item.cost_usd:.2f}" if item.cost_usd else ""
    facts = words(item.readiness), item.first_run or item.id, item.title, cost and f"({cost})"
    return "  ".join(filter(None, facts))


def _account(item: ReportItem) -> Iterator[str]:
    yield from (f"    ! {line}" for line in first_concerns(item.concerns, 1))
    yield from _quoted(item.detail)
    if item.first_run not in (None, item.id):
        yield f"    Last revised by {item.id}"


def _quoted(text: str) -> Iterator[str]:
    # The bar sets an agent's words apart, so that none can pass for the command below.
    return (f"    | {line}".rstrip() for line in brief(text, 8).splitlines())


def _local(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%a %Y-%m-%d %H:%M")
