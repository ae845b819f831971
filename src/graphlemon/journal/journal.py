"""The journal of a home: what any process may read, and how one comes to own a run."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph.data import Json
from graphlemon.journal import rows, tables
from graphlemon.journal.backlogs import Backlogs
from graphlemon.journal.backtests import NO_SIDE, Backtests
from graphlemon.journal.browsing import Browsing
from graphlemon.journal.database import Database, JournalError
from graphlemon.journal.decisions import Decisions
from graphlemon.journal.fleet_jobs import FleetJobs
from graphlemon.journal.history import History
from graphlemon.journal.holds import Holds
from graphlemon.journal.ledger import Ledger
from graphlemon.journal.locks import Locks
from graphlemon.journal.memos import Memos
from graphlemon.journal.queue import Queue, Ticket
from graphlemon.journal.records import Event, Failure, NodeRecord, RunRecord, Status
from graphlemon.journal.sqlite import Sqlite
from graphlemon.journal.stored_secrets import StoredSecrets
from graphlemon.journal.tables import runs
from graphlemon.journal.writer import RunJournal
from graphlemon.process.disk_space import DiskSpace
from graphlemon.redaction import Secrets, secrets_of_spec
from graphlemon.settings import Fleet, load_fleet, run_folder

_RUN_COLUMNS = [column for column in runs.c if column.name != "spec"]


class AlreadyTaken(BadInput):
    """A ticket's origin has made a run before."""


