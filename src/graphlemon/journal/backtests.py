"""Which runs are the sides of a backtest. They are experiments, and nobody's work."""

import sqlalchemy as sa

from graphlemon.journal.database import Queries
from graphlemon.journal.memos import Memos
from graphlemon.journal.tables import memos, runs

_OF_RUN = "backtest-of/"
_ITS_MEMO = memos.c.key == sa.literal(_OF_RUN).concat(runs.c.id)


class Backtests(Queries):
    def of(self, run_id: str) -> str | None:
        """The backtest of which this run is a side, if it is one."""
        backtest: str | None = Memos(self._database).get(_OF_RUN + run_id)
        return backtest

    def sides(self, backtest: str) -> list[str]:
        """The runs that the backtest has made, the oldest first."""
        query = sa.select(runs.c.id).join(memos, _ITS_MEMO).where(memos.c.value == backtest)
        return [id for (id,) in self._database.rows(query.order_by(runs.c.created_at))]

    def add(self, backtest: str, run_id: str) -> None:
        Memos(self._database).set(_OF_RUN + run_id, backtest)

    def forget(self, run_id: str) -> None:
        Memos(self._database).set(_OF_RUN + run_id, None)
