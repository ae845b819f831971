"""After a usage limit the agents that it covers, in any run, wait for the reset; then one goes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from graphlemon.journal import Cause, Hold, Journal

OnHold = Callable[[Hold], None]
_POLL_SECONDS = 0.25


class LimitPause:
    def __init__(
        self, journal: Journal, account: str | None, waiting: OnHold, *, by_hand: bool = False
    ) -> None:
        """`waiting` is called again and again until the reset, and may raise to end the wait.

        A pass that is started `by_hand` tries once each limit that was there before it.
        """
        self._holds, self._locks, self._account = journal.holds, journal.locks, account
        self._waiting = waiting
        self._untried = set(self._holds.all() if by_hand else ())
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def begin(
        self, cause: Cause, reason: str, resets_at: float | None = None, model: str | None = None
    ) -> Hold:
        return self._holds.begin(self._account, cause, reason, resets_at, model)

    def withdrawn(self, model: str, reason: str) -> None:
        self._holds.begin(self._account, Cause.LIMIT, reason, model=model, refused=True)

    def served(self, model: str) -> None:
        self._holds.served(self._account, model)

    def in_force(self, model: str) -> Hold | None:
        """The limit on the account or on this model, whichever ends later."""
        limits = self._holds.limits(self._account, model)
        return max(limits, key=lambda one: (one.until, one.model is None), default=None)

    @asynccontextmanager
    async def passed(self, model: str) -> AsyncIterator[bool]:
        """Says whether this agent is the one that goes ahead."""
        probe = None
        async with self._asking[model]:
            while hold := self.in_force(model):
                if hold in self._untried:
                    self._untried.remove(hold)
                    self._holds.probe_now(hold)
                    continue
                if hold.until > time.time():
                    self._waiting(hold)
                elif probe := self._locks.try_turn("probe", hold.key):
                    break
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield probe is not None
        finally:
            if probe:
                probe()
