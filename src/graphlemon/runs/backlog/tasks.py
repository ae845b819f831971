"""The node of one task: it queues the task's run, follows it, and carries revised parents into it.

Each step first looks whether it has happened, so the node can be killed anywhere and run again.
"""

import asyncio
from collections.abc import Sequence
from itertools import count

from graphlemon.engine.call_functions import nesting
from graphlemon.engine.results import Waiting
from graphlemon.engine.steps import failure
from graphlemon.factory.backlog import graph
from graphlemon.factory.delivery.carrying import carrying
from graphlemon.factory.task import MERGING, InBacklog
from graphlemon.journal import Failure, Journal, RunRecord, Status, Ticket
from graphlemon.runs.backlog.scope import BacklogScope
from graphlemon.runs.backlog.starts import Start, start_from
from graphlemon.runs.delivery_checks import name_branch
from graphlemon.runs.spec import Spec, Submission
from graphlemon.status.deliveries import is_merged, last_revision
from graphlemon.text import first_line, listed

_LOOK_SECONDS = 0.25


@nesting
async def deliver(
    scope: BacklogScope, number: int, parents: list[list[str]], note: str = ""
) -> list[str]:
    """Gives the runs whose work a dependant must have. `parents` is what their nodes gave."""
    journal, run_id = scope.journal, graph.run_of(scope.run.id, number)
    wanted = list(dict.fromkeys(id for ids in parents for id in ids))
    if not journal.has(run_id):
        if journal.backlogs.has_made(scope.run.id, run_id):  # The person has given it up.
            return wanted
        start, title = Start(scope.source.base, []), scope.plan.tasks[number - 1].title
        if wanted:
            start = await start_from(scope, [*map(journal.run, wanted)], title)
        async with scope.queueing:
            await _queue_task(scope, number, wanted, start, note)
    elif journal.backlogs.of(run_id) != scope.run.id:
        why = f"Another run has taken the id {run_id}. Free it: graphlemon gc --forget {run_id}"
        raise failure(scope, why, retry=False)
    if not (await _done(scope, run_id)).branch:  # It found nothing to do.
        return wanted
    for carry_id in (f"{run_id}-carry{n}" for n in count(1)):
        last = last_revision(journal, run_id)
        if _parents_of(journal, last.id) == wanted or await _is_in(scope, last):
            break
        if not journal.has(carry_id):
            await _queue_carry(scope, carry_id, last, wanted)
        # One that failed on an earlier revision of the parents says nothing of this one.
        has_failed = journal.run(carry_id).status in (Status.FAILED, Status.CANCELLED)
        if not has_failed or _parents_of(journal, carry_id) == wanted:
            await _done(scope, carry_id)
    return [last.id]


FUNCTIONS = {graph.DELIVER: deliver}


def is_under_way(journal: Journal, run: RunRecord) -> bool:
    """Whether it will get further with no word from a person. One that has just ended counts."""
    entry = next((one for one in journal.queue.entries() if one.run_id == run.id), None)
    if run.status == Status.WAITING:
        return bool(entry and (entry.parked or entry.answered))
    return run.status != Status.INTERRUPTED or entry is not None


async def _done(scope: BacklogScope, run_id: str) -> RunRecord:
    """Stays while a resolver keeps the pass going, since no other pass can start meanwhile."""
    while (run := scope.journal.run(run_id)).ended_at is None and scope.run.admission.slots.busy:
        await asyncio.sleep(_LOOK_SECONDS)
    if run.status == Status.DONE:
        return run
    if run.ended_at is None:
        scope.awaited[scope.path] = run_id
        raise Waiting(waits=[Failure(scope.path, f"It is the run {run_id}.")])
    how = f"failed: {first_line(run.failures[0].error, 300)}" if run.failures else "was cancelled."
    raise failure(scope, f"{run_id} ({first_line(run.title, 80)}) {how}", retry=False)


def _parents_of(journal: Journal, run_id: str) -> list[str]:
    return InBacklog.model_validate(journal.spec(run_id)["task"]["in_backlog"]).parents


async def _is_in(scope: BacklogScope, delivery: RunRecord) -> bool:
    into = scope.backlog.template.target
    if into is None:
        return False
    return delivery.branch == into or await is_merged(
        scope.journal, scope.spec.repository, delivery, into
    )


