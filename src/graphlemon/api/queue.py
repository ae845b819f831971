"""The service's queue: adding to it, pausing it, and why its runs have not started."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from graphlemon.api.manifests import Graph
from graphlemon.errors import BadInput
from graphlemon.journal import Cause, Entry, Hold, Journal, Status, Ticket
from graphlemon.journal.ledger import SMALLEST_SHARE, midnight
from graphlemon.settings import HomeSettings, home_folder
from graphlemon.status.views import RunView

MOST_PRIORITY = 1000
_PAUSED = "paused"


async def submit(
    task: str = "",
    *,
    graph: Graph | None = None,
    repo: str | PathLike[str] | None = None,
    priority: int = 0,
    after: Sequence[str] = (),
    origin: str | None = None,
    **options: Any,
) -> RunView:
    """Queues a task, or a graph to run in `repo`, with `run_task`'s or `run_graph`'s options.

    A second run of the same `origin` is refused with `AlreadyTaken`.
    """
    if abs(priority) > MOST_PRIORITY:
        raise BadInput(f"--priority must be between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    ticket = Ticket(priority, (after,) if isinstance(after, str) else tuple(after), origin)
    if graph is None:
        from graphlemon.api.tasks import run_task

        return await run_task(task, repo=repo, ticket=ticket, **options)
    if task:
        raise BadInput("Submit either a task or a graph, not both.")
    from graphlemon.api.graphs import run_graph

    return await run_graph(graph, cwd=repo, ticket=ticket, **options)


def pause(paused: bool = True) -> None:
    """While paused, the service runs nothing. What it had in progress goes on afterwards."""
    with Journal(home_folder()) as journal:
        journal.memos.set(_PAUSED, time.time() if paused else None)


def is_paused(journal: Journal) -> bool:
    return journal.memos.get(_PAUSED) is not None


@dataclass(frozen=True)
class Obstacle:
    reason: str
    hold: Hold | None = None
    """The hold, if that is what it is. Once its time is up, one run may try."""
    needs_a_person: bool = False
    after: str | None = None
    """The run that must be done first, if that is what it is."""
    until: float | None = None
    """When the usage limit ends, if that is what it is."""


class Obstacles:
    """What stands in the way of the queue's runs at one moment."""

    def __init__(self, journal: Journal, settings: HomeSettings) -> None:
        self._journal, self._ceiling = journal, settings.daily_budget
        # A usage limit holds back only the runs that have met it. Others may use another model.
        self._limits = journal.holds.awaited()
        # Of several logins' holds the latest counts: the others' logins may be out of use.
        holds = sorted(journal.holds.all(), key=lambda one: one.until)
        self._holds = {one.scripted: one for one in holds if one.cause != Cause.LIMIT}
        self._spent: dict[bool, float] = {}

    def of(self, entry: Entry) -> Obstacle | None:
        if entry.status == Status.WAITING and entry.answered:
            return None
        if entry.status == Status.WAITING and not entry.parked:
            return Obstacle("It waits for you.", needs_a_person=True)
        for earlier in filter(self._journal.has, entry.after):
            if (status := self._journal.run(earlier).status) != Status.DONE:
                stuck = status in (Status.FAILED, Status.CANCELLED)
                reason = f"It comes after {earlier} ({status})."
                return Obstacle(reason, needs_a_person=stuck, after=earlier)
        if not (entry.has_agents or entry.parked):
            return None
        if entry.parked == Cause.LIMIT and (limit := self._limits.get(entry.run_id)):
            return Obstacle(f"{limit.name} holds its agents.", until=limit.until)
        if self._ceiling - self._spent_today(entry.scripted) < SMALLEST_SHARE:
            return Obstacle(f"Today's budget of ${self._ceiling:g} is spent.")
        if hold := self._holds.get(entry.scripted):
            return Obstacle(hold.reason, hold, needs_a_person=hold.cause != Cause.OUTAGE)
        return None

    def _spent_today(self, scripted: bool) -> float:
        if scripted not in self._spent:
            self._spent[scripted] = self._journal.ledger.spent_since(midnight(), scripted=scripted)
        return self._spent[scripted]
