"""Which runs are the sides of a backtest. They are experiments, and nobody's work."""

import sqlalchemy as sa

from graphlemon.errors import BadInput
from graphlemon.journal.database import Queries
from graphlemon.journal.memos import Memos
from graphlemon.journal.tables import memos, runs

_OF_RUN = "backtest-of/"
NO_SIDE = ~sa.exists().where(memos.c.key == sa.literal(_OF_RUN).concat(runs.c.id))
"""The condition on runs that keeps sides out of every list."""


class Backtests(Queries):
    def of(self, run_id: str) -> str | None:
        """The backtest of which this run is a side, if it is one."""
        backtest: str | None = Memos(self._database).get(_OF_RUN + run_id)
        return backtest

    def by_side(self) -> dict[str, str]:
        """Each side's backtest."""
        found = Memos(self._database).under(_OF_RUN)
        return {key.removeprefix(_OF_RUN): backtest for key, backtest in found.items()}

    def sides(self, backtest: str) -> list[str]:
        """The runs that the backtest has made, the oldest first."""
        made = [side for side, owner in self.by_side().items() if owner == backtest]
        query = sa.select(runs.c.id).where(runs.c.id.in_(made)).order_by(runs.c.created_at)
        return [id for (id,) in self._database.rows(query)]

    def refuse_side(self, run_id: str, wish: str, instead: str = "show") -> None:
        """`wish` ends "it cannot be", and `instead` is a command that takes the backtest's id."""
        if backtest := self.of(run_id):
            raise BadInput(
                f"Run {run_id} is a side of the backtest {backtest}, an experiment on a past "
                f"commit, so it cannot be {wish}. Try: graphlemon {instead} {backtest}"
            )

    def add(self, backtest: str, run_id: str) -> None:
        Memos(self._database).set(_OF_RUN + run_id, backtest)

    def forget(self, run_id: str) -> None:
        Memos(self._database).set(_OF_RUN + run_id, None)
