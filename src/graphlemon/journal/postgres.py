"""The journal of a fleet: PostgreSQL, with its advisory locks in the place of file locks."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
import sqlalchemy as sa

from graphlemon.journal.database import Database, JournalError, Release
from graphlemon.text import first_line

# A frozen or cut-off writer keeps all others waiting, but only for this long.
_STALLED = "5s"
_STALLED_READER = "5min"  # It holds up only vacuums and migrations.
_CONNECTION: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
_MALFORMED = (
    "`database` under [fleet] in config.toml is not a URL that PostgreSQL can read. Check its "
    "options, and write a password's %, / and @ as %25, %2F and %40."
)
_WRITE = (
    "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{stalled}'; "
    "SELECT pg_advisory_xact_lock({turn})"
)
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_HOLDERS = """
    FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (classid::bigint << 32 | objid::bigint) = ?
"""


class Postgres(Database):
    """After a lost connection one call fails, and the next connects again."""

    def __init__(self, url: str) -> None:
        self.name = "The fleet's database"
        self._held: set[str] = set()
        self._rests_until = 0.0
        if not _is_readable(url):
            raise JournalError(_MALFORMED)
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=partial(psycopg.connect, url, client_encoding="utf8", **_CONNECTION),
            isolation_level="AUTOCOMMIT",
            poolclass=sa.NullPool,
        )
        with self._explained():
            self._connect()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.invalidate()  # Or SQLAlchemy would try to roll back a dead one.
        super().close()

    def query(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return super().query(sql.replace("?", "%s"), *values)

    def write(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._driver.cursor().executemany(sql.replace("?", "%s"), rows)

    def check(self) -> None:
        """The server looks after its own files."""

    def try_lock(self, name: str) -> Release | None:
        with self.transaction():
            if name in self._held or not self._take(name):
                return None
        self._held.add(name)
        return partial(self._release, name)

    def is_locked(self, name: str) -> bool:
        """It may also be called inside a transaction."""
        with self._explained():
            self._revive()
            return bool(self.query(f"SELECT 1 {_HOLDERS}", _key(name)))

    def evict(self, name: str) -> None:
        with self.transaction():
            self.query(f"SELECT pg_terminate_backend(pid, 5000) {_HOLDERS}", _key(name))

    def _take(self, name: str) -> bool:
        return self.query("SELECT pg_try_advisory_lock(?)", _key(name)) == [(True,)]

    def _release(self, name: str) -> None:
        self._held.remove(name)
        with suppress(psycopg.Error):  # It has gone with the connection.
            self.query("SELECT pg_advisory_unlock(?)", _key(name))

    def _connect(self) -> None:
        self._connection = self._engine.connect()
        self._driver = self._connection.connection.driver_connection
        self._driver.execute(f"SET idle_in_transaction_session_timeout = '{_STALLED_READER}'")
        # So that the locks of a machine that has vanished are freed within a minute.
        self._driver.execute("SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 4")
        if not all(map(self._take, self._held)):
            self._driver.close()
            raise JournalError("Another process has taken over while the database was away.")

    def _revive(self) -> None:
        if not self._driver.closed:
            return
        # Callers block their event loop, so timeouts in a row would silence a worker's heartbeats.
        if (began := time.monotonic()) < self._rests_until:
            raise psycopg.OperationalError("it does not answer")
        self.close()
        try:
            self._connect()
        except sa.exc.DBAPIError as error:
            if isinstance(error.orig, psycopg.errors.ConnectionTimeout):
                self._rests_until = began + 2 * _CONNECTION["connect_timeout"]
            raise

    def _begin(self, *, write: bool) -> None:
        self._revive()
        sql = _WRITE.format(stalled=_STALLED, turn=_key("writing")) if write else _READ
        self._driver.execute(sql)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = first_line(str(getattr(error, "orig", error)), 300).rstrip(".")
            raise JournalError(
                f"{self.name}: {cause}. Check that PostgreSQL is up, and `database` under [fleet] "
                "in config.toml."
            ) from error


def _is_readable(url: str) -> bool:
    """PostgreSQL's own words about any other would quote the password, or a piece of it."""
    try:
        parts = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        return False
    host, port, name = (str(parts.get(key, "")) for key in ("host", "port", "dbname"))
    return "@" not in host[1:] + name and not port.strip("0123456789,")


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"graphlemon {name}".encode()).digest()[:7])
