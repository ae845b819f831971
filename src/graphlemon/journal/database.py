"""What the journal needs of a database: transactions, locks between processes, and migration."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import sqlalchemy as sa

from graphlemon.errors import BadInput, Fault
from graphlemon.journal.tables import REVISION, metadata

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Release = Callable[[], None]


class JournalError(Fault):
    """The journal cannot be read or written. No node can go on without it."""


class Database(ABC):
    """Writers take turns, so each sees all earlier writes, and events are numbered in order."""

    name: str
    _connection: sa.Connection
    _driver: Any
    _writing: bool | None = None
    """Whether the open transaction may write, if one is open."""

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sa.Connection]:
        """One that is begun inside another is part of it, so the outer one must say `write`."""
        if self._writing is not None:
            assert self._writing or not write, "a write inside a transaction that only reads"
            yield self._connection
            return
        with self._explained():
            self._begin(write=write)
            try:
                self._writing = write
                yield self._connection
                self._driver.commit()
            finally:
                self._writing = None
                self._driver.rollback()
                self._connection.rollback()  # Only for SQLAlchemy's own books.

    def scalar(self, query: sa.Select[T]) -> T | None:
        with self.transaction() as connection:
            return connection.scalar(query)

    def rows(self, query: sa.Select[*Ts]) -> Sequence[sa.Row[*Ts]]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def query(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        """Goes straight to the driver, as `write` does. Both belong inside a transaction."""
        return list(self._driver.execute(sql, values))

    def write(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._driver.executemany(sql, rows)

    @abstractmethod
    def check(self) -> None:
        """Raises JournalError if any part is damaged."""

    @abstractmethod
    def try_lock(self, name: str) -> Release | None:
        """A lock that is freed when its holder dies. Its name is a relative path."""

    @abstractmethod
    def is_locked(self, name: str) -> bool: ...

    @abstractmethod
    def evict(self, name: str) -> None:
        """Takes a lock away from a holder that has stopped responding, where that can be done."""

    @abstractmethod
    def _begin(self, *, write: bool) -> None: ...

    @abstractmethod
    def _explained(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into JournalError."""

    def _migrate(self) -> None:
        with self.transaction() as connection:
            if self._format(connection) == REVISION:
                return
        with self.transaction(write=True) as connection:
            (upgrade if self._format(connection) else _create)(connection)

    def _format(self, connection: sa.Connection) -> str:
        versioned = sa.inspect(connection).has_table("alembic_version")
        query = sa.text("SELECT version_num FROM alembic_version")
        found: str = connection.scalar(query) if versioned else ""
        if found > REVISION:
            raise BadInput(
                f"{self.name} was written by a newer graphlemon (format {found}; this one reads "
                f"up to {REVISION}). Upgrade graphlemon, or set GRAPHLEMON_HOME to another folder."
            )
        return found


class Queries:
    """The journal's reads and writes about one subject."""

    def __init__(self, database: Database) -> None:
        self._database = database


def _create(connection: sa.Connection) -> None:
    """What the migrations would make, without the time that it takes to import Alembic."""
    metadata.create_all(connection)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
    connection.execute(sa.text("INSERT INTO alembic_version VALUES (:to)"), {"to": REVISION})


def upgrade(connection: sa.Connection) -> None:
    from alembic import command, config

    settings = config.Config()
    folder = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", folder.replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, "head")
