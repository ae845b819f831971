"""When a leaf may start: a free slot, a share of the budgets, and no limit in force."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from graphlemon import paths
from graphlemon.engine.budget import Budget, Parked, Seats, Share, left_for_node
from graphlemon.engine.slots import Priority, Slots
from graphlemon.engine.usage_limits import LimitPause
from graphlemon.errors import BadInput
from graphlemon.journal import Cause, Hold, Journal, RunJournal
from graphlemon.journal.holds import FIRST_PROBE_SECONDS
from graphlemon.settings import HomeSettings, Settings

TOO_MANY_CALLS = "this would take the run past its limit"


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
        self.pause = LimitPause(journal, account, self._wait_out, by_hand=not unattended)
        self.turn = journal.locks.turn
        self.login_retry = asyncio.Lock()
        self.served = False
        """Whether the model has answered during this pass."""
        self._run, self._holds, self._account = run, journal.holds, account
        self._queued_as = journal.backtests.of(run.run.id) or run.run.id
        """The service takes up a side's backtest, and never the side."""
        self._announced: set[Hold] = set()
        self._parked_by: dict[str, Hold] = {}
        self._parked: tuple[str, Cause] | None = None
        self.set_budget(settings.budget)
        self._seats = Seats(journal, run, shared, settings.jobs)
        self._called = {row.path for row in run.rows() if row.model or row.conversation}

    def set_budget(self, ceiling: float) -> None:
        """Only while no agent is at work."""
        spent = sum(row.cost_usd for row in self._run.rows())
        self._budget = Budget(ceiling, spent, self.settings.jobs)

    def park(self, cause: Cause, reason: str) -> None:
        """Lets no more agents start in this pass."""
        self._parked = reason, cause
        self.pause.begin(cause, reason)

    def waits_for_access(self, model: str) -> bool:
        """Whether a refused model is held. One that has never answered is likely mistyped."""
        # Only a queue can fail run after run with nobody looking.
        return self.unattended and self._holds.has_answered(self._account, model)

    def is_common(self, refusal: str) -> bool:
        return self.unattended and self._holds.is_common(self._account, self._run.run.id, refusal)

    def require_calls_left(self, path: str, calls: int) -> None:
        """Refuses a node that needs this many calls in all, counting those that it has made."""
        others = sum(not paths.is_within(one, path) for one in self._called)
        self._require_at_most(others + calls)

    def _require_at_most(self, calls: int) -> None:
        if calls > (most := self.settings.max_agent_calls):
            raise BadInput(
                f"{TOO_MANY_CALLS} of {most:,} agent calls. Resume with a larger --max-agent-calls."
            )

    @asynccontextmanager
    async def agent(
        self, path: str, model: str, priority: Priority, delay: float
    ) -> AsyncIterator[Share]:
        """The delay is spent in a slot, so that a run that backs off starts no others instead.

        A usage limit is waited out in none, so that commands and other models' agents go on.
        """
        self._require_at_most(len(self._called) + (path not in self._called))
        self._called.add(path)
        left = left_for_node(self._run, path, self.settings.node_budget)
        while True:
            async with self.pause.passed(model) as probing, self.slots.held(priority):
                await asyncio.sleep(delay)
                async with (
                    self._budget.share() as share,
                    self._seats.held(path, min(share.amount, left)) as share.amount,
                ):
                    if self._parked:
                        raise Parked(*self._parked)
                    if probing or not self.pause.in_force(model):  # One may have begun meanwhile.
                        yield share
                        return

    def _wait_out(self, hold: Hold) -> None:
        """Under the service, a run with a long wait and nothing else to do gives up its place."""
        until = time.strftime("%a %H:%M", time.localtime(hold.until))
        whom = f"agents on the model '{hold.model}'" if hold.model else "all agents"
        reason = f"{hold.name} holds {whom} until {until}."
        if hold not in self._announced:
            self._announced.add(hold)
            self._run.note("run_held", None, error=reason)
        is_long = hold.until - time.time() > FIRST_PROBE_SECONDS
        if self.unattended and is_long and not self.slots.busy:
            if self._parked_by.get(hold.key) != hold:
                self._parked_by[hold.key] = hold
                self._holds.wait_for(self._queued_as, self._parked_by.values())
            raise Parked(reason, Cause.LIMIT)
