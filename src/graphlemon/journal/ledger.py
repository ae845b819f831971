"""What all runs have spent today, and the seats of the agents that are at work now.

A seat counts against the cap on agents, and reserves a part of the day's budget. The scripted
model's made-up dollars have a day of their own.
"""

from datetime import datetime, time
from enum import Enum, auto

import sqlalchemy as sa

from graphlemon.journal.database import Database
from graphlemon.journal.locks import Locks
from graphlemon.journal.records import RunRecord
from graphlemon.journal.tables import PAID, nodes, runs, seats

SMALLEST_SHARE = 1e-6
_MOST_PARTS = 16  # Under a high cap, equal parts would be too small to work with.


class Refusal(Enum):
    BUSY = auto()
    """Other agents hold all the seats, or all the money that is left."""
    SPENT = auto()


def midnight() -> float:
    """When today began, by this machine's clock."""
    return datetime.combine(datetime.now().date(), time()).timestamp()


class Ledger:
    def __init__(self, database: Database, locks: Locks) -> None:
        self._database, self._locks = database, locks

    def spent_since(self, moment: float, *, scripted: bool) -> float:
        """An attempt counts whole, at the moment when it began."""
        with self._database.transaction() as connection:
            return _spent(connection, moment, scripted)

    def seat(
        self, run: RunRecord, path: str, wanted: float, *, cap: int, ceiling: float
    ) -> float | Refusal:
        """Takes a seat, and gives the dollars reserved with it: `wanted`, or a fair part."""
        with self._database.transaction(write=True) as connection:
            taken = connection.execute(sa.select(seats)).all()
            others = {one.run_id for one in taken} - {run.id}
            if dead := {id for id in others if not self._locks.is_owned(id)}:
                connection.execute(seats.delete().where(seats.c.run_id.in_(dead)))
                taken = [one for one in taken if one.run_id not in dead]
            left = ceiling - _spent(connection, midnight(), run.scripted)
            if left < SMALLEST_SHARE:
                return Refusal.SPENT
            free = left - sum(one.reserved_usd for one in taken if one.scripted == run.scripted)
            if len(taken) >= cap or free < SMALLEST_SHARE:
                return Refusal.BUSY
            share = min(wanted, max(free / min(cap - len(taken), _MOST_PARTS), SMALLEST_SHARE))
            row = {"run_id": run.id, "path": path, "scripted": run.scripted, "reserved_usd": share}
            connection.execute(seats.insert(), row)
            return share


def _spent(connection: sa.Connection, since: float, scripted: bool) -> float:
    query = sa.select(sa.func.sum(nodes.c.cost_usd)).select_from(nodes.join(runs))
    query = query.where(PAID, nodes.c.started_at >= since, runs.c.scripted == scripted)
    return connection.scalar(query) or 0.0
