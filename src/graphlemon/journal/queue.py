"""The runs that the service looks after, in the order in which it should start them."""

from dataclasses import dataclass

import sqlalchemy as sa

from graphlemon.journal.database import Queries
from graphlemon.journal.records import UNFINISHED, Status
from graphlemon.journal.tables import events, queue, runs


@dataclass(frozen=True)
class Ticket:
    """How a run joins the queue."""

    priority: int = 0
    """The highest goes first."""
    after: tuple[str, ...] = ()
    """Runs that must be done first."""
    origin: str | None = None
    """Names what asked for the run, such as an issue. No origin ever makes a second run."""
    takes: tuple[str, ...] = ()
    """Further origins that the run answers for, as a backlog does for its issues."""
    backlog: str | None = None
    """The backlog from whose budget it spends."""


@dataclass(frozen=True)
class Entry:
    run_id: str
    priority: int
    after: list[str]
    answered: bool
    """Whether it has had an answer, or a backlog news of a task, since it last started."""
    status: str
    parked: str | None
    scripted: bool
    has_agents: bool
    in_fleet: bool
    epoch: int


class Queue(Queries):
    def entries(self) -> list[Entry]:
        """The entries of runs that have not ended."""
        facts = runs.c["status", "parked", "scripted", "has_agents", "in_fleet", "epoch"]
        query = sa.select(queue, *facts).join(runs)
        query = query.where(runs.c.status.in_((Status.QUEUED, *UNFINISHED)))
        found = self._database.rows(query.order_by(queue.c.priority.desc(), runs.c.created_at))
        return [Entry(**row._mapping) for row in found]

    def add(self, run_id: str, ticket: Ticket | None = None, *, answered: bool = False) -> None:
        """A run that is there already keeps its place, and one that was stopped gets it back."""
        change = {"answered": answered or queue.c.answered}
        with self._database.transaction(write=True) as connection:
            if connection.execute(queue.update().filter_by(run_id=run_id).values(change)).rowcount:
                return
            ticket = ticket or self._as_submitted(run_id)
            position = {"priority": ticket.priority, "after": list(ticket.after)}
            connection.execute(queue.insert(), {"run_id": run_id, "answered": answered, **position})

    def has(self, run_id: str) -> bool:
        return bool(self._database.scalar(sa.select(queue.c.run_id).filter_by(run_id=run_id)))

    def _as_submitted(self, run_id: str) -> Ticket:
        query = sa.select(events.c.data).filter_by(run_id=run_id, type=f"run_{Status.QUEUED}")
        first = self._database.scalar(query.order_by(events.c.seq).limit(1)) or {}
        return Ticket(first.get("priority", 0), tuple(first.get("after", ())))
