"""Small facts of a home that belong to no one run, such as that the service is paused."""

from contextlib import AbstractContextManager

import sqlalchemy as sa

from graphlemon.graph.data import Json
from graphlemon.journal.database import Queries
from graphlemon.journal.tables import memos


class Memos(Queries):
    def get(self, key: str) -> Json:
        return self._database.scalar(sa.select(memos.c.value).filter_by(key=key))

    def under(self, prefix: str) -> dict[str, Json]:
        # A range, which unlike LIKE uses the index and has no wildcards.
        query = sa.select(memos).where(memos.c.key >= prefix, memos.c.key < prefix + "\U0010ffff")
        return {row.key: row.value for row in self._database.rows(query)}

    def set(self, key: str, value: Json) -> None:
        """None removes the memo."""
        with self._database.transaction(write=True) as connection:
            connection.execute(memos.delete().filter_by(key=key))
            if value is not None:
                connection.execute(memos.insert(), {"key": key, "value": value})

    def together(self) -> AbstractContextManager[object]:
        """What is read and set inside is one change. Other writers wait, so never await there."""
        return self._database.transaction(write=True)
