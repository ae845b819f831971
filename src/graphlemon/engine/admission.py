"""When a leaf may start: a free slot, a share of the budgets, and no limit in force."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from graphlemon import paths
from graphlemon.engine.budget import Budget, Parked, Seats, Share, left_for_node
from graphlemon.engine.limits import LimitPause
from graphlemon.engine.slots import Priority, Slots
from graphlemon.errors import BadInput
from graphlemon.journal import Cause, Hold, Journal, RunJournal
from graphlemon.settings import HomeSettings, Settings


class Admission:
    def __init__(
        self,
        journal: Journal,
        run: RunJournal,
        settings: Settings,
        shared: HomeSettings,
        account: str | None,
        *,
        unattended: bool,
    ) -> None:
        self.settings, self.unattended = settings, unattended
        self.slots = Slots(settings.jobs)
        self.pause = LimitPause(journal, account, self._announce)
        self.turn = journal.locks.turn
        self.login_retry = asyncio.Lock()
        self.served = False
        """Whether the model has answered during this pass."""
        self._run = run
        self._parked: tuple[str, Cause] | None = None
        self._budget = Budget(settings.budget, sum(r.cost_usd for r in run.rows()), settings.jobs)
        self._seats = Seats(journal.ledger, run, shared, settings.jobs)
        self._called = {row.path for row in run.rows() if row.model or row.conversation}

    def park(self, cause: Cause, reason: str) -> None:
        """No more agents start in this pass."""
        self._parked = reason, cause
        self.pause.begin(cause, reason)

    def require_room(self, path: str, calls: int) -> None:
        """Refuses a node that needs this many calls in all, counting those that it has made."""
        others = sum(not paths.is_within(one, path) for one in self._called)
        self._require_at_most(others + calls)

    def _require_at_most(self, calls: int) -> None:
        if calls > (most := self.settings.max_agent_calls):
            raise BadInput(
                f"this would take the run past its limit of {most:,} agent calls. "
                "Resume with a larger --max-agent-calls."
            )

    @asynccontextmanager
    async def agent(self, path: str, priority: Priority, delay: float) -> AsyncIterator[Share]:
        """The delay is spent in a slot, so that a run that backs off starts no others instead."""
        self._require_at_most(len(self._called) + (path not in self._called))
        self._called.add(path)
        left = left_for_node(self._run, path, self.settings.node_budget)
        async with self.slots.held(priority):
            await asyncio.sleep(delay)
            while True:
                async with (
                    self.pause.passed() as probing,
                    self._budget.share() as share,
                    self._seats.held(path, min(share.amount, left)) as share.amount,
                ):
                    if self._parked:
                        raise Parked(*self._parked)
                    if probing or not self.pause.in_force():  # One may have begun meanwhile.
                        yield share
                        return

    def _announce(self, hold: Hold) -> None:
        until = time.strftime("%a %H:%M", time.localtime(hold.until))
        self._run.note("run_held", None, error=f"A usage limit holds all agents until {until}.")
