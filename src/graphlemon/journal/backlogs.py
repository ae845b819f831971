"""Which runs belong to a backlog: they share its budget, and each one's end wakes its run."""

from dataclasses import asdict, dataclass, field, replace

import sqlalchemy as sa

from graphlemon.journal.database import Queries
from graphlemon.journal.memos import Memos
from graphlemon.journal.records import ENDED, RunRecord, Status
from graphlemon.journal.tables import nodes, queue, runs

_MEMBERS, _OF_RUN = "backlog/", "backlog-of/"
_FINISHED = (Status.DONE, Status.FAILED)


@dataclass(frozen=True)
class Members:
    budget: float
    paid: list[str] = field(default_factory=list)
    """The runs whose costs count against the budget, the backlog's own first."""
    revisions: list[str] = field(default_factory=list)
    """A person's revisions of its tasks, which have budgets of their own."""


class Backlogs(Queries):
    def members(self, backlog: str) -> Members | None:
        found = self._memos.get(_MEMBERS + backlog)
        return Members(**found) if found else None

    def paying_for(self, run_id: str) -> Members | None:
        """The backlog from whose budget this run spends, if it does."""
        backlog = self.of(run_id)
        found = self.members(backlog) if backlog else None
        return found if found and run_id in found.paid else None

    def of(self, run_id: str) -> str | None:
        backlog: str | None = self._memos.get(_OF_RUN + run_id)
        return backlog

    def tasks(self, backlog: str, *statuses: Status) -> list[str]:
        """The runs that the backlog has made and that are in one of these states, oldest first."""
        made = members.paid[1:] if (members := self.members(backlog)) else []
        query = sa.select(runs.c.id).where(runs.c.id.in_(made), runs.c.status.in_(statuses))
        return [row.id for row in self._database.rows(query.order_by(runs.c.created_at))]

    def has_made(self, backlog: str, run_id: str) -> bool:
        """It stays true once that run is forgotten."""
        return (members := self.members(backlog)) is not None and run_id in members.paid

    def spent(self, members: Members) -> float:
        query = sa.select(sa.func.sum(nodes.c.cost_usd)).where(nodes.c.run_id.in_(members.paid))
        return self._database.scalar(query) or 0.0

    def set_budget(self, backlog: str, budget: float) -> None:
        with self._database.transaction(write=True):
            found = self.members(backlog) or Members(budget, [backlog])
            self._memos.set(_MEMBERS + backlog, asdict(replace(found, budget=budget)))
            self._memos.set(_OF_RUN + backlog, backlog)

    def add(self, backlog: str, run_id: str, *, is_paid: bool) -> None:
        with self._database.transaction(write=True):
            if found := self.members(backlog):
                (found.paid if is_paid else found.revisions).append(run_id)
                self._memos.set(_MEMBERS + backlog, asdict(found))
                self._memos.set(_OF_RUN + run_id, backlog)

    def close(self, backlog: str) -> None:
        """From now on, nothing that happens to its tasks wakes it."""
        self._memos.set(_MEMBERS + backlog, None)

    def forget(self, run_id: str) -> None:
        self.close(run_id)
        self._memos.set(_OF_RUN + run_id, None)

    def note_status(self, run: RunRecord) -> None:
        """Shares a transaction with the run's new status, so that no kill loses the news."""
        if not ((backlog := self.of(run.id)) and (members := self.members(backlog))):
            return
        status = self._database.scalar(sa.select(runs.c.status).filter_by(id=backlog))
        entry = queue.c.run_id == backlog
        with self._database.transaction(write=True) as connection:
            if backlog == run.id:  # A task may have ended after this pass had looked at it.
                is_news = bool(connection.scalar(sa.select(queue.c.answered).where(entry)))
            elif run.id in members.paid:
                has_stopped = run.status in (*ENDED, Status.WAITING, Status.INTERRUPTED)
                is_news = has_stopped or status in (Status.WAITING, *_FINISHED)
            else:
                is_news = run.status == Status.DONE
            if is_news:
                connection.execute(queue.update().where(entry).values(answered=True))
            if is_news and status in _FINISHED:
                again = runs.update().filter_by(id=backlog)
                connection.execute(again.values(status=Status.QUEUED, ended_at=None, failures=[]))

    @property
    def _memos(self) -> Memos:
        return Memos(self._database)
