"""What a person has decided about a run: an answer, a stop or a cancellation.

Each is an event, because anyone may append one while the run's owner writes nodes.
"""

import time

import sqlalchemy as sa

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal.database import Database
from graphlemon.journal.queue import enter
from graphlemon.journal.records import ENDED, Event, NodeRecord, RunRecord, Status
from graphlemon.journal.tables import events, queue, runs

ANSWERED = "node_answered"
CANCEL_ASKED = "cancel_asked"
STOP_ASKED = "stop_asked"
_LET_GO = f"run_{Status.INTERRUPTED}"
_TURNS = ("run_start", "run_resumed", f"run_{Status.QUEUED}", _LET_GO, STOP_ASKED)


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def answers(self, run_id: str) -> list[Event]:
        with self._database.transaction() as connection:
            return _events(connection, run_id, ANSWERED)

    def answer(self, question: NodeRecord, value: Json, *, wake: bool = True) -> Event | None:
        """Records it, or else gives the earlier answer, which stands.

        With `wake` the run joins the queue, unless a person has stopped it.
        """
        run_id, path = question.run_id, question.path
        with self._database.transaction(write=True) as connection:
            for earlier in reversed(_events(connection, run_id, ANSWERED)):
                if (earlier.path, earlier.data["attempt"]) == (path, question.attempt):
                    return earlier
            if (status := _run(connection, run_id).status) in ENDED:
                raise BadInput(
                    f"Run {run_id} has ended ({status}), so it takes no answer. "
                    f"To have it ask again: graphlemon resume {run_id}"
                )
            _add(connection, run_id, ANSWERED, {"attempt": question.attempt, "value": value}, path)
            is_queued = connection.scalar(sa.select(queue.c.run_id).filter_by(run_id=run_id))
            if wake and (is_queued or not _is_stopped(connection, run_id)):
                enter(connection, run_id, answered=True)
        return None

    def cancel(self, run: RunRecord) -> None:
        """Tells the run's present owner. If that one dies first, the next one ends the run."""
        with self._database.transaction(write=True) as connection:
            _add(connection, run.id, CANCEL_ASKED, {"epoch": run.epoch})

    def stop(self, run: RunRecord) -> None:
        """Keeps every service from the run, until a person hands it over again."""
        with self._database.transaction(write=True) as connection:
            connection.execute(queue.delete().filter_by(run_id=run.id))
            _add(connection, run.id, STOP_ASKED, {"epoch": run.epoch})

    def is_stopped(self, run_id: str) -> bool:
        """Whether a run outside the queue was let go of, and not lost in a crash."""
        with self._database.transaction() as connection:
            return _is_stopped(connection, run_id)


def finish_cancelling(connection: sa.Connection, run_id: str) -> None:
    """Does what the run's last owner was asked to do, if it did not get that far."""
    run = _run(connection, run_id)
    if run.status not in ENDED and _was_asked(connection, run_id, CANCEL_ASKED, run.epoch):
        ended = runs.update().filter_by(id=run_id).values(waits=[], parked=None)
        connection.execute(ended.values(status=Status.CANCELLED, ended_at=time.time()))
        _add(connection, run_id, f"run_{Status.CANCELLED}", {})


def _is_stopped(connection: sa.Connection, run_id: str) -> bool:
    # The row cannot tell, since whoever claims a killed run marks it as interrupted too.
    query = sa.select(events.c.type).filter_by(run_id=run_id).where(events.c.type.in_(_TURNS))
    last = connection.scalar(query.order_by(events.c.seq.desc()).limit(1))
    run = _run(connection, run_id)
    let_go = last == _LET_GO and not run.waits  # A full disk is among the `waits`.
    return let_go or last == STOP_ASKED or _was_asked(connection, run_id, STOP_ASKED, run.epoch)


def _run(connection: sa.Connection, run_id: str) -> sa.Row[str, int, Json]:
    query = sa.select(runs.c.status, runs.c.epoch, runs.c.waits).filter_by(id=run_id)
    return connection.execute(query).one()


def _was_asked(connection: sa.Connection, run_id: str, type: str, epoch: int) -> bool:
    return any(one.data["epoch"] == epoch for one in _events(connection, run_id, type))


def _events(connection: sa.Connection, run_id: str, type: str) -> list[Event]:
    query = sa.select(events).filter_by(run_id=run_id, type=type).order_by(events.c.seq)
    return [Event(**row) for row in connection.execute(query).mappings()]


def _add(
    connection: sa.Connection, run_id: str, type: str, data: Json, path: str | None = None
) -> None:
    event = {"run_id": run_id, "type": type, "path": path, "data": data, "at": time.time()}
    connection.execute(events.insert(), event)
