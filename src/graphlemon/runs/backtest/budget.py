"""Keeps all the sides of a backtest within its budget, though each is a run with its own."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from graphlemon.journal.ledger import SMALLEST_SHARE


class SharedBudget:
    """A side at work holds all that it may still spend, so no two count on the same dollars."""

    def __init__(self, ceiling: float, spending: Callable[[], dict[str, float]]) -> None:
        """`spending` gives what each side's run has spent so far."""
        self.ceiling, self._spending = ceiling, spending
        self._held: dict[str, float] = {}
        self._turn, self._returned = asyncio.Lock(), asyncio.Event()

    def spent_by(self, run_id: str) -> float:
        return self._spending().get(run_id, 0.0)

    @asynccontextmanager
    async def held(self, run_id: str, wanted: float) -> AsyncIterator[float]:
        """Gives the run's budget: `wanted`, or once no other is at work, all that is left."""
        async with self._turn:
            while (left := self._left_for(run_id)) < wanted - SMALLEST_SHARE and self._held:
                self._returned.clear()
                await self._returned.wait()
            self._held[run_id] = wanted if left > wanted - SMALLEST_SHARE else max(left, 0.0)
        try:
            yield self._held[run_id]
        finally:
            del self._held[run_id]
            self._returned.set()

    def _left_for(self, run_id: str) -> float:
        spent = self._spending()
        others = (spent.keys() | self._held.keys()) - {run_id}
        return self.ceiling - sum(max(spent.get(x, 0), self._held.get(x, 0)) for x in others)
