"""What a person has decided about a run: an answer, a stop or a cancellation.

Each is an event, because anyone may append one while the run's owner writes nodes.
"""

import time

import sqlalchemy as sa

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal.database import Queries
from graphlemon.journal.queue import Queue
from graphlemon.journal.records import ENDED, Event, NodeRecord, RunRecord, Status
from graphlemon.journal.tables import events, queue, runs

ANSWERED = "node_answered"
CANCEL_ASKED = "cancel_asked"
STOP_ASKED = "stop_asked"
_LET_GO = f"run_{Status.INTERRUPTED}"
_TURNS = ("run_start", "run_resumed", f"run_{Status.QUEUED}", _LET_GO, STOP_ASKED)


class Decisions(Queries):
    def answers(self, run_id: str) -> list[Event]:
        return self._events(run_id, ANSWERED)

    def answer(self, question: NodeRecord, value: Json, *, wake: bool = True) -> Event | None:
        """Records it, or else gives the earlier answer, which stands.

        With `wake` the run joins the queue, unless a person has stopped it.
        """
        run_id, path = question.run_id, question.path
        with self._database.transaction(write=True):
            for earlier in reversed(self.answers(run_id)):
                if (earlier.path, earlier.data["attempt"]) == (path, question.attempt):
                    return earlier
            if (status := self._run(run_id).status) in ENDED:
                raise BadInput(
                    f"Run {run_id} has ended ({status}), so it takes no answer. "
                    f"To have it ask again: graphlemon resume {run_id}"
                )
            self._add(run_id, ANSWERED, {"attempt": question.attempt, "value": value}, path)
            waiting = Queue(self._database)
            if wake and (waiting.has(run_id) or not self.is_stopped(run_id)):
                waiting.add(run_id, answered=True)
        return None

    def cancel(self, run: RunRecord) -> None:
        """Tells the run's present owner. If that one dies first, the next one ends the run."""
        self._add(run.id, CANCEL_ASKED, {"epoch": run.epoch})

    def finish_cancelling(self, run_id: str) -> None:
        """Does what the run's last owner was asked to do, if it did not get that far."""
        with self._database.transaction(write=True) as connection:
            run = self._run(run_id)
            if run.status not in ENDED and self._was_asked(run_id, CANCEL_ASKED, run.epoch):
                ended = runs.update().filter_by(id=run_id).values(waits=[], parked=None)
                connection.execute(ended.values(status=Status.CANCELLED, ended_at=time.time()))
                self._add(run_id, f"run_{Status.CANCELLED}", {})

    def stop(self, run: RunRecord) -> None:
        """Keeps every service from the run, until a person hands it over again."""
        with self._database.transaction(write=True) as connection:
            connection.execute(queue.delete().filter_by(run_id=run.id))
            self._add(run.id, STOP_ASKED, {"epoch": run.epoch})

    def is_stopped(self, run_id: str) -> bool:
        """Whether a run outside the queue was let go of, and not lost in a crash."""
        # The row cannot tell, since whoever claims a killed run marks it as interrupted too.
        query = sa.select(events.c.type).filter_by(run_id=run_id).where(events.c.type.in_(_TURNS))
        with self._database.transaction() as connection:
            last = connection.scalar(query.order_by(events.c.seq.desc()).limit(1))
            run = self._run(run_id)
            let_go = last == _LET_GO and not run.waits  # A full disk is among the `waits`.
            return let_go or last == STOP_ASKED or self._was_asked(run_id, STOP_ASKED, run.epoch)

    def _run(self, run_id: str) -> sa.Row[str, int, Json]:
        query = sa.select(runs.c.status, runs.c.epoch, runs.c.waits).filter_by(id=run_id)
        return self._database.rows(query)[0]

    def _was_asked(self, run_id: str, type: str, epoch: int) -> bool:
        return any(one.data["epoch"] == epoch for one in self._events(run_id, type))

    def _events(self, run_id: str, type: str) -> list[Event]:
        query = sa.select(events).filter_by(run_id=run_id, type=type).order_by(events.c.seq)
        return [Event(**row._mapping) for row in self._database.rows(query)]

    def _add(self, run_id: str, type: str, data: Json, path: str | None = None) -> None:
        event = {"run_id": run_id, "type": type, "path": path, "data": data, "at": time.time()}
        with self._database.transaction(write=True) as connection:
            connection.execute(events.insert(), event)
