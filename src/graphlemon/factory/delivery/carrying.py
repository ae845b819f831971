"""A run that carries revised parents, or its pull request's base, into a delivered task.

It begins where that task ended, as if its landing had found the branch moved. So the merge queue's
stations gate it, a failure goes to the jury and a fixer, and a clean merge needs no agent.
"""

from collections.abc import Sequence

from graphlemon.engine.joins import join
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.artifacts import Prd
from graphlemon.factory.concerns import Concern, Doubt, Kind
from graphlemon.factory.delivery.merge_commits import merge_commit
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Coded, Landed, Merged, Output, Planned, Validated
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.task import Carry, Delivered, Task
from graphlemon.journal import Journal, RunRecord
from graphlemon.paths import is_within


def revisions_up_to(journal: Journal, run_id: str) -> list[str]:
    """A task's run and its revisions up to this one, as far back as the journal has them."""
    revises = Task.model_validate(journal.spec(run_id)["task"]).revises
    known = revises and journal.has(revises.run_id)
    return [*(revisions_up_to(journal, revises.run_id) if revises and known else []), run_id]


def carrying(
    journal: Journal,
    task: Task,
    last: RunRecord,
    onto: str,
    *,
    base: str = "",
    squashed: Sequence[str] = (),
) -> Task:
    """`task` as the one that follows `last`, and only merges `onto`. `Carry` explains the rest."""
    histories = [History.of(journal.nodes(one)) for one in revisions_up_to(journal, last.id)]
    landed, validated = histories[-1].last(Landed), histories[-1].last(Validated)
    prds = [plan.prd for one in histories if (plan := one.latest(Planned)) and plan.prd]
    tests = [path for one in histories for x in one.all(Validated)[-1:] for path in x.tests]
    validated = validated.model_copy(update={"tests": list(dict.fromkeys(tests))})
    # A full validation finds the other doubts again.
    doubts = [one for one in validated.doubts if one.kind is Kind.EARLIER]
    prd = _as_delivered(prds, validated.tests)
    since = task.revises.commits_since if base and task.revises else []
    account = histories[-1].last(Coded).account
    changes = {
        "asked_by": "base",
        "revises": Delivered(
            run_id=last.id, words=landed.words, prd=prd, commits_since=since, doubts=doubts
        ),
        "carries": Carry(
            onto=onto, base=base, squashed=list(squashed), validated=validated, account=account
        ),
        "branch": last.branch,
        "land": "pr" if task.land == "pr" else "branch",
        "project": landed.project,
        "approve_plan": False,
        "unborn": False,
    }
    return task.model_copy(update=changes)


def _as_delivered(prds: Sequence[Prd], tests: list[str]) -> Prd:
    """The acceptance tests are a part of the suite by now, and may have to follow the parents."""
    by_suite = {"proof": "existing_suite", "tests": tests, "unchanged": False}
    requirements = [
        one.model_copy(update=by_suite) if one.proof == "test" else one
        for one in prds[-1].requirements
    ]
    superseded = list(dict.fromkeys(id for prd in prds for id in prd.superseded_tests))
    changes = {"requirements": requirements, "superseded_tests": superseded, "may_change": tests}
    return prds[-1].model_copy(update=changes)


def base_merged_by(task: Task) -> str:
    """The name of the pull request's base, if the task's only job is to merge that."""
    return task.carries.base if task.carries else ""


async def recall(scope: TaskScope) -> Output:
    """The next of the visits that stand for the delivered task's."""
    assert scope.task.carries is not None
    assert scope.task.revises is not None
    carry, start = scope.task.carries, scope.start
    visits = (
        Planned(verdict="planned", prd=scope.task.revises.prd, commit=start),
        Coded(verdict="built", commit=start, account=carry.account),
        carry.validated.model_copy(update={"commit": start, "code": start}),
        Landed(verdict="behind"),
    )
    return visits[len(scope.history.visits)]


async def merge(scope: TaskScope) -> Merged:
    """Merges the work under the task, and whatever has reached its own branch meanwhile."""
    assert scope.task.carries is not None
    carry, branch = scope.task.carries, scope.task.branch
    theirs = onto = carry.onto
    if (tip := await scope.repository.branch_tip(branch)) is None:
        raise failure(scope, f"The branch {branch} is gone. Put it back, and resume.", retry=False)
    await scope.mirror.take(scope.repository, tip, pin=scope.pin(":tip"))
    # At first the code is an earlier tip, which the person may have reset since.
    code = [scope.code] * (scope.code != scope.start)
    if carry.squashed:
        # Git would take those for the task's own, and bring back what was edited out of them.
        theirs = await scope.mirror.as_if_merged(onto, carry.squashed, pin=scope.pin(":theirs"))
    try:
        commit = await join(scope.in_mirror(onto).child(":change").on(None), [tip, *code, theirs])
    except NodeFailed as stop:
        under = carry.base or "the branches that it builds on"
        fix = f"Merge {under} into {branch} yourself, and resume."
        raise failure(scope, f"{stop.failures[0].error}.\n{fix}", retry=False) from None
    assert commit is not None
    resolved = any(is_within(row.path, scope.path) for row in scope.rows("agent"))
    return Merged(
        verdict="merged", onto=onto, base=onto, commit=commit, resolved=resolved, over=tip
    )


async def commit_of(scope: TaskScope) -> tuple[str, str]:
    """The commit to deliver, which keeps all of the branch's, and the tip that it must replace."""
    merged, tested = scope.history.last(Merged), scope.history.last(Validated).commit
    store, over, message = scope.sealed, merged.over, "Merge the revised work that this builds on"
    if base := base_merged_by(scope.task):
        message = f"Merge branch '{base}' into {scope.task.branch}"
    heads = (await store.git.text("merge-base", "--independent", over, merged.onto)).split()
    if heads == [over] and await store.tree(over) == await store.tree(tested):
        return over, over  # The person has merged it.
    if coded := scope.history.all(Coded)[1:]:
        message += f"\n\nThe merge alone did not pass. {coded[-1].account}"
    parents = [over] if heads == [over] else [over, merged.onto]
    message += f"\n\nGraphlemon-Run: {scope.run.id}"
    export = scope.export_of(store)
    return await merge_commit(export, tested, parents, message, scope.author, scope.run.id), over


async def unreviewed(scope: TaskScope, commit: str) -> list[Doubt]:
    """The doubts about the work under a backlog's task, which its own review cannot settle."""
    found, carry = (
        list(scope.task.in_backlog.doubts if scope.task.in_backlog else ()),
        scope.task.carries,
    )
    if carry is None:
        return found
    # A fixer may adapt the task's own tests, which no gate then holds it to.
    under = carry.base or "the revised work under this task"
    reason = f"These tests were changed to follow {under}."
    found += [
        Doubt(kind=Kind.QUESTION, concern=Concern(path=one.path, reason=reason))
        for one in await scope.sealed.changes(scope.history.last(Merged).commit, commit)
        if one.path in carry.validated.tests
    ]
    return list(dict.fromkeys([*carry.validated.unreviewed, *found]))
