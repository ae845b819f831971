"""Where a fleet's interpreters post jobs, and its workers leave progress, files and outcomes.

An interpreter may write only while it has its run's epoch, and a worker while it has the lease.
"""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from graphlemon.graph.data import Json
from graphlemon.journal.database import Queries
from graphlemon.journal.records import ENDED, RunRecord
from graphlemon.journal.rows import require_owner
from graphlemon.journal.tables import files, jobs, nodes, runs


@dataclass(frozen=True)
class FleetJob:
    run_id: str
    token: str
    """Its name in Temporal, which is told nothing else."""
    lease: int
    """How many workers have begun it. Only the last may write."""
    cancelled: bool
    progress: Json
    outcome: Json


@dataclass(frozen=True)
class AgentCost:
    """What an agent has spent. Its worker enters it, since the run may have no owner to do so."""

    path: str
    attempt: int
    cost_usd: float
    usage: dict[str, int]


class FleetJobs(Queries):
    def post(self, run: RunRecord, key: str, job: Json) -> str:
        """Gives the token. A job that an earlier owner posted under this key stands."""
        with self._database.transaction(write=True) as connection:
            require_owner(self._database, run)
            if found := self.find(run_id=run.id, key=key):
                return found.token
            fresh = {"token": (token := uuid.uuid4().hex), "lease": 0, "cancelled": False}
            connection.execute(jobs.insert(), {"run_id": run.id, "key": key, "job": job, **fresh})
            return token

    def cancel(self, run: RunRecord, token: str) -> None:
        """A job that has just finished stands, for the run's next pass to collect."""
        unfinished = jobs.update().filter_by(token=token).where(jobs.c.outcome.is_(None))
        with self._database.transaction(write=True) as connection:
            require_owner(self._database, run)
            connection.execute(unfinished.values(cancelled=True))

    def find(self, **which: str) -> FleetJob | None:
        """Finds a job by `token`, or by `run_id` and `key`. Once its run ends it is cancelled."""
        cancelled = (jobs.c.cancelled | runs.c.status.in_(ENDED)).label("cancelled")
        columns = *jobs.c["run_id", "token", "lease"], cancelled, *jobs.c["progress", "outcome"]
        found = self._database.rows(sa.select(*columns).filter_by(**which).join_from(jobs, runs))
        return FleetJob(*found[0]) if found else None

    def job(self, token: str) -> Json:
        return self._database.scalar(sa.select(jobs.c.job).filter_by(token=token))

    def take(self, token: str) -> FleetJob | None:
        """A new lease, unless the job is over."""
        with self._database.transaction(write=True) as connection:
            if (found := self.find(token=token)) is None or found.outcome is not None:
                return None
            connection.execute(jobs.update().filter_by(token=token).values(lease=found.lease + 1))
            return self.find(token=token)

    def write(
        self,
        taken: FleetJob,
        changes: Mapping[str, Json],
        *,
        appended: Mapping[str, bytes],
        replaced: Mapping[str, bytes],
        cost: AgentCost | None = None,
    ) -> bool:
        """Whether the lease still held. If not, nothing was written."""
        ours = jobs.update().filter_by(token=taken.token, lease=taken.lease)
        with self._database.transaction(write=True) as connection:
            if not connection.execute(ours.values(lease=taken.lease, **changes)).rowcount:
                return False
            if cost:
                row = {"run_id": taken.run_id, "path": cost.path, "attempt": cost.attempt}
                spent = {"cost_usd": cost.cost_usd, "usage": cost.usage}
                connection.execute(nodes.update().filter_by(**row).values(spent))
            for name in replaced:
                connection.execute(files.delete().filter_by(run_id=taken.run_id, name=name))
            for name, data in {**appended, **replaced}.items():
                file = {"run_id": taken.run_id, "name": name}
                size = connection.scalar(sa.select(sa.func.max(files.c.ends_at)).filter_by(**file))
                piece = {"ends_at": (size or 0) + len(data), "data": data}
                connection.execute(files.insert(), file | piece)
            return True

    def read(self, run_id: str, name: str, start: int = 0) -> bytes:
        """A file's bytes from `start` on."""
        query = sa.select(files.c.ends_at, files.c.data).filter_by(run_id=run_id, name=name)
        query = query.where(files.c.ends_at > start).order_by(files.c.ends_at)
        return b"".join(data[start - end :] for end, data in self._database.rows(query))
