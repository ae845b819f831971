"""Why the queue's runs have not started."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from graphlemon.journal import Cause, Entry, Hold, Journal, Status
from graphlemon.journal.ledger import SMALLEST_SHARE, midnight
from graphlemon.journal.sqlite import is_held
from graphlemon.settings import HomeSettings

PAUSED = "paused"
"""The key of the memo that says since when the service is paused."""
SERVICE_LOCK = "service.lock"
"""The service locks this file of the home, and the kernel frees it when the service dies."""


def is_up(home: Path) -> bool:
    return is_held(home / SERVICE_LOCK)


def is_paused(journal: Journal) -> bool:
    return journal.memos.get(PAUSED) is not None


def is_spent(journal: Journal, backlog: str) -> bool:
    members = journal.backlogs.members(backlog)
    return members is not None and members.budget - journal.backlogs.spent(members) < SMALLEST_SHARE


@dataclass(frozen=True)
class Obstacle:
    reason: str
    hold: Hold | None = None
    """The hold that is in the way. Once its time is up, one run may try."""
    needs_a_person: bool = False
    after: str | None = None
    """The run that must be done first."""
    until: float | None = None
    """The end of the usage limit that is in the way."""


class Obstacles:
    """What stands in the way of the queue's runs at one moment."""

    def __init__(self, journal: Journal, settings: HomeSettings) -> None:
        self._journal, self._ceiling = journal, settings.daily_budget
        # A usage limit holds back only the runs that have met it. Others may use another model.
        self._limits = journal.holds.awaited()
        # Of several logins' holds the latest counts: the others' logins may be out of use.
        holds = sorted(journal.holds.all(), key=lambda one: one.until)
        self._holds = {one.scripted: one for one in holds if one.cause != Cause.LIMIT}
        self.spent_today = cache(partial(journal.ledger.spent_since, midnight()))
        self._is_spent = cache(partial(is_spent, journal))

    def of(self, entry: Entry) -> Obstacle | None:
        if entry.answered and (entry.status == Status.WAITING or entry.parked == Cause.TASKS):
            return None
        if entry.parked == Cause.TASKS:
            return Obstacle("Its tasks are under way.")
        if entry.status == Status.WAITING and not entry.parked:
            return Obstacle("It waits for you.", needs_a_person=True)
        for earlier in filter(self._journal.has, entry.after):
            if (status := self._journal.run(earlier).status) != Status.DONE:
                stuck = status in (Status.FAILED, Status.CANCELLED)
                reason = f"It comes after {earlier} ({status})."
                return Obstacle(reason, needs_a_person=stuck, after=earlier)
        if not (entry.has_agents or entry.parked):
            return None
        backlog = entry.parked == Cause.BACKLOG and self._journal.backlogs.of(entry.run_id)
        if backlog and self._is_spent(backlog):
            return Obstacle(f"The budget of its backlog, {backlog}, is spent.", after=backlog)
        if entry.parked == Cause.LIMIT and (limit := self._limits.get(entry.run_id)):
            return Obstacle(f"{limit.name} holds its agents.", until=limit.until)
        if self._ceiling - self.spent_today(scripted=entry.scripted) < SMALLEST_SHARE:
            return Obstacle(f"Today's budget of ${self._ceiling:g} is spent.")
        if hold := self._holds.get(entry.scripted):
            return Obstacle(hold.reason, hold, needs_a_person=hold.cause != Cause.OUTAGE)
        return None
