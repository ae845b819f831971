"""The merge queue: when its branch has moved on, a task is merged onto it and gated again."""

import shlex

from graphlemon import paths
from graphlemon.engine.joins import join
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory import baseline, validator
from graphlemon.factory.benchmark import taken_paths
from graphlemon.factory.case import Case
from graphlemon.factory.landing import set_aside
from graphlemon.graph.data import Json
from graphlemon.text import listed


async def merge(scope: Scope, case: Case) -> Json:
    """In the mirror and without the Benchmark, because a fixer may go on from the result."""
    branch, pin = case.task.branch, f"{scope.run.id}/{scope.path}/:tip"
    tip = await case.repository.branch_tip(branch)
    if tip is None or case.parent is None:
        why = f"The branch {branch} was {'made' if tip else 'deleted'} after the task started."
        raise await _set_aside(scope, case, why)
    await case.mirror.take(case.repository, tip, pin=pin)
    scope = case.within(scope, case.mirror, case.origin)
    is_rewritten = not await case.repository.holds(tip, case.origin)
    theirs = await _as_if_added(scope, case, tip) if is_rewritten else tip
    try:
        base = await join(scope.child(":scaffold"), [theirs, case.base])
        commit = await join(scope.child(":change"), [base, case.code])
    except NodeFailed as stop:
        raise await _set_aside(scope, case, f"On {branch}, {stop.failures[0].error}") from None
    assert base is not None
    assert commit is not None
    if is_rewritten:  # Only the files are kept, so that no dropped commit comes back.
        base = tip if base == theirs else await _moved(scope, case, base, tip)
        commit = await _moved(scope, case, commit, base)
    rows = scope.run.journal.rows()
    resolved = any(row.kind == "agent" and paths.is_within(row.path, scope.path) for row in rows)
    return {"verdict": "merged", "onto": tip, "base": base, "commit": commit, "resolved": resolved}


async def _as_if_added(scope: Scope, case: Case, tip: str) -> str:
    """A rewritten tip as a child of the origin, so that a merge takes only the task's own edits."""
    mirror, theirs = case.mirror, await _moved(scope, case, tip, case.origin)
    trees = await mirror.git.text("log", "--format=%T", tip, f"^{case.origin}", "--")
    if await mirror.tree(case.origin) not in trees.split():
        # A resolver could bring back the very lines that the rewrite was meant to remove.
        tried = await mirror.merge([theirs, case.code], pin=f"{scope.run.id}/{scope.path}/:tried")
        if tried.conflicts:
            why = f"The branch {case.task.branch} was rewritten where the task changes it: "
            raise await _set_aside(scope, case, f"{why}{listed(tried.conflicts)}.")
    return theirs


async def _moved(scope: Scope, case: Case, commit: str, parent: str) -> str:
    pin, message = f"{scope.run.id}/{scope.path}/:moved/{commit}", "Follow a rewritten branch"
    return await case.mirror.squash(commit, parent, message=message, author=case.author, pin=pin)


async def measure_again(scope: Scope, case: Case) -> Json:
    measured = await baseline.measure(scope, case)
    if taken := await taken_paths(case, case.code):
        problem = f"{case.task.branch} now has files of its own at {listed(taken)}."
        return {**measured, "verdict": "clashed", "problem": problem}
    return {**measured, "verdict": "measured_again"}


async def validate_again(scope: Scope, case: Case) -> Json:
    """A clean merge keeps its review. What a resolver wrote has had none."""
    review = None if case.latest("merge")["resolved"] else case.latest("validator")["review"]
    return await validator.validate(scope, case, review)


async def _set_aside(scope: Scope, case: Case, why: str) -> NodeFailed:
    branch = await set_aside(scope, case, "unmerged")
    tip, how = await case.repository.branch_tip(case.task.branch), "for you to merge."
    if tip and case.parent and not await case.repository.holds(tip, case.parent):
        how = (
            "but a merge of that would bring back the commits that were rewritten. Take only its "
            f"own: git cherry-pick {case.parent[:12]}..{shlex.quote(branch)}"
        )
    return failure(scope, f"{why}\nThe tested change is on {branch}, {how}")
