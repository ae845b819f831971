"""The `--jobs` slots of a run."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

Priority = tuple[int, ...]
"""A place among siblings at each level of nesting. The lowest goes first."""

# A leaf frees its slot before its dependants have asked for one, and they may be the most urgent.
# Their way to the queue takes two turns of the event loop, and four for each node that ends too.
_TURNS_TO_QUEUE = 10


class Slots:
    """A semaphore whose waiters go in order of priority, then of arrival."""

    def __init__(self, count: int) -> None:
        self._count = self._free = count
        self._queue: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._turns_left = 0

    @property
    def busy(self) -> bool:
        return self._free < self._count or bool(self._queue)

    @asynccontextmanager
    async def held(self, priority: Priority) -> AsyncIterator[None]:
        await self.take(priority)
        try:
            yield
        finally:
            self.release()

    async def take(self, priority: Priority) -> None:
        if self._free and not self._queue:
            self._free -= 1
        else:
            turn: asyncio.Future[None] = asyncio.Future()
            heapq.heappush(self._queue, (priority, next(self._arrivals), turn))
            try:
                await turn
            except asyncio.CancelledError:
                if not turn.cancelled():
                    self.release()
                raise

    def release(self) -> None:
        self._free += 1
        if self._queue:
            if not self._turns_left:
                asyncio.get_running_loop().call_soon(self._hand_out)
            self._turns_left = _TURNS_TO_QUEUE

    def _hand_out(self) -> None:
        self._turns_left -= 1
        if self._turns_left:
            asyncio.get_running_loop().call_soon(self._hand_out)
            return
        while self._free and self._queue:
            turn = heapq.heappop(self._queue)[-1]
            if not turn.done():
                self._free -= 1
                turn.set_result(None)
