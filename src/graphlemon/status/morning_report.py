"""The morning report: what has happened in a home, and what is still open."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import get_args

from graphlemon.errors import BadInput
from graphlemon.factory.concerns import Readiness
from graphlemon.journal import UNFINISHED, Journal, Status
from graphlemon.status.next_steps import HomeStatus, ReportItem, Section
from graphlemon.status.views import iso
from graphlemon.text import seconds_in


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

    @property
    def readiness(self) -> dict[Readiness, int]:
        """How many of the tasks that are done have each readiness."""
        counts = Counter(item.readiness for item in self.sections["landed"])
        return {name: counts[name] for name in get_args(Readiness)}

    def as_json(self) -> dict[str, object]:
        sections = (data := asdict(self)).pop("sections")
        return {"readiness": self.readiness, **data, **sections}


def morning_report(journal: Journal, since: str = "24h") -> MorningReport:
    moment, home = moment_of(since), HomeStatus(journal)
    costs = journal.browsing.costs_since(moment)
    # Ended runs are read last, so that a run that ends meanwhile is not missed.
    found = [*journal.runs_with(Status.QUEUED, *UNFINISHED), *journal.runs_ended_since(moment)]
    runs = {run.id: run for run in found}.values()
    sections: dict[Section, list[ReportItem]] = {name: [] for name in get_args(Section)}
    for item in [*home.troubles(), *home.limits()]:
        sections[item.section].append(item)
    turn = home.queue_positions
    for run in sorted(runs, key=lambda run: (-(run.ended_at or 0), turn.get(run.id, 0))):
        for item in home.of(run):
            sections[item.section].append(replace(item, cost_usd=round(costs.get(run.id, 0.0), 6)))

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
    )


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
