"""The merge queue: when its branch has moved on, a task is merged onto it and gated again."""

import shlex

from graphlemon import paths
from graphlemon.engine.joins import join
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.delivery.landing import set_aside
from graphlemon.factory.outputs import Merged
from graphlemon.factory.state import TaskScope
from graphlemon.text import listed


async def merge(scope: TaskScope) -> Merged:
    """Merges in the mirror and without the Benchmark, because a fixer may go on from the result."""
    state = scope.state
    branch, pin = state.task.branch, f"{scope.run.id}/{scope.path}/:tip"
    tip = await state.repository.branch_tip(branch)
    if tip is None or state.parent is None:
        why = f"The branch {branch} was {'made' if tip else 'deleted'} after the task started."
        raise await _set_aside(scope, why)
    await state.mirror.take(state.repository, tip, pin=pin)
    scope = scope.in_mirror(state.origin)
    is_rewritten = not await state.repository.holds(tip, state.origin)
    theirs = await _as_if_added(scope, tip) if is_rewritten else tip
    try:
        base = await join(scope.child(":scaffold"), [theirs, state.base])
        commit = await join(scope.child(":change"), [base, state.code])
    except NodeFailed as stop:
        raise await _set_aside(scope, f"On {branch}, {stop.failures[0].error}") from None
    assert base is not None
    assert commit is not None
    if is_rewritten:  # Only the files are kept, so that no dropped commit comes back.
        base = tip if base == theirs else await _moved(scope, base, tip)
        commit = await _moved(scope, commit, base)
    rows = scope.run.journal.rows()
    resolved = any(row.kind == "agent" and paths.is_within(row.path, scope.path) for row in rows)
    return Merged(verdict="merged", onto=tip, base=base, commit=commit, resolved=resolved)


async def _as_if_added(scope: TaskScope, tip: str) -> str:
    """A rewritten tip as a child of the origin, so that a merge takes only the task's own edits."""
    state = scope.state
    mirror, theirs = state.mirror, await _moved(scope, tip, state.origin)
    trees = await mirror.git.text("log", "--format=%T", tip, f"^{state.origin}", "--")
    if await mirror.tree(state.origin) not in trees.split():
        # A resolver could bring back the very lines that the rewrite was meant to remove.
        tried = await mirror.merge([theirs, state.code], pin=f"{scope.run.id}/{scope.path}/:tried")
        if tried.conflicts:
            why = f"The branch {state.task.branch} was rewritten where the task changes it: "
            raise await _set_aside(scope, f"{why}{listed(tried.conflicts)}.")
    return theirs


async def _moved(scope: TaskScope, commit: str, parent: str) -> str:
    pin, message = f"{scope.run.id}/{scope.path}/:moved/{commit}", "Follow a rewritten branch"
    return await scope.state.mirror.squash(
        commit, parent, message=message, author=scope.state.author, pin=pin
    )


async def _set_aside(scope: TaskScope, why: str) -> NodeFailed:
    state = scope.state
    branch = await set_aside(scope, "unmerged")
    tip, how = await state.repository.branch_tip(state.task.branch), "for you to merge."
    if tip and state.parent and not await state.repository.holds(tip, state.parent):
        how = (
            "but a merge of that would bring back the commits that were rewritten. Take only its "
            f"own: git cherry-pick {state.parent[:12]}..{shlex.quote(branch)}"
        )
    return failure(scope, f"{why}\nThe tested change is on {branch}, {how}")
