"""The morning report: what has happened in a home, and what is still open."""

import asyncio
import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import get_args

from graphlemon.errors import BadInput, Fault
from graphlemon.factory.concerns import Concern, Readiness
from graphlemon.journal import UNFINISHED, Journal, Status
from graphlemon.journal.browsing import Delivery
from graphlemon.redaction import Secrets, secrets_of_home
from graphlemon.status.branches import Branch, branches_among
from graphlemon.status.delivered_work import Deliveries
from graphlemon.status.next_steps import HomeStatus, ReportItem, Section
from graphlemon.status.views import is_no_news, iso
from graphlemon.text import seconds_in
from graphlemon.workspace.remote import without_logins

_Branches = dict[str, tuple[Branch, int | None]]
"""By a run's id, its branch and that branch's place in the order."""


@dataclass(frozen=True)
class Spending:
    today_usd: float
    since_usd: float


@dataclass(frozen=True)
class MorningReport:
    """What is still open does not depend on `since`. Its JSON is a public contract."""

    since: str
    service_is_up: bool
    paused: bool
    daily_budget: float
    billed: Spending
    scripted: Spending
    """The scripted model's dollars are made up."""
    sections: dict[Section, list[ReportItem]]
    unreadable: dict[str, str]
    """The repositories whose branches could not be looked at, each with the reason."""
    entries: list[ReportItem]
    """The runs that are done, as a person reads them: a task and its revisions are one."""

    @property
    def readiness(self) -> dict[Readiness, int]:
        """How many of the tasks that are done have each readiness."""
        counts = Counter(item.readiness for item in self.sections["landed"])
        return {name: counts[name] for name in get_args(Readiness)}

    def as_json(self) -> dict[str, object]:
        sections = (data := asdict(self)).pop("sections")
        del data["entries"]
        return {"readiness": self.readiness, **data, **sections}


def morning_report(journal: Journal, since: str = "24h") -> MorningReport:
    """It needs a thread with no event loop."""
    moment = moment_of(since)
    home, costs = HomeStatus(journal), journal.browsing.costs_since(moment)
    # Ended runs are read last, so that a run that ends meanwhile is not missed.
    found = [*journal.runs_with(Status.QUEUED, *UNFINISHED), *journal.runs_ended_since(moment)]
    runs = {run.id: run for run in found if not is_no_news(journal, run)}
    branches, unreadable = asyncio.run(_branches(journal, moment))
    older = {x.latest.id: x.latest for x, _ in branches.values() if x.latest.id not in runs}
    runs, costs = runs | older, costs | journal.browsing.costs(list(older))
    sections: dict[Section, list[ReportItem]] = {name: [] for name in get_args(Section)}
    for item in [*home.troubles(), *home.limits()]:
        sections[item.section].append(item)
    turn = home.queue_positions
    for run in sorted(runs.values(), key=lambda run: (-(run.ended_at or 0), turn.get(run.id, 0))):
        for item in home.of(run):
            paid = replace(item, cost_usd=round(costs.get(run.id, 0.0), 6))
            told = _with_branch(paid, *branches[run.id]) if run.id in branches else paid
            sections[item.section].append(told)

    def spending(*, scripted: bool) -> Spending:
        lately = journal.ledger.spent_since(moment, scripted=scripted)
        return Spending(round(home.spent_today(scripted=scripted), 6), round(lately, 6))

    return MorningReport(
        since=iso(moment),
        service_is_up=home.service_is_up,
        paused=home.paused,
        daily_budget=home.settings.daily_budget,
        billed=spending(scripted=False),
        scripted=spending(scripted=True),
        sections=sections,
        unreadable=unreadable,
        entries=_entries(sections["landed"], branches, secrets_of_home(journal.home)),
    )


async def _branches(journal: Journal, since: float) -> tuple[_Branches, dict[str, str]]:
    """Also gives the repositories that cannot be read."""
    by_repository: dict[str, list[Delivery]] = {}
    for row in journal.browsing.deliveries():
        by_repository.setdefault(row.repo, []).append(row)
    found, unreadable = _Branches(), dict[str, str]()
    for repo, rows in by_repository.items():
        try:
            branches = await branches_among(Deliveries(journal, rows), since)
        except Fault as fault:
            was_removed = not (journal.run(rows[-1].id).in_fleet or Path(repo, ".git").exists())
            if not was_removed or any((row.ended_at or 0) >= since for row in rows):
                why = "It was moved or deleted." if was_removed else without_logins(str(fault))
                unreadable[repo] = secrets_of_home(journal.home).hide(why)
            continue
        for number, branch in enumerate(branches, 1):
            found |= {run.id: (branch, number if branch.waits else None) for run in branch.runs}
    return found, unreadable


def _with_branch(item: ReportItem, branch: Branch, order: int | None) -> ReportItem:
    if (aside := branch.set_aside) and item.id == branch.latest.id:
        concerns = Concern(reason=f"A merge set it aside. {aside.reason}").model_dump()
        item = replace(item, concerns=(concerns, *item.concerns), command=aside.command)
        item = replace(item, readiness=branch.readiness)
    return replace(
        item,
        first_run=branch.id,
        merged=branch.merged,
        into=branch.into,
        order=order,
        contains=branch.contains,
        unread=branch.unread,
        conflicts=tuple(map(asdict, branch.conflicts)),
    )


def _entries(done: list[ReportItem], branches: _Branches, secrets: Secrets) -> list[ReportItem]:
    costs, entries = {item.id: item.cost_usd for item in done}, []
    for item in done:
        if item.id not in branches:
            entries.append(item)
        elif item.id == (branch := branches[item.id][0]).latest.id:
            cost = sum(costs.get(run.id, 0.0) for run in branch.runs)
            title = secrets.hide(branch.runs[0].title)
            entries.append(replace(item, title=title, readiness=branch.readiness, cost_usd=cost))
    return entries


def moment_of(since: str) -> float:
    """A date or time with no zone is this machine's."""
    now = time.time()
    if (ago := seconds_in(since)) is not None:
        return max(0.0, now - ago)
    try:
        moment = datetime.fromisoformat(since.strip()).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            f"--since cannot be {since!r:.80}. Give a span, as in 90m, 1w or '1d 12h', or a "
            "date, as in 2026-03-01 or '2026-03-01 18:00'."
        ) from None
    if moment > now:
        raise BadInput(f"--since {since} is in the future. Give an earlier time.")
    return max(0.0, moment)
