"""Time limits that count only the time for which the machine was awake."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_TICK_SECONDS = 0.5
_SHORTEST_SLEEP_SECONDS = 3.0  # A busy machine is seldom this late.


class TimeLimit:
    """A sleep is known by a late tick, so a paused container or virtual machine counts too."""

    def __init__(self, deadline: asyncio.Timeout) -> None:
        self.deadline = deadline
        self.slept = False
        self._loop = asyncio.get_running_loop()
        self._wind()

    def _wind(self) -> None:
        self._last, self._last_date = self._loop.time(), time.time()
        # A callback, since a task would wake one turn after a deadline that is due as well.
        self._next = self._loop.call_later(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        gap = self._gap()
        when = self.deadline.when()
        if gap > _SHORTEST_SLEEP_SECONDS and when is not None and not self.deadline.expired():
            self.deadline.reschedule(when + gap)
        self._wind()

    def _gap(self) -> float:
        gap = self._loop.time() - self._last
        # Under a closed lid the loop's clock stands still, and only the date moves.
        self.slept |= max(gap, time.time() - self._last_date) > _SHORTEST_SLEEP_SECONDS
        return gap

    def stop(self) -> None:
        self._gap()
        self._next.cancel()


@asynccontextmanager
async def awake_timeout(seconds: float | None) -> AsyncIterator[TimeLimit]:
    async with asyncio.timeout(seconds) as deadline:
        limit = TimeLimit(deadline)
        try:
            yield limit
        finally:
            limit.stop()