async def _queue_task(
    scope: BacklogScope, number: int, parents: list[str], start: Start, note: str
) -> None:
    planned, template = scope.plan.tasks[number - 1], scope.backlog.template
    run_id, follows = graph.run_of(scope.run.id, number), scope.backlog.follows
    # Work that waits to be read must not be merged under a task that builds on it.
    land = "branch" if start.unmerged and template.land in MERGING else template.land
    if parents:
        follows = template.target if land in MERGING else None
    own_branch = await name_branch(scope.spec.repository, run_id)
    changes = {
        "text": graph.words_for(scope.plan, planned, note),
        "issue": planned.issue,
        "land": land,
        "branch": template.branch if land in MERGING else own_branch,
        "target": start.unmerged[0].branch if start.unmerged else template.target,
        "unborn": template.unborn and not parents,
        "in_backlog": _place(scope, parents, start),
    }
    spec = Spec.model_validate(scope.journal.spec(scope.run.id))
    budget = max(scope.backlog.task_budget, spec.settings.budget)
    spec = spec.replaced(
        backlog=None,
        task=template.model_copy(update=changes),
        settings=spec.settings.model_copy(update={"budget": budget}),
        given_limits=tuple(name for name in spec.given_limits if name != "budget"),
    )
    await _queue(scope, run_id, planned.title, spec, start.commit, follows)


async def _queue_carry(
    scope: BacklogScope, run_id: str, last: RunRecord, parents: list[str]
) -> None:
    journal, repository = scope.journal, scope.spec.repository
    assert last.branch is not None
    if (tip := await repository.branch_tip(last.branch)) is None:
        why = f"The branch {last.branch} is gone, so no revised parent can be carried into it."
        raise failure(scope, why, retry=False)
    spec = Spec.model_validate(journal.spec(last.id))
    assert spec.task is not None
    await scope.mirror.take(repository, tip, pin=f"{run_id}/:base")
    earlier = _start_of(journal, last.id)
    kept = [earlier] if await repository.holds(tip, earlier) else []
    start = await start_from(scope, [*map(journal.run, parents)], last.title, kept)
    await scope.mirror.pin(start.commit, f"{run_id}/:onto")
    revised = listed([one for one in parents if one not in _parents_of(journal, last.id)])
    text = f"Keep all of that working on the revised work under it ({revised})."
    task = carrying(journal, spec.task, last, start.commit)
    # The task's own stations and prompts are not kept for long.
    place, stations = _place(scope, parents, start), scope.backlog.template.stations
    task = task.model_copy(update={"text": text, "in_backlog": place, "stations": stations})
    spec = spec.replaced(task=task, library=scope.spec.library, script=scope.spec.script)
    # Tending may have left the last revision only the rest of its pull request's budget.
    spec = spec.replaced(settings=spec.settings.overridden({"budget": spec.usual_budget}))
    await _queue(scope, run_id, last.title, spec, tip, last.branch)


def _start_of(journal: Journal, run_id: str) -> str:
    """The commit with its parents' work on which a task stands, as of this revision."""
    spec = Spec.model_validate(journal.spec(run_id))
    assert spec.task is not None
    assert spec.source is not None
    if spec.task.carries and not spec.task.carries.base:
        return spec.task.carries.onto
    if (revises := spec.task.revises) and journal.has(revises.run_id):
        return _start_of(journal, revises.run_id)
    return spec.source.base


def _place(scope: BacklogScope, parents: Sequence[str], start: Start) -> InBacklog:
    return InBacklog(
        backlog=scope.run.id,
        into=scope.backlog.template.target,
        parents=list(parents),
        branches=[one.branch for one in start.unmerged if one.branch],
        doubts=start.doubts,
    )


async def _queue(
    scope: BacklogScope, run_id: str, title: str, spec: Spec, base: str, follows: str | None
) -> None:
    """`spec` is as it is stored, with the paths of the machine that submitted the backlog."""
    assert spec.source is not None
    await scope.mirror.pin(base, f"{run_id}/:base")
    uncommitted = tuple(one for one in spec.source.uncommitted if one == base)
    source = spec.source.replaced(base=base, uncommitted=uncommitted)
    spec = spec.replaced(source=source, submission=Submission(follows=follows, notices=[]))
    backlog, record = scope.run.journal.run, spec.record(run_id, title, Status.QUEUED)
    record.repo, record.in_fleet = backlog.repo, backlog.in_fleet
    ticket = Ticket(scope.backlog.priority, scope.backlog.after, backlog=backlog.id)
    with scope.journal.create(record, spec.frozen(), ticket, scope.run.journal.secrets.values):
        pass
