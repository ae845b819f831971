"""The runs that are made for one pull request, and what they have used of its limits.

Each has a step's name as its origin, which the journal records together with the run. So a step
that was taken is found again after any kill.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from graphlemon.api.runs import cancel
from graphlemon.errors import BadInput
from graphlemon.factory.tended import ORIGIN, TENDED
from graphlemon.journal import ENDED, Journal, RunRecord, Status, Ticket
from graphlemon.runs.launching import NewRun, enqueue
from graphlemon.runs.preparation import new_id
from graphlemon.service.tending.state import State

LIMIT, TROUBLE = "limit", "trouble"
"""The steps that are questions begin with these."""
READ = "read"
"""The steps that read a review begin with this. All others are revisions."""


class NotYet(Exception):
    """The round waits for a run, or for a person's answer."""


class Used(NamedTuple):
    revisions: int
    dollars: float
    is_fresh: bool
    """Whether the person has just said to go on, and nothing has been done on that yet."""


@dataclass(frozen=True)
class Runs:
    journal: Journal
    task_id: str
    state: State

    def save(self) -> None:
        key, value = TENDED + self.task_id, self.state.model_dump(mode="json")
        if self.journal.memos.get(key) != value:
            self.journal.memos.set(key, value)

    def _origin(self, step: str) -> str:
        # The nonce keeps them apart from those of a forgotten task with the same id.
        return f"{ORIGIN}{self.task_id}/{self.state.nonce[:8]}/{step}"

    @property
    def limit(self) -> str:
        """The step of the question that stands at a limit, or else of the next."""
        return f"{LIMIT}{self.state.limits + 1}"

    def has(self, step: str) -> bool:
        return self.journal.run_from(self._origin(step)) is not None

    def of(self, step: str) -> RunRecord | None:
        """None if it has not been made, or has been forgotten."""
        id = self.journal.run_from(self._origin(step))
        return next(iter(self.journal.runs_called([id] if id else [])), None)

    def steps(self, prefix: str = "") -> dict[str, str]:
        """Each with the id of its run."""
        start = f"origin/{self._origin('')}"
        found = self.journal.memos.under(start + prefix)
        return {key.removeprefix(start): id for key, id in found.items()}

    def paid_steps(self) -> list[str]:
        return [step for step in self.steps() if not step.startswith((LIMIT, TROUBLE))]

    def unfinished(self, prefix: str = "") -> list[str]:
        found = self.journal.runs_called(list(self.steps(prefix).values()))
        return [run.id for run in found if run.status not in ENDED]

    def id_for(self, step: str) -> str:
        try:
            return new_id(self.journal, f"{self.task_id}-{step}")
        except BadInput:  # It is taken, or too long.
            return new_id(self.journal, None)

    async def queue(self, step: str, new: NewRun) -> None:
        await enqueue(self.journal, new, Ticket(origin=self._origin(step)))

    def note_costs(self) -> None:
        steps = self.steps()
        costs = self.journal.browsing.costs(list(steps.values()))
        self.state.costs |= {step: costs[id] for step, id in steps.items() if costs.get(id)}

    def used(self) -> Used:
        """Counts from the person's last approval."""
        excused = self.state.excused
        since = set(self.paid_steps()).difference(excused or ())
        revisions = sum(not step.startswith(READ) for step in since)
        dollars = sum(self.state.costs.get(step, 0) for step in since)
        return Used(revisions, dollars, is_fresh=excused is not None and not since)

    async def cancel(self, prefix: str = "") -> None:
        for id in self.unfinished(prefix):
            with suppress(BadInput):  # It has ended meanwhile.
                await cancel(id)

    async def withdraw(self) -> None:
        """Stops all. If tending goes on later, it takes up afresh what the round had not done."""
        state = self.state
        state.limits += bool((asked := self.of(self.limit)) and asked.status not in ENDED)
        self.save()  # Or after a kill, our own cancelling would pass for the person's refusal.
        await self.cancel()
        if round := state.round:
            revision = self.of(f"{round.kind}{state.rounds}")
            if revision is None or revision.status == Status.CANCELLED:
                state.put_back(round)
                state.round = None
        self.save()
