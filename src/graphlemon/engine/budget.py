"""The ceilings on spending: a node's, a run's, a backlog's and the day's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.journal import Cause, Journal, RunJournal
from graphlemon.journal.ledger import SMALLEST_SHARE, Refusal
from graphlemon.settings import HomeSettings, load_home_settings

USUAL_CAP = 16
_SEAT_POLL_SECONDS = 0.1


class Parked(GraphlemonError):
    """No agent can start until a person acts, or until `cause` has passed.

    `limit` names the run's setting that is used up, if a larger one would let the run go on.
    """

    def __init__(self, reason: str, cause: Cause | None = None, limit: str | None = None) -> None:
        super().__init__(reason)
        self.cause, self.limit = cause, limit


@dataclass(eq=False)
class Share:
    amount: float
    spent: float = 0.0
    counted: float = 0.0
    """What the agent had spent already, if it has outlived an earlier pass."""


class Budget:
    """Each running agent holds a share, so that together they cannot spend the remainder twice."""

    def __init__(self, ceiling: float, spent: float, slots: int) -> None:
        self._ceiling, self._spent, self._slots = ceiling, spent, slots
        self._shares: set[Share] = set()
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def share(self) -> AsyncIterator[Share]:
        while (free := self._unreserved()) < SMALLEST_SHARE:
            if not self._shares:
                raise Parked(
                    f"the budget of ${self._ceiling:g} is spent (${self._spent:.2f} so far). "
                    "Resume with a larger --budget.",
                    limit="budget",
                )
            self._returned.clear()
            await self._returned.wait()
        share = Share(max(free / max(1, self._slots - len(self._shares)), SMALLEST_SHARE))
        self._shares.add(share)
        try:
            yield share
        finally:
            self._shares.remove(share)
            self._spent += share.spent - share.counted
            self._returned.set()

    def _unreserved(self) -> float:
        held = sum(max(share.amount, share.spent) for share in self._shares)
        return self._ceiling - self._spent - held


def left_for_node(journal: RunJournal, path: str, ceiling: float) -> float:
    spent = sum(row.cost_usd for row in journal.at(path) if not row.superseded)
    if ceiling - spent < SMALLEST_SHARE:
        raise Parked(
            f"this node's budget of ${ceiling:g} is spent (${spent:.2f} so far). "
            "Resume with a larger --node-budget.",
            limit="node_budget",
        )
    return ceiling - spent


class Seats:
    """Admits a run's agents under the limits on all runs: the cap and the day's budget."""

    def __init__(
        self, journal: Journal, run: RunJournal, settings: HomeSettings, jobs: int
    ) -> None:
        self._ledger, self._run, self._ceiling = journal.ledger, run, settings.daily_budget
        self._home = journal.home
        self._cap = settings.max_agents or max(USUAL_CAP, jobs)
        self._asking = asyncio.Lock()

    @asynccontextmanager
    async def held(self, path: str, wanted: float) -> AsyncIterator[float]:
        """Gives the dollars that the agent may spend."""
        async with self._asking:
            while (granted := self._ask(path, wanted)) is Refusal.BUSY:
                await asyncio.sleep(_SEAT_POLL_SECONDS)
        if granted is Refusal.BACKLOG_SPENT:
            why = "its backlog's budget is spent. Resume the backlog with a larger --budget."
            raise Parked(why, Cause.BACKLOG)
        if isinstance(granted, Refusal):
            raise Parked(
                f"today's budget of ${self._ceiling:g}, for all runs, is spent. Resume tomorrow, "
                "or raise daily_budget in the config.toml of graphlemon's home.",
                Cause.DAY,
            )
        try:
            yield granted
        finally:
            self._run.free_seat(path)

    def _ask(self, path: str, wanted: float) -> float | Refusal:
        self._run.flush()  # Our own costs and freed seats count too.
        # A new daily_budget applies at once. A mistake in the file leaves the last one in force.
        with suppress(BadInput):
            self._ceiling = load_home_settings(self._home).daily_budget
        return self._ledger.seat(self._run.run, path, wanted, cap=self._cap, ceiling=self._ceiling)
