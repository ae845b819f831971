"""Small facts of a home that belong to no one run, such as that the service is paused."""

import sqlalchemy as sa

from graphlemon.graph.data import Json
from graphlemon.journal.database import Database
from graphlemon.journal.tables import memos


class Memos:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> Json:
        with self._database.transaction() as connection:
            return read_memo(connection, key)

    def under(self, prefix: str) -> dict[str, Json]:
        # A range, which unlike LIKE uses the index and has no wildcards.
        query = sa.select(memos).where(memos.c.key >= prefix, memos.c.key < prefix + "\U0010ffff")
        return {row.key: row.value for row in self._database.rows(query)}

    def set(self, key: str, value: Json) -> None:
        """None removes the memo."""
        with self._database.transaction(write=True) as connection:
            write_memo(connection, key, value)


def read_memo(connection: sa.Connection, key: str) -> Json:
    return connection.scalar(sa.select(memos.c.value).filter_by(key=key))


def write_memo(connection: sa.Connection, key: str, value: Json) -> None:
    connection.execute(memos.delete().filter_by(key=key))
    if value is not None:
        connection.execute(memos.insert(), {"key": key, "value": value})
