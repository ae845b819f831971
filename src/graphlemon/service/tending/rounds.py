"""Taking a round as far as it goes now: queueing its runs, and wording its replies."""

import logging
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from graphlemon.api.revisions import prepare_revision
from graphlemon.errors import BadInput
from graphlemon.journal import ENDED, RunRecord, Status
from graphlemon.library import Library
from graphlemon.runs.launching import NewRun
from graphlemon.runs.preparation import take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.service.tending import base_conflicts, red_ci, reviews
from graphlemon.service.tending.pull import Pull
from graphlemon.service.tending.replies import about_revision
from graphlemon.service.tending.runs import LIMIT, TROUBLE, is_approved
from graphlemon.service.tending.state import Round, Thread
from graphlemon.text import listed

log = logging.getLogger(__name__)

_Prepare = Callable[[str], Awaitable[NewRun]]
_AT_LIMIT = (
    "I have reached my limit for this pull request, and have asked its owner whether to go on."
)

_BARE: dict[str, object] = {
    "copied": [],
    "env": [],
    "setup": None,
    "services": [],
    "repository_hooks": False,
}


class _NotYet(Exception):
    """The round waits for a run, or for a person's answer."""


async def advance(pull: Pull) -> bool:
    """Gives whether the round has ended."""
    assert pull.state.round is not None
    try:
        await _Steps(pull, pull.state.round, pull.state.rounds).take()
    except _NotYet:
        return False
    pull.state.round = None
    return True


@dataclass(frozen=True)
class _Steps:
    pull: Pull
    round: Round
    number: int

    async def take(self) -> None:
        journal, task_id, round = self.pull.journal, self.pull.task.id, self.round
        if round.threads:
            return await self._review()
        if round.red:
            prepare = partial(red_ci.prepare, journal, task_id, red=round.red)
            step, wanted = "ci", f"the failure of {listed(round.red.names)}."
        else:
            assert round.onto is not None
            prepare = partial(base_conflicts.prepare, journal, task_id, onto=round.onto)
            step, wanted = "merge", f"the conflict with {self.pull.request.base}."
        if not self.pull.runs.has(f"{step}{self.number}") and round.head != self.pull.request.head:
            return None  # Someone has pushed while the round waited, perhaps the very fix.
        run = await self._revision(step, prepare)
        # A new commit speaks for itself, and the description has its report.
        if not (run and run.commit):
            is_done = run and run.status == Status.DONE
            opening = "I found nothing to change for" if is_done else "I leave to a person"
            self.pull.state.say(f"reply/{self.number}", None, f"{opening} {wanted}")
        return None

    async def _review(self) -> None:
        run = await self._run("read", self._reading, is_revision=False)
        if run and run.status == Status.FAILED:  # The review is not lost: `resume` reads it.
            raise _NotYet
        if run is None or run.status == Status.CANCELLED:
            return
        readings = reviews.readings_of(run, self.round.threads)
        for thread, reading in readings:
            if reading.answer.strip() and not reading.change.strip():
                self._reply(thread, reading.answer)
        if changes := [(thread, one) for thread, one in readings if one.change.strip()]:
            revision = await self._revision("review", partial(self._asked, changes))
            for thread, one in changes:
                self._reply(thread, f"{one.answer}\n\n{about_revision(revision, one.change)}")

    def _reply(self, thread: Thread, text: str) -> None:
        last = thread.new[-1]
        self.pull.state.say(f"reply/{last.id}", last, text.strip())

    async def _reading(self, run_id: str) -> NewRun:
        pull, threads = self.pull, self.round.threads
        tip, fork = await pull.tip_and_fork()
        source, _ = await take_source(pull.journal.home, pull.repository, run_id, base=tip)
        spec = self._bare_spec().replaced(
            manifest=reviews.graph_for(threads),
            inputs=await reviews.inputs_for(pull.journal, pull.task, source, fork, threads),
            source=source,
        )
        title = f"Read the review of pull request {pull.request.number}"
        return NewRun(run_id, title, spec, Submission(follows=None, notices=[]))

    async def _asked(self, changes: list[tuple[Thread, reviews.Reading]], run_id: str) -> NewRun:
        return await prepare_revision(
            self.pull.journal,
            self.pull.task.id,
            reviews.request_for(changes),
            revision_id=run_id,
            script=self.pull.spec.script,
            flags={},
            asked_by="review",
        )

    def _bare_spec(self) -> Spec:
        """An agent's answers are public, so it gets no copied file and no variable."""
        pull = self.pull
        return Spec(
            folder=pull.spec.folder,
            settings=pull.settings.model_copy(update=_BARE),
            library=Library.load(pull.spec.folder),
            script=pull.spec.script,
            tends=pull.task.id,
        )

    async def _revision(self, kind: str, prepare: _Prepare) -> RunRecord | None:
        async def from_the_head(run_id: str) -> NewRun:
            await self.pull.follow_head()
            return await prepare(run_id)

        return await self._run(kind, from_the_head, is_revision=True)

    async def _run(self, kind: str, prepare: _Prepare, *, is_revision: bool) -> RunRecord | None:
        """The step's run, once it has ended. None if the person has given it up."""
        runs, step = self.pull.runs, f"{kind}{self.number}"
        if not runs.has(step):
            left = await self._dollars_left(is_revision=is_revision)
            try:
                new = await prepare(runs.id_for(step))
                await runs.queue(step, new._replace(spec=_within(new.spec, left)))
            except BadInput as error:
                await self._ask_for_help(error)
                return None
            log.info("%s is queued for %s.", new.id, self.pull.request.url)
            await runs.cancel(TROUBLE)
        if (run := runs.of(step)) and run.status not in ENDED:
            raise _NotYet
        return run

    async def _dollars_left(self, *, is_revision: bool) -> float:
        """At a limit it asks. A raised limit answers that too."""
        runs, settings, request = self.pull.runs, self.pull.settings, self.pull.request
        used = runs.used()
        left = settings.tend_budget - used.dollars
        has_room = left > 0 and (used.revisions < settings.tend_revisions or not is_revision)
        if has_room or used.is_fresh:
            await runs.cancel(LIMIT)
            return left if left > 0 else math.inf  # With no budget, each run is asked about.
        question = (
            f"Tending {request.url} has made {used.revisions} of {settings.tend_revisions} "
            f"revisions and spent ${used.dollars:.2f} of ${settings.tend_budget:.2f}, and there "
            "is more to do. Allow as much again?"
        )
        title = f"Go on with pull request {request.number}?"
        asked = await runs.ask(LIMIT, title, question, self._bare_spec())
        self.pull.state.say(f"reply/{asked.id}", None, _AT_LIMIT)
        raise _NotYet

    async def _ask_for_help(self, error: BadInput) -> None:
        """Returns only if the person would rather leave it. Until then, each look tries again."""
        request = self.pull.request
        question = f"Tending {request.url} cannot go on: {error}\nTry again? A refusal skips this."
        title = f"Pull request {request.number} needs you"
        kind = f"{TROUBLE}{self.number}-"
        asked = await self.pull.runs.ask(kind, title, question, self._bare_spec())
        if asked.status not in ENDED or is_approved(asked):
            raise _NotYet


def _within(spec: Spec, dollars: float) -> Spec:
    usual = spec.usual_budget or spec.settings.budget
    settings = spec.settings.model_copy(update={"budget": min(usual, dollars)})
    return spec.replaced(settings=settings, usual_budget=usual)
