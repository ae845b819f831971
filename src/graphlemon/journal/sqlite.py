"""The journal of one machine: a SQLite file, and file locks beside it."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from graphlemon.journal.database import Database, JournalError, Release
from graphlemon.process.room import Room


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
            self._connection = engine.connect()
            self._driver = self._connection.connection.driver_connection
            try:
                for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
                    self.query(f"PRAGMA {pragma}")
                self._migrate()
            except BaseException:
                self.close()
                raise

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
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            Room(self._home).check(str(cause))
            raise JournalError(
                f"{self.name}: {cause}. Check that its disk has room and that the file is "
                "graphlemon's journal, then try again."
            ) from error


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
