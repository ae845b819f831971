"""After a usage limit no agent of any run starts until the reset; then one goes ahead."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from graphlemon.journal import Cause, Hold, Journal

_POLL_SECONDS = 0.25


class LimitPause:
    def __init__(
        self, journal: Journal, account: str | None, announce: Callable[[Hold], None]
    ) -> None:
        self._holds, self._locks, self._account = journal.holds, journal.locks, account
        self._announce = announce
        self._announced = 0.0
        self._asking = asyncio.Lock()

    def begin(self, cause: Cause, reason: str, resets_at: float | None = None) -> Hold:
        return self._holds.begin(self._account, cause, reason, resets_at)

    def served(self) -> None:
        self._holds.served(self._account)

    def in_force(self) -> Hold | None:
        hold = self._holds.on(self._account)
        return hold if hold and hold.cause == Cause.LIMIT else None

    @asynccontextmanager
    async def passed(self) -> AsyncIterator[bool]:
        """Says whether this agent is the one that goes ahead."""
        probe = None
        async with self._asking:
            while hold := self.in_force():
                if hold.until <= time.time():
                    if probe := self._locks.try_turn("probe", self._account):
                        break
                elif hold.until != self._announced:
                    self._announced = hold.until
                    self._announce(hold)
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield probe is not None
        finally:
            if probe:
                probe()
