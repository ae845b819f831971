"""What all runs have spent today, and the seats of the agents that are at work now.

A seat counts against the cap on agents, and reserves a part of the day's budget and of its
backlog's. The scripted model's made-up dollars have a day of their own.
"""

from datetime import datetime, time
from enum import Enum, auto

import sqlalchemy as sa

from graphlemon.journal.backlogs import Backlogs
from graphlemon.journal.database import Queries
from graphlemon.journal.locks import Locks
from graphlemon.journal.records import RunRecord
from graphlemon.journal.tables import PAID, nodes, runs, seats

SMALLEST_SHARE = 1e-6
_MOST_PARTS = 16  # Under a high cap, equal parts would be too small to work with.


class Refusal(Enum):
    BUSY = auto()
    """Other agents hold all the seats, or all the money that is left."""
    SPENT = auto()
    BACKLOG_SPENT = auto()


def midnight() -> float:
    """When today began, by this machine's clock."""
    return datetime.combine(datetime.now().date(), time()).timestamp()


class Ledger(Queries):
    def spent_since(self, moment: float, *, scripted: bool) -> float:
        """An attempt counts whole, at the moment when it began."""
        query = sa.select(sa.func.sum(nodes.c.cost_usd)).select_from(nodes.join(runs))
        query = query.where(PAID, nodes.c.started_at >= moment, runs.c.scripted == scripted)
        return self._database.scalar(query) or 0.0

    def seat(
        self, run: RunRecord, path: str, wanted: float, *, cap: int, ceiling: float
    ) -> float | Refusal:
        """Takes a seat, and gives the dollars reserved with it: `wanted`, or a fair part."""
        with self._database.transaction(write=True) as connection:
            taken = connection.execute(sa.select(seats)).all()
            others = {one.run_id for one in taken} - {run.id}
            if dead := {id for id in others if not Locks(self._database).is_owned(id)}:
                connection.execute(seats.delete().where(seats.c.run_id.in_(dead)))
                taken = [one for one in taken if one.run_id not in dead]
            left = ceiling - self.spent_since(midnight(), scripted=run.scripted)
            if left < SMALLEST_SHARE:
                return Refusal.SPENT
            free = left - sum(one.reserved_usd for one in taken if one.scripted == run.scripted)
            if members := (backlogs := Backlogs(self._database)).paying_for(run.id):
                if (left := members.budget - backlogs.spent(members)) < SMALLEST_SHARE:
                    return Refusal.BACKLOG_SPENT
                held = sum(one.reserved_usd for one in taken if one.run_id in members.paid)
                free = min(free, left - held)
            if len(taken) >= cap or free < SMALLEST_SHARE:
                return Refusal.BUSY
            share = min(wanted, max(free / min(cap - len(taken), _MOST_PARTS), SMALLEST_SHARE))
            row = {"run_id": run.id, "path": path, "scripted": run.scripted, "reserved_usd": share}
            connection.execute(seats.insert(), row)
            return share
