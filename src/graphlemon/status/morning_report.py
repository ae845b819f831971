"""The morning report: what has happened in a home, and what is still open."""

import asyncio
import time
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import get_args

from graphlemon.errors import BadInput, Fault
from graphlemon.factory.concerns import Concern, Readiness
from graphlemon.factory.tended import tending_runs
from graphlemon.journal import UNFINISHED, Journal, Status
from graphlemon.journal.browsing import Delivery
from graphlemon.redaction import Secrets, secrets_of_home
from graphlemon.status.branches import Branch, branches_among
from graphlemon.status.delivered_work import Deliveries
from graphlemon.status.deliveries import judge_of
from graphlemon.status.judging.records import Judgement
from graphlemon.status.next_steps import HomeStatus, ReportItem, Section
from graphlemon.status.outcomes import outcomes_among
from graphlemon.status.track_record import Spent, TrackRecord, spent_by_repository, track_records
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
    outcomes: list[TrackRecord]
    """They do not depend on `since`."""
    outcome_notes: dict[str, str]
    """The repositories whose forges could not be asked, each with the reason."""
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
    tending = tending_runs(journal.memos)
    runs = {run.id: run for run in found if not is_no_news(journal, run, tending)}
    repositories = asyncio.run(_Repositories.read(journal, moment))
    branches = repositories.branches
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
            if judged := repositories.judged.get(run.id):
                is_reverted = bool(judged.landing and judged.landing.revert)
                told = replace(told, outcome=judged.outcome, reverted=is_reverted)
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
        unreadable=repositories.unreadable,
        outcomes=repositories.records,
        outcome_notes=repositories.notes,
        entries=_entries(sections["landed"], branches, secrets_of_home(journal.home)),
    )


@dataclass
class _Repositories:
    """What git and the forges say of all that has been delivered."""

    branches: _Branches = field(default_factory=dict)
    judged: dict[str, Judgement] = field(default_factory=dict)
    """By the id of each run."""
    records: list[TrackRecord] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def read(cls, journal: Journal, since: float) -> "_Repositories":
        by_repository: dict[str, list[Delivery]] = {}
        for row in journal.browsing.deliveries():
            by_repository.setdefault(row.repo, []).append(row)
        found, hide = cls(), secrets_of_home(journal.home).hide
        spent = spent_by_repository(journal) if by_repository else {}
        for repo, rows in by_repository.items():
            try:
                note = await found._add(Deliveries(journal, rows), since, spent)
                found.notes |= {repo: hide(note)} if note else {}
            except Fault as fault:
                was_removed = not (journal.run(rows[-1].id).in_fleet or Path(repo, ".git").exists())
                if not was_removed or any((row.ended_at or 0) >= since for row in rows):
                    why = "It was moved or deleted." if was_removed else without_logins(str(fault))
                    found.unreadable[repo] = hide(why)
        return found

    async def _add(self, deliveries: Deliveries, since: float, spent: Spent) -> str | None:
        """Gives a note if the forge was needed, and did not answer."""
        works, note = list(deliveries.works_on(deliveries.by_branch)), None
        async with judge_of(deliveries) as judge:
            judged = await judge.judge(works)
            if asked := [x for x in works if x.pull_request and judged[x.id].awaits_the_forge]:
                # The forges' HTTP client is slow to import.
                from graphlemon.status.forge_news import ask

                # There may not be time for all, and those that git cannot tell matter most.
                asked.sort(key=lambda x: (bool(judged[x.id].landing), -x.latest.created_at))
                note = await ask(judge, asked)
                judged |= await judge.judge(asked)
            branches = await branches_among(judge, since, judged)
        for number, branch in enumerate(branches, 1):
            place = branch, number if branch.waits else None
            self.branches |= {run.id: place for run in branch.runs}
        tasks = outcomes_among(deliveries, works, judged)
        self.judged |= {run.id: tasks[work.id] for work in works for run in work.runs}
        self.records += track_records(deliveries, works, tasks, spent)
        return note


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
