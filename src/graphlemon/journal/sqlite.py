"""The journal of one machine: a SQLite file, and file locks beside it."""

import fcntl
import json
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from graphlemon.journal.database import Database, JournalError, Release
from graphlemon.journal.tables import JsonText, metadata
from graphlemon.process.disk_space import DiskSpace

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Sqlite(Database):
    def __init__(self, home: Path) -> None:
        self._home, self.name = home, str(home / "journal.db")
        # The driver's own transaction handling is off: it would begin too late, and a reader
        # that turns into a writer fails at once instead of waiting its turn.
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=self.name),
            connect_args={"isolation_level": None, "timeout": 60},
            poolclass=sa.NullPool,
        )
        # Switching to WAL does not wait for other processes, so they open one at a time.
        with (home / "journal.lock").open("w") as lock, self._explained():
            fcntl.flock(lock, fcntl.LOCK_EX)
            # SQLite would take a file of up to one byte for a new one.
            file = Path(self.name)
            if file.exists() and file.stat().st_size <= 1 and any(home.glob("runs/*")):
                raise self._damaged("the file is empty, though this home has had runs")
            self._connection = engine.connect()
            self._driver = self._connection.connection.driver_connection
            try:
                for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
                    self.query(f"PRAGMA {pragma}")
                self._migrate()
            except BaseException:
                self.close()
                raise

    def check(self) -> None:
        with self.transaction():
            if (found := self.query("PRAGMA integrity_check(1)")[0][0]) != "ok":
                raise self._damaged(found.splitlines()[-1])
            # SQLite checks how its pages are linked, and not what a long value's pages hold.
            for table in metadata.sorted_tables:
                for name in (one.name for one in table.c if isinstance(one.type, JsonText)):
                    odd = f'SELECT "{name}" FROM {table.name} WHERE NOT json_valid("{name}")'
                    for (text,) in self.query(f'{odd} AND "{name}" IS NOT NULL'):
                        json.loads(text)

    def try_lock(self, name: str) -> Release | None:
        (self._home / name).parent.mkdir(parents=True, exist_ok=True)
        lock = (self._home / name).open("w")
        if _take(lock, fcntl.LOCK_EX):
            return lock.close
        lock.close()
        return None

    def is_locked(self, name: str) -> bool:
        return is_held(self._home / name)

    def evict(self, name: str) -> None:
        """On one machine only death frees a lock."""

    def _begin(self, *, write: bool) -> None:
        self._driver.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except json.JSONDecodeError as error:
            raise self._damaged("a value in it cannot be read") from error
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if str(cause).startswith("Could not decode"):  # The rest would quote the value.
                raise self._damaged("a value in it cannot be read") from error
            if getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise self._damaged(str(cause)) from error
            DiskSpace(self._home).check(str(cause))
            raise JournalError(
                f"{self.name}: {cause}. Check that its disk has room and that the file is "
                "graphlemon's journal, then try again."
            ) from error

    def _damaged(self, cause: str) -> JournalError:
        home = shlex.quote(str(self._home))
        return JournalError(
            f"{self.name}: {cause}. The journal is damaged, so its runs cannot go on. Your "
            "branches are safe, and so is the work that is only in this home: do not delete the "
            "home. Stop the service and all runs. Then these set the journal aside, and print "
            "the commands that fetch each run's work into its repository:\n"
            f'  mv {home}/journal.db* "$(mktemp -d {home}/damaged-XXXXXX)"\n'
            "  graphlemon gc"
        )


def is_held(file: Path) -> bool:
    try:
        with file.open() as lock:
            return not _take(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _take(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
