"""The journal as retention sees it. A trimmed run keeps what its report and a revision need."""

import time

import sqlalchemy as sa

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal.database import Database
from graphlemon.journal.stored_secrets import StoredSecrets
from graphlemon.journal.tables import events, files, jobs, nodes, runs

_TRIMMED = "run_trimmed"


class History:
    def __init__(self, database: Database, stored_secrets: StoredSecrets) -> None:
        self._database, self._stored_secrets = database, stored_secrets

    def last_event_at(self, run_id: str) -> float | None:
        query = sa.select(events.c.at).filter_by(run_id=run_id).order_by(events.c.seq.desc())
        return self._database.scalar(query.limit(1))

    def conversations(self) -> dict[str, set[str]]:
        """The ids of each run's conversations."""
        query = sa.select(*nodes.c["run_id", "conversation"]).where(nodes.c.conversation != "")
        found: dict[str, set[str]] = {}
        for run_id, conversation in self._database.rows(query):
            found.setdefault(run_id, set()).add(conversation)
        return found

    def is_trimmed(self, run_id: str) -> bool:
        query = sa.select(events.c.seq).filter_by(run_id=run_id, type=_TRIMMED)
        return self._database.scalar(query) is not None

    def require_whole(self, run_id: str) -> None:
        if self.is_trimmed(run_id):
            raise BadInput(
                f"Retention has kept only the summary of run {run_id}, so it cannot be redone. "
                "Start a new run, or `revise` a task."
            )

    def detail_bytes(self, run_id: str) -> int:
        """Roughly what `trim` would free of nodes and events."""
        sizes = [(one, _inner(run_id)) for one in nodes.c["inputs", "output"]]
        return sum(
            self._database.scalar(sa.select(sa.func.sum(sa.func.length(column))).where(which)) or 0
            for column, which in [*sizes, (events.c.data, _of_nodes(run_id))]
        )

    def trim(self, run_id: str, spec: Json) -> None:
        """Only the run's owner may do this, and nobody can resume it afterwards."""
        mark = {"run_id": run_id, "type": _TRIMMED, "at": time.time()}
        spec = self._stored_secrets.sealed(spec)
        with self._database.transaction(write=True) as connection:
            connection.execute(runs.update().filter_by(id=run_id).values(spec=spec))
            connection.execute(
                nodes.update().where(_inner(run_id)).values(inputs=None, output=None)
            )
            connection.execute(events.delete().where(_of_nodes(run_id)))
            for table in (jobs, files):
                connection.execute(table.delete().filter_by(run_id=run_id))
            connection.execute(events.insert(), mark)


def _inner(run_id: str) -> sa.ColumnElement[bool]:
    return (nodes.c.run_id == run_id) & (nodes.c.kind != "station")


def _of_nodes(run_id: str) -> sa.ColumnElement[bool]:
    return (events.c.run_id == run_id) & events.c.path.is_not(None)
