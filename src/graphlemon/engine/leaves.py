"""Handing a job to the executor."""

import asyncio
from functools import partial

from graphlemon.agents.protocol import AgentUpdate, Queued, Report
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import TIMED, Work, attempt, recall
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import Job, JobKey, Outcome
from graphlemon.journal import NodeRecord


async def leaf(
    scope: Scope, kind: str, definition: Json, work: Work, *, timeout: float | None = None
) -> Result:
    """Journals work that takes a slot. Only leaves do, so nesting cannot deadlock."""
    fingerprint = scope.fingerprint(definition)
    if found := recall(scope, fingerprint):
        return found
    slots = scope.run.admission.slots
    await slots.take(scope.priority)  # `held` would slow a fan-out of quick nodes.
    try:
        return await attempt(scope, kind, fingerprint, work, timeout, reopen=False)
    finally:
        slots.release()


async def execute(
    scope: Scope, row: NodeRecord, job: Job, report: Report = lambda update: None
) -> Outcome:
    # Record first: recovery cannot find the work of a job that the journal never saw.
    scope.run.journal.save(row)
    await scope.run.journal.committed()
    key = JobKey(row.run_id, row.path, row.attempt)
    outcome = await scope.run.executor.execute(key, job, partial(_relay, row, report))
    row.commit, row.worktree = outcome.commit, outcome.worktree
    scope.run.disk_space.check()
    return outcome


def _relay(row: NodeRecord, report: Report, update: AgentUpdate) -> None:
    if not isinstance(update, Queued):
        report(update)
    elif (timed := TIMED.get()) and timed[0] is row:
        _, deadline, seconds = timed
        deadline.reschedule(None if update.waiting else asyncio.get_running_loop().time() + seconds)
