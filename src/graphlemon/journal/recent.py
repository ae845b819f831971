"""What reports and notices ask of the journal. Each answer is found by an index."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from graphlemon.journal.database import Database
from graphlemon.journal.decisions import ANSWERED
from graphlemon.journal.records import UNFINISHED, Event, Status
from graphlemon.journal.tables import events, nodes, runs


class Question(NamedTuple):
    path: str
    attempt: int
    status: str
    words: str
    wants_approval: bool
    answered: bool


class Recent:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_seq(self) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(sa.func.max(events.c.seq)) or 0

    def events(self, types: Iterable[str], after: int, until: int) -> list[Event]:
        """Those of all runs."""
        query = sa.select(events).where(events.c.seq.between(after + 1, until))
        query = query.where(events.c.type.in_(types)).order_by(events.c.seq)
        with self._database.transaction() as connection:
            return [Event(**row) for row in connection.execute(query).mappings()]

    def last_wait(self, run_id: str, path: str) -> Event | None:
        """The event with which a node last began to wait."""
        query = sa.select(events).filter_by(run_id=run_id, path=path, type="node_waiting")
        with self._database.transaction() as connection:
            row = connection.execute(query.order_by(events.c.seq.desc()).limit(1)).first()
        return Event(**row._mapping) if row else None

    def costs(self, since: float) -> dict[str, float]:
        """Those of the runs that have not ended, or have since that moment."""
        current = (runs.c.ended_at >= since) | runs.c.status.in_((Status.QUEUED, *UNFINISHED))
        query = sa.select(nodes.c.run_id, sa.func.sum(nodes.c.cost_usd)).group_by(nodes.c.run_id)
        query = query.where(nodes.c.run_id.in_(sa.select(runs.c.id).where(current)))
        with self._database.transaction() as connection:
            return dict(connection.execute(query).all())

    def cost(self, run_id: str) -> float:
        query = sa.select(sa.func.sum(nodes.c.cost_usd)).filter_by(run_id=run_id)
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0.0

    def questions(self, run_id: str) -> list[Question]:
        """Those that a run has put and not yet got past."""
        asked = sa.select(*nodes.c["path", "attempt", "status", "error", "inputs"]).filter_by(
            run_id=run_id, kind="ask", superseded=False
        )
        asked = asked.where(nodes.c.status.in_(UNFINISHED), nodes.c.error.is_not(None))
        answers = sa.select(events.c.path, events.c.data).filter_by(run_id=run_id, type=ANSWERED)
        with self._database.transaction() as connection:
            if not (found := connection.execute(asked).all()):
                return []
            answered = {(path, data["attempt"]) for path, data in connection.execute(answers)}
        return [
            Question(path, n, status, words, inputs["schema"] is None, (path, n) in answered)
            for path, n, status, words, inputs in found
            if inputs
        ]