class Journal:
    def __init__(self, home: Path, *, own: bool = False) -> None:
        """With `own` it is the home's SQLite file, even if the home has joined a fleet."""
        self.home, self.fleet = home, None if own else load_fleet(home)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = _open(self.fleet) if self.fleet else Sqlite(home)
        except OSError as error:
            DiskSpace().check(error)
            raise BadInput(
                f"{home}: {error.strerror}. Set GRAPHLEMON_HOME to a folder that you can write."
            ) from None
        except JournalError as error:  # Nothing has started, and trying again will not help.
            raise BadInput(str(error)) from None
        self.memos, self.queue = Memos(self._database), Queue(self._database)
        self.locks, self.fleet_jobs = Locks(self._database), FleetJobs(self._database)
        self.holds, self.ledger = Holds(self.memos), Ledger(self._database)
        self.stored_secrets = StoredSecrets(self._database, home, in_fleet=self.fleet is not None)
        self.history = History(self._database, self.stored_secrets)
        self.browsing, self.decisions = Browsing(self._database), Decisions(self._database)
        self.backlogs, self.backtests = Backlogs(self._database), Backtests(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def require_sound(self) -> None:
        """Reads the whole journal, since damage shows only where it is read."""
        try:
            self._database.check()
        except JournalError as error:
            raise BadInput(str(error)) from None

    def has(self, run_id: str) -> bool:
        return self._database.scalar(sa.select(runs.c.id).filter_by(id=run_id)) is not None

    def run(self, run_id: str) -> RunRecord:
        if found := self._runs(runs.c.id == run_id):
            return found[0]
        hint = did_you_mean(run_id, [run.id for run in self.runs()])
        raise BadInput(f"There is no run '{run_id}'.{hint} `graphlemon ls` lists the runs.")

    def runs(self) -> list[RunRecord]:
        """Every run, the newest first. Other lists leave out the sides of backtests."""
        return self._runs(sa.true())

    def runs_with(self, *statuses: Status) -> list[RunRecord]:
        # A run whose owner was killed is interrupted, though its row says that it is running.
        stored = {*statuses, Status.RUNNING} if Status.INTERRUPTED in statuses else statuses
        found = self._runs(runs.c.status.in_(stored) & NO_SIDE)
        return [run for run in found if run.status in statuses]

    def runs_called(self, ids: Sequence[str]) -> list[RunRecord]:
        return self._runs(runs.c.id.in_(ids))

    def runs_ended_since(self, moment: float) -> list[RunRecord]:
        ids = sa.select(runs.c.id).where(runs.c.ended_at >= moment, NO_SIDE)
        return self._runs(runs.c.id.in_(ids))  # Or SQLite would scan all, in their order.

    def is_owned(self, run_id: str) -> bool:
        return self.locks.is_owned(run_id)

    def is_kept_here(self, run_id: str) -> bool:
        """In a fleet's journal, a foreground run belongs to the machine that started it."""
        return self.fleet is None or run_folder(self.home, run_id).is_dir()

    def spec(self, run_id: str) -> Json:
        """All that the run froze at its start."""
        query = sa.select(runs.c.spec).where(runs.c.id == run_id)
        return self.stored_secrets.opened(self._database.rows(query)[0].spec)

    def nodes(self, run_id: str) -> list[NodeRecord]:
        """Every attempt and ruling, superseded ones too, in the order of their numbers."""
        return sorted(rows.read_nodes(self._database, run_id), key=attrgetter("attempt"))

    def events(self, run_id: str, after: int = 0) -> list[Event]:
        return self.browsing.events(run_id, after)

    def run_from(self, origin: str) -> str | None:
        """The id of the run that an origin made, if it has made one."""
        found: str | None = self.memos.get(f"origin/{origin}")
        return found

    def holder_of(self, origin: str) -> str | None:
        """As `run_from`, but a backlog that ended with no task made has let go of its issues."""
        taker = self.run_from(origin)
        for run in self.runs_called([taker] if taker else []):
            has_given_up = run.kind == "backlog" and run.status in (Status.FAILED, Status.CANCELLED)
            if has_given_up and not self.backlogs.tasks(run.id, *Status):
                return None
        return taker

    @contextmanager
    def create(
        self, run: RunRecord, spec: Json, ticket: Ticket | None = None, known: Sequence[str] = ()
    ) -> Iterator[RunJournal]:
        """`known` are secrets beyond those that the spec spells out."""
        secrets = Secrets([*known, *secrets_of_spec(spec).values], escape=False)
        run.title, stored = secrets.hide(run.title), self.stored_secrets.sealed(spec)
        with ExitStack() as held:
            if not self.has(run.id):
                held.enter_context(self.locks.owning(run.id))
            self.require_unused(run.id)
            run_folder(self.home, run.id).mkdir(parents=True, exist_ok=True)
            with self._database.transaction(write=True) as connection:
                connection.execute(runs.insert(), asdict(run) | {"spec": stored})
                self.stored_secrets.add_fingerprints(run.id, secrets.values)
                for origin in filter(None, (ticket.origin, *ticket.takes)) if ticket else ():
                    if taker := self.holder_of(origin):
                        raise AlreadyTaken(f"{origin} has been taken already, as run {taker}.")
                    self.memos.set(f"origin/{origin}", run.id)
                if ticket:
                    self.queue.add(run.id, ticket)
                if ticket and ticket.backlog:
                    self.backlogs.add(ticket.backlog, run.id, is_paid=True)
                elif place := (spec.get("task") or {}).get("in_backlog"):
                    self.backlogs.add(place["backlog"], run.id, is_paid=False)
                if past := spec.get("past"):
                    self.backtests.add(past["backtest"], run.id)
            yield RunJournal(self._database, self.stored_secrets, run)

    def discard(self, run_id: str, origins: Sequence[str] = ()) -> None:
        """Forgets a run that was refused before it spent anything, freeing its id and origins."""
        with self._database.transaction(write=True) as connection:
            for origin in origins:
                self.memos.set(f"origin/{origin}", None)
            for table in (one for one in tables.metadata.sorted_tables if "run_id" in one.c):
                connection.execute(table.delete().filter_by(run_id=run_id))
            connection.execute(runs.delete().filter_by(id=run_id))
            self.stored_secrets.drop_fingerprints(run_id)
            self.backlogs.forget(run_id)
            self.backtests.forget(run_id)
        shutil.rmtree(run_folder(self.home, run_id) / "logs", ignore_errors=True)

    def require_unused(self, run_id: str) -> None:
        if self.has(run_id):
            raise BadInput(
                f"There is already a run '{run_id}'. Choose another --id, or continue that one "
                f"with: graphlemon resume {run_id}"
            )

    @contextmanager
    def claim(self, run_id: str, *, by_force: bool = False) -> Iterator[RunJournal]:
        """Takes a run over. From here on, an earlier owner's writes are refused."""
        self.run(run_id)
        with self.locks.owning(run_id, by_force=by_force):
            with self._database.transaction(write=True) as connection:
                self.decisions.finish_cancelling(run_id)
                run, nodes = runs.update().filter_by(id=run_id), tables.nodes.update()
                connection.execute(run.values(epoch=runs.c.epoch + 1))
                for rows_of_run in (run, nodes.filter_by(run_id=run_id)):
                    abandoned = rows_of_run.filter_by(status=Status.RUNNING)
                    connection.execute(abandoned.values(status=Status.INTERRUPTED))
                connection.execute(tables.seats.delete().filter_by(run_id=run_id))
            yield RunJournal(self._database, self.stored_secrets, self.run(run_id))

    def _runs(self, which: sa.ColumnElement[bool]) -> list[RunRecord]:
        query = sa.select(*_RUN_COLUMNS).where(which).order_by(runs.c.created_at.desc())
        found = [RunRecord(**row._mapping) for row in self._database.rows(query)]
        for run in found:
            run.failures = [Failure(*pair) for pair in run.failures]
            run.waits = [Failure(*pair) for pair in run.waits]
            if run.status == Status.RUNNING and not self.is_owned(run.id):
                # Its owner may have finished since we read the row, so look once more.
                again = sa.select(runs.c.status).where(runs.c.id == run.id)
                if self._database.scalar(again) != Status.RUNNING:
                    return self._runs(which)
                run.status = Status.INTERRUPTED
        return found


def _open(fleet: Fleet) -> Database:
    if not all(map(find_spec, ("psycopg", "temporalio"))):
        raise BadInput("config.toml names a fleet, which needs: pip install 'graphlemon[fleet]'")
    from graphlemon.journal.postgres import Postgres

    return Postgres(fleet.database)
