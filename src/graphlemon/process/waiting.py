"""Waiting for a socket or for what only polling can find, and time limits."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_TICK_SECONDS = 0.5
_SHORTEST_SLEEP_SECONDS = 3.0  # A busy machine is seldom this late.


@asynccontextmanager
async def checking(check: Callable[[], None], seconds: float) -> AsyncIterator[None]:
    """Calls `check` now and at intervals. What it raises cancels the block, and then leaves it."""

    async def poll() -> Exception:
        while True:
            await asyncio.sleep(seconds)
            try:
                check()
            except Exception as finding:
                deadline.reschedule(0)
                return finding

    check()
    poller = asyncio.create_task(poll())
    try:
        async with asyncio.timeout(None) as deadline:
            yield
    except TimeoutError:
        if deadline.expired():
            raise poller.result() from None
        raise
    finally:
        poller.cancel()


async def readable(*ends: socket.socket) -> socket.socket:
    """The first that has something to read, or has been closed from the other side."""
    loop, ready = asyncio.get_running_loop(), asyncio.Queue[socket.socket]()
    for end in ends:
        loop.add_reader(end, ready.put_nowait, end)
    try:
        return await ready.get()
    finally:
        for end in ends:
            loop.remove_reader(end)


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
    """Counts only the time for which the machine was awake."""
    async with asyncio.timeout(seconds) as deadline:
        limit = TimeLimit(deadline)
        try:
            yield limit
        finally:
            limit.stop()
