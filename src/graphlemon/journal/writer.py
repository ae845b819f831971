"""The owner's view of one run: its rows in memory, and writes that share transactions."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

import sqlalchemy as sa

from graphlemon import paths
from graphlemon.graph.data import Json
from graphlemon.journal import rows, tables
from graphlemon.journal.backlogs import Backlogs
from graphlemon.journal.database import Database, JournalError
from graphlemon.journal.decisions import ANSWERED, CANCEL_ASKED, Decisions
from graphlemon.journal.memos import Memos
from graphlemon.journal.records import RULING, Event, Failure, NodeRecord, RunRecord
from graphlemon.journal.stored_secrets import StoredSecrets
from graphlemon.redaction import Secrets, secrets_of_spec

_PROSE = ("error", "move", "notices")

# Built once, since every run asks four times a second.
_EVENT = tables.events.c
_LAST_SEQ = sa.select(sa.func.max(_EVENT.seq))
_MESSAGES = (
    sa.select(tables.events)
    .where(_EVENT.run_id == sa.bindparam("run"), _EVENT.seq > sa.bindparam("after"))
    .where((_EVENT.type == ANSWERED) | (_EVENT.type == CANCEL_ASKED))
    .order_by(_EVENT.seq)
)


class RunJournal:
    def __init__(self, database: Database, stored_secrets: StoredSecrets, run: RunRecord) -> None:
        self.run = run
        self.listeners: list[Callable[[Event], None]] = []
        self.memos = Memos(database)
        self.commits = 0
        self.cancel_asked = False
        self._database, self._stored_secrets = database, stored_secrets
        self._secrets = Secrets((), stored_secrets.fingerprints(run.id) or ())
        self._rows: dict[str, dict[int, NodeRecord]] = {}
        for row in sorted(rows.read_nodes(database, run.id), key=attrgetter("attempt")):
            self._rows.setdefault(row.path, {})[row.attempt] = row
        self._inherited = paths.tree(self._rows)
        self._answers: dict[tuple[str | None, int], Event] = {}
        self._messages_read_to = 0
        self._freed_seats: list[str] = []
        self._changed: dict[tuple[str, int], NodeRecord] = {}
        self._run_changes: dict[str, Json] = {}
        self._events: list[Event] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._flush_due = self._has_status = False
        self._broken: JournalError | None = None

    @property
    def secrets(self) -> Secrets:
        """They are hidden in every saved error. Setting them lets every reader hide them too."""
        return self._secrets

    @secrets.setter
    def secrets(self, secrets: Secrets) -> None:
        self._stored_secrets.learn(self.run.id, secrets)
        self._secrets = secrets

    def rows(self) -> Iterator[NodeRecord]:
        for attempts in self._rows.values():
            yield from attempts.values()

    def at(self, path: str) -> Iterable[NodeRecord]:
        return self._rows.get(path, {}).values()

    def inherited(self, path: str) -> Iterable[str]:
        """The paths directly inside this one that earlier owners reached."""
        return self._inherited.get(path, ())

    def ruling(self, path: str) -> NodeRecord | None:
        return self._rows.get(path, {}).get(RULING)

    def last_attempt(self, path: str) -> NodeRecord | None:
        attempts = self._rows.get(path)
        return attempts[number] if attempts and (number := max(attempts)) != RULING else None

    def answer(self, question: NodeRecord) -> Event | None:
        """The answer to this attempt, as of the last `read_messages`."""
        return self._answers.get((question.path, question.attempt))

    def record_answer(self, question: NodeRecord, value: Json) -> Event | None:
        """Records an answer from this process. Gives the answer that came first, if one did."""
        return Decisions(self._database).answer(question, value, wake=False)

    def read_messages(self) -> None:
        """Takes in what other processes have added: answers, and a request to cancel."""
        unread = {"run": self.run.id, "after": self._messages_read_to}
        with self._database.transaction() as connection:
            for row in connection.execute(_MESSAGES, unread).mappings():
                if row["type"] == ANSWERED:
                    self._answers[row["path"], row["data"]["attempt"]] = Event(**row)
                else:
                    self.cancel_asked |= row["data"]["epoch"] == self.run.epoch
            self._messages_read_to = connection.scalar(_LAST_SEQ) or 0

    def free_seat(self, path: str) -> None:
        """Frees it in the next commit, so that its cost appears as its reservation goes."""
        self._freed_seats.append(path)
        self._flush_soon()

    def save(self, row: NodeRecord, event: str | None = None, **data: Json) -> None:
        """Queues a row, and an event about it. `committed` waits until they are on disk."""
        row.error = row.error and self.secrets.hide(row.error)
        self._rows.setdefault(row.path, {})[row.attempt] = row
        self._changed[row.path, row.attempt] = row
        if event:
            data["kind"] = row.kind
            self._add_event(event, row.path, data)
        self._flush_soon()

    def save_run(self, event: str, **data: Json) -> None:
        run, hide = self.run, self.secrets.hide
        run.title = hide(run.title)
        for reasons in (run.failures, run.waits):
            reasons[:] = [Failure(path, hide(why)) for path, why in reasons]
        self._run_changes |= vars(run)
        self.note(event, None, **data)

    def save_spec(self, spec: Json) -> None:
        self._stored_secrets.learn(self.run.id, secrets_of_spec(spec))
        self._run_changes["spec"] = self._stored_secrets.sealed(spec)

    def note(self, event: str, path: str | None, **data: Json) -> None:
        self._add_event(event, path, data)
        self._flush_soon()

    def _add_event(self, event: str, path: str | None, data: Json) -> None:
        for name in _PROSE:
            if name in data:
                data[name] = self.secrets.hide_in(data[name])
        self._events.append(Event(self.run.id, time.time(), event, path, data))

    def supersede(self, stale: Iterable[NodeRecord]) -> None:
        for row in list(stale):
            if not row.superseded:
                row.superseded = True
                self.save(row)

    def committed(self) -> asyncio.Future[None]:
        waiter: asyncio.Future[None] = asyncio.Future()
        self._waiters.append(waiter)
        self._flush_soon()
        return waiter

    def _flush_soon(self) -> None:
        # Whatever is saved during this turn of the event loop shares one transaction.
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self._flush_quietly)

    def _flush_quietly(self) -> None:
        waiters, self._waiters, self._flush_due = self._waiters, [], False
        try:
            self.flush()
        except Exception as error:
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_exception(error)
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    def flush(self) -> None:
        """Commits all that is queued, now. After one failure, every later write fails too."""
        if self._broken:
            raise self._broken
        if not (self._changed or self._events or self._freed_seats):
            return
        try:
            with self._database.transaction(write=True) as connection:
                self._write(connection)
        except JournalError as error:
            self._broken = error
            raise
        events, self._events, self._changed, self._run_changes = self._events, [], {}, {}
        self._freed_seats, self.commits = [], self.commits + 1
        for listener in self.listeners:
            for event in events:
                listener(event)

    def _write(self, connection: sa.Connection) -> None:
        run = self.run
        rows.require_owner(self._database, run)
        if self._run_changes:
            connection.execute(tables.runs.update().filter_by(id=run.id), self._run_changes)
        if "status" in self._run_changes:
            if not self._has_status:  # Had the claim done this, a kill just after would lose news.
                entry = tables.queue.update().filter_by(run_id=run.id)
                connection.execute(entry.values(answered=False))
            self._has_status = True
            Backlogs(self._database).note_status(run)
        for path in self._freed_seats:
            connection.execute(tables.seats.delete().filter_by(run_id=run.id, path=path))
        written = list(map(rows.node_values, self._changed.values()))
        self._database.write(rows.WRITE_NODE, written)
        for row, values in zip(self._changed.values(), written, strict=True):
            if rows.has_ellipsis(values):
                stumps = self.secrets.stumps_in([row.inputs, row.output])
                self._stored_secrets.add_fingerprints(run.id, stumps)
        self._database.write(rows.WRITE_EVENT, map(rows.event_values, self._events))
