"""Setting a run going: a new one at once or through the queue, or one that exists already."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from graphlemon.errors import BadInput
from graphlemon.journal import Journal, NodeRecord, RunJournal, Status, Ticket
from graphlemon.process.disk_space import resumable
from graphlemon.redaction import secrets_of_run
from graphlemon.runs.deployment import LOCAL, deployment_for_queue, deployment_of
from graphlemon.runs.driver import Watcher, drive, in_foreground
from graphlemon.runs.executor_setup import wired
from graphlemon.runs.preparation import require_functions, with_final_branch, with_found_commands
from graphlemon.runs.sandboxing import unusable_paths
from graphlemon.runs.spec import Spec, Submission
from graphlemon.runs.work import Work
from graphlemon.status.looks import look_at
from graphlemon.status.views import RunView, view_run


class NewRun(NamedTuple):
    id: str
    title: str
    spec: Spec
    submission: Submission


async def launch(
    journal: Journal, new: NewRun, watcher: Watcher | None, ticket: Ticket | None
) -> RunView:
    """With a ticket the run is queued. Without one it is driven here until it ends or waits."""
    if ticket:
        await enqueue(journal, new, ticket)
        return view_run(journal, new.id)
    home, record = journal.home, new.spec.record(new.id, new.title, Status.RUNNING)
    spec, found = await with_found_commands(journal, new.spec, record.repo)
    spec, remarks = await LOCAL.submit(home, record, spec)
    notices = [*new.submission.notices, *found, *remarks, *unusable_paths(spec)]
    notifying = deployment_for_queue(journal).notifying(journal)
    async with notifying, wired(home, new.id, spec) as wiring:
        with journal.create(record, spec.frozen(), known=wiring.secrets.values) as owned:
            work = Work(journal, spec, watcher := watcher or Watcher(), go_on)
            driving = drive(journal, owned, spec, wiring, watcher, work, notices, first=True)
            try:
                with resumable(new.id):
                    await in_foreground(journal, owned, driving)
            except BadInput:  # The task's baseline refused it, before any agent ran.
                journal.discard(new.id)
                raise
    return await look_at(journal, new.id)


async def go_on(
    journal: Journal,
    owned: RunJournal,
    spec: Spec,
    watcher: Watcher,
    stale: Sequence[NodeRecord] = (),
    remarks: Sequence[str] = (),
) -> None:
    """Makes one more pass over a run, or the first over one that was submitted."""
    run, deployment = owned.run, deployment_of(journal, owned.run)
    journal.history.require_whole(run.id)
    first, spec = spec.submission is not None, with_final_branch(journal, spec)
    spec, here, notices = await deployment.take_up(journal, run.id, spec)
    if spec.manifest:
        require_functions(spec.manifest)
    async with wired(journal.home, run.id, here, deployment) as wiring:
        executor = await deployment.executor(
            journal, run, here, wiring.executor, unattended=watcher.is_service
        )
        wiring = replace(wiring, executor=executor)
        # These share a transaction with the event that says that the run resumed.
        owned.supersede(stale)
        owned.save_spec(spec.frozen())
        work, notices = Work(journal, here, watcher, go_on), [*notices, *remarks]
        with resumable(run.id):
            await drive(journal, owned, here, wiring, watcher, work, notices, first=first)


async def enqueue(journal: Journal, new: NewRun, ticket: Ticket | None) -> None:
    """Without a ticket the run joins no queue, and is the caller's to resume."""
    async with queued_and_owned(journal, new, ticket):
        pass


def require_earlier_runs(journal: Journal, ticket: Ticket | None) -> None:
    for earlier in ticket.after if ticket else ():
        journal.run(earlier)  # Raises if there is no such run.
        journal.backtests.refuse_side(earlier, "waited for", "submit --after")


@asynccontextmanager
async def queued_and_owned(
    journal: Journal, new: NewRun, ticket: Ticket | None
) -> AsyncIterator[RunJournal]:
    """No service can take the run before the end of the block."""
    home, deployment = journal.home, deployment_for_queue(journal)
    require_earlier_runs(journal, ticket)
    # Nobody would hear the refusal of a schedule's run or an issue's, so those wait in the queue.
    if not (ticket and ticket.origin):
        await deployment.require_sandbox(home, new.spec)
    record = new.spec.record(new.id, new.title, Status.QUEUED)
    spec = new.spec.replaced(submission=new.submission)
    spec, remarks = await deployment.submit(home, record, spec)
    assert spec.submission is not None
    spec.submission.notices.extend(remarks)
    known = secrets_of_run(home, spec.settings, spec.folder).values
    with journal.create(record, spec.frozen(), ticket, known) as owned:
        if ticket:
            owned.note("run_queued", None, priority=ticket.priority, after=list(ticket.after))
            owned.flush()
        yield owned
