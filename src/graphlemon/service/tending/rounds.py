"""Taking a round as far as it goes now: queueing its runs, and wording its replies."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from graphlemon.api.revisions import prepare_revision
from graphlemon.errors import BadInput
from graphlemon.journal import ENDED, RunRecord, Status
from graphlemon.runs.launching import NewRun
from graphlemon.runs.preparation import take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.service.tending import base_conflicts, questions, red_ci, reviews
from graphlemon.service.tending.pull import Pull
from graphlemon.service.tending.replies import about_revision
from graphlemon.service.tending.runs import READ, TROUBLE, NotYet
from graphlemon.service.tending.state import Round, Thread
from graphlemon.text import listed

log = logging.getLogger(__name__)

_Prepare = Callable[[str], Awaitable[NewRun]]


async def advance(pull: Pull) -> bool:
    """Gives whether the round has ended."""
    assert pull.state.round is not None
    pull.runs.note_costs()
    try:
        await _Steps(pull, pull.state.round, pull.state.rounds).take()
    except NotYet:
        return False
    await pull.runs.cancel(TROUBLE)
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
            wanted = f"the failure of {listed(round.red.names)}."
        else:
            assert round.onto is not None
            prepare = partial(base_conflicts.prepare, journal, task_id, onto=round.onto)
            wanted = f"the conflict with {self.pull.request.base}."
        has_begun = self.pull.runs.has(f"{round.kind}{self.number}")
        if not has_begun and round.head != self.pull.request.head:
            return None  # Someone has pushed while the round waited, perhaps the very fix.
        run = await self._revision(prepare)
        # A new commit speaks for itself, and the description has its report.
        if not (run and run.commit):
            is_done = run and run.status == Status.DONE
            opening = "I found nothing to change for" if is_done else "I leave to a person"
            self.pull.state.say(f"reply/{self.number}", None, f"{opening} {wanted}")
        return None

    async def _review(self) -> None:
        run = await self._run(READ, self._reading)
        if run and run.status == Status.FAILED:  # The review is not lost: `resume` reads it.
            raise NotYet
        if run is None or run.status == Status.CANCELLED:
            return
        readings = reviews.readings_of(run, self.round.threads)
        for thread, reading in readings:
            if reading.answer.strip() and not reading.change.strip():
                self._reply(thread, reading.answer)
        if changes := [(thread, one) for thread, one in readings if one.change.strip()]:
            revision = await self._revision(partial(self._asked, changes))
            for thread, one in changes:
                self._reply(thread, f"{one.answer}\n\n{about_revision(revision, one.change)}")

    def _reply(self, thread: Thread, text: str) -> None:
        self.pull.state.say(thread.reply_key, thread.new[-1], text.strip())

    async def _reading(self, run_id: str) -> NewRun:
        pull, threads = self.pull, self.round.threads
        tip, fork = await pull.tip_and_fork()
        source, _ = await take_source(pull.journal.home, pull.repository, run_id, base=tip)
        spec = pull.bare_spec().replaced(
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

    async def _revision(self, prepare: _Prepare) -> RunRecord | None:
        async def from_the_head(run_id: str) -> NewRun:
            await self.pull.follow_head()
            return await prepare(run_id)

        return await self._run(self.round.kind, from_the_head)

    async def _run(self, kind: str, prepare: _Prepare) -> RunRecord | None:
        """The step's run, once it has ended. None if the person has given it up."""
        pull, runs, step = self.pull, self.pull.runs, f"{kind}{self.number}"
        if not runs.has(step):
            if questions.is_given_up(pull, step):
                return None
            if kind != READ and pull.is_being_revised():
                raise NotYet
            left = await questions.dollars_left(pull, is_revision=kind != READ)
            try:
                new = await prepare(runs.id_for(step))
                await runs.queue(step, new._replace(spec=_within(new.spec, left)))
            except BadInput as error:
                await questions.ask_for_help(pull, step, error)
            log.info("%s is queued for %s.", new.id, pull.request.url)
            await runs.cancel(TROUBLE)
        if (run := runs.of(step)) and run.status not in ENDED:
            raise NotYet
        return run


def _within(spec: Spec, dollars: float) -> Spec:
    usual = spec.usual_budget or spec.settings.budget
    settings = spec.settings.model_copy(update={"budget": min(usual, dollars)})
    return spec.replaced(settings=settings, usual_budget=usual)
