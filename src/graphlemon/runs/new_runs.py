"""Putting a new run in the journal, to be driven at once or queued."""

import time
from collections.abc import Sequence

from graphlemon.errors import BadInput
from graphlemon.journal import Journal, RunRecord, Status, Ticket
from graphlemon.notices.notifiers import notifying
from graphlemon.process.disk_space import resumable
from graphlemon.redaction import secrets_of_run
from graphlemon.runs.delivery_checks import require_deliverable
from graphlemon.runs.driver import Watcher, drive
from graphlemon.runs.sandboxing import require_sandbox
from graphlemon.runs.spec import Spec, Submission
from graphlemon.runs.stopping import in_foreground
from graphlemon.runs.wiring import wired
from graphlemon.status.views import RunView, view_run
from graphlemon.text import printable


async def start(
    journal: Journal, run_id: str, title: str, spec: Spec, watcher: Watcher, notices: Sequence[str]
) -> RunView:
    notices = [*notices, *await require_deliverable(journal.home, spec)]
    record = _record(run_id, title, spec, Status.RUNNING)
    async with notifying(journal), wired(journal.home, run_id, spec) as wiring:
        known = wiring.secrets.values
        with journal.create(record, spec.frozen(), known=known) as owned, resumable(run_id):
            try:
                work = drive(journal, owned, spec, wiring, watcher, notices, first=True)
                await in_foreground(journal, record, work)
            except BadInput:  # The task's baseline refused it, before any agent ran.
                journal.discard(run_id)
                raise
    return view_run(journal, run_id)


async def enqueue(
    journal: Journal,
    run_id: str,
    title: str,
    spec: Spec,
    submission: Submission,
    ticket: Ticket | None,
) -> RunView:
    """Without a ticket it joins no queue, and is the caller's to resume."""
    for earlier in ticket.after if ticket else ():
        journal.run(earlier)
    # Nobody would hear the refusal of a schedule's run or an issue's, so those wait in the queue.
    if not (journal.fleet or (ticket and ticket.origin)):
        await require_sandbox(journal.home, spec)
    record = _record(run_id, title, spec, Status.QUEUED)
    remarks = await require_deliverable(journal.home, spec, in_fleet=journal.fleet is not None)
    notices = [*submission.notices, *remarks]
    spec = spec.model_copy(
        update={"submission": submission.model_copy(update={"notices": notices})}
    )
    if journal.fleet:
        from graphlemon.runs.fleet_transfer import sent

        spec = await sent(journal.fleet, run_id, spec)
        record.in_fleet, record.repo = True, spec.exchange.url if spec.exchange else None
    known = secrets_of_run(journal.home, spec.settings, spec.folder).values
    with journal.create(record, spec.frozen(), ticket, known) as owned:
        if ticket:
            owned.note("run_queued", None, priority=ticket.priority, after=list(ticket.after))
            owned.flush()
    return view_run(journal, run_id)


def _record(run_id: str, title: str, spec: Spec, status: Status) -> RunRecord:
    return RunRecord(
        id=run_id,
        kind="task" if spec.task else "graph",
        title=printable(title),
        created_at=time.time(),
        scripted=spec.script is not None,
        has_agents=spec.needs_agents,
        status=status,
        repo=str(spec.folder) if spec.source else None,
    )
