"""The runs that are made for one pull request, and what they have used of its limits.

Each has a step's name as its origin, which the journal records together with the run. So a step
that was taken is found again after any kill.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from graphlemon.api.runs import cancel
from graphlemon.errors import BadInput
from graphlemon.graph.models import Manifest
from graphlemon.journal import ENDED, Journal, RunRecord, Status, Ticket
from graphlemon.runs.launching import NewRun, enqueue
from graphlemon.runs.preparation import new_id
from graphlemon.runs.spec import Spec, Submission

LIMIT, TROUBLE = "limit", "trouble"
"""The steps that are questions begin with these."""
_QUESTION = {"node_id": "go_on", "ask": "{{ inputs.question }}", "on_error": "continue"}


class Used(NamedTuple):
    revisions: int
    dollars: float
    is_fresh: bool
    """Whether the person has just said to go on, and nothing has been done on that yet."""


@dataclass(frozen=True)
class Runs:
    journal: Journal
    task_id: str
    nonce: str
    """It keeps them apart from those of a forgotten task with the same id."""

    def _origin(self, step: str) -> str:
        return f"tending/{self.task_id}/{self.nonce[:8]}/{step}"

    def has(self, step: str) -> bool:
        return self.journal.run_from(self._origin(step)) is not None

    def of(self, step: str) -> RunRecord | None:
        """None if it has not been made, or has been forgotten."""
        id = self.journal.run_from(self._origin(step))
        return next(iter(self.journal.runs_called([id] if id else [])), None)

    def steps(self, prefix: str = "") -> list[str]:
        start = f"origin/{self._origin('')}"
        return [key.removeprefix(start) for key in self.journal.memos.under(start + prefix)]

    def all(self, prefix: str = "") -> list[RunRecord]:
        """The newest comes first."""
        ids = self.journal.memos.under(f"origin/{self._origin(prefix)}").values()
        return self.journal.runs_called(list(ids))

    def id_for(self, step: str) -> str:
        try:
            return new_id(self.journal, f"{self.task_id}-{step}")
        except BadInput:  # It is taken, or too long.
            return new_id(self.journal, None)

    async def queue(self, step: str, new: NewRun) -> None:
        await enqueue(self.journal, new, Ticket(origin=self._origin(step)))

    def used(self) -> Used:
        """Counts from the person's last approval."""
        approved = next(filter(is_approved, self.all(LIMIT)), None)
        since = [x for x in self.all() if not approved or x.created_at > approved.created_at]
        dollars = sum(self.journal.browsing.costs([run.id for run in since]).values())
        revisions = sum(run.kind == "task" for run in since)
        is_fresh = approved is not None and not any(run.has_agents for run in since)
        return Used(revisions, dollars, is_fresh)

    async def ask(self, kind: str, title: str, question: str, like: Spec) -> RunRecord:
        """Gives the question that stands. A new one is put only if the last was approved."""
        last = next(iter(self.all(kind)), None)
        if last and last.status != Status.CANCELLED and not is_approved(last):
            return last
        step = f"{kind}{len(self.steps(kind)) + 1}"
        manifest = Manifest.model_validate({"inputs": {"question": True}, "nodes": [_QUESTION]})
        spec = like.replaced(manifest=manifest, inputs={"question": question}, script=None)
        new = NewRun(self.id_for(step), title, spec, Submission(follows=None, notices=[]))
        await self.queue(step, new)
        return self.journal.run(new.id)

    async def cancel(self, prefix: str = "") -> None:
        for run in (one for one in self.all(prefix) if one.status not in ENDED):
            with suppress(BadInput):  # It has ended meanwhile.
                await cancel(run.id)


def is_approved(question: RunRecord) -> bool:
    return question.status == Status.DONE and bool(question.result["go_on"])
