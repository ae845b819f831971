"""The merge queue: when its branch has moved on, a task is merged onto it and gated again."""

from graphlemon import paths
from graphlemon.engine.joins import join
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.delivery import carrying
from graphlemon.factory.delivery.landing import after_a_rewrite, set_aside, wait_for_unpushed
from graphlemon.factory.outputs import Merged
from graphlemon.factory.scope import TaskScope
from graphlemon.text import listed


class _CannotMerge(Exception):
    pass


async def merge(scope: TaskScope) -> Merged:
    await wait_for_unpushed(scope)
    if scope.task.carries:
        return await carrying.merge(scope)
    try:
        return await _merge(scope)
    except _CannotMerge as error:
        why = scope.hide(str(error))
    if scope.task.land == "auto":
        onto, base, commit = scope.origin, scope.base, scope.code
        return Merged(
            verdict="unmerged", problem=why, onto=onto, base=base, commit=commit, resolved=False
        )
    branch = await set_aside(scope, "unmerged")
    advice = await after_a_rewrite(scope, branch)
    how = f"but a merge of that {advice}" if advice else "for you to merge."
    raise failure(scope, f"{why}\nThe tested change is on {branch}, {how}")


async def _merge(scope: TaskScope) -> Merged:
    """Merges in the mirror and without the Benchmark, because a fixer may go on from the result."""
    branch, pin = scope.task.branch, f"{scope.run.id}/{scope.path}/:tip"
    tip = await scope.repository.branch_tip(branch)
    if tip is None or scope.first_parent is None:
        why = f"The branch {branch} was {'made' if tip else 'deleted'} after the task started."
        raise _CannotMerge(why)
    await scope.mirror.take(scope.repository, tip, pin=pin)
    scope = scope.in_mirror(scope.origin)
    is_rewritten = not await scope.repository.holds(tip, scope.origin)
    theirs = await _as_if_added(scope, tip) if is_rewritten else tip
    try:
        base = await join(scope.child(":scaffold"), [theirs, scope.base])
        commit = await join(scope.child(":change"), [base, scope.code])
    except NodeFailed as stop:
        raise _CannotMerge(f"On {branch}, {stop.failures[0].error}") from None
    assert base is not None
    assert commit is not None
    if is_rewritten:  # Only the files are kept, so that no dropped commit comes back.
        base = tip if base == theirs else await _moved(scope, base, tip)
        commit = await _moved(scope, commit, base)
    commit = await formatted(scope, scope.mirror, base, commit)
    rows = scope.run.journal.rows()
    resolved = any(row.kind == "agent" and paths.is_within(row.path, scope.path) for row in rows)
    return Merged(verdict="merged", onto=tip, base=base, commit=commit, resolved=resolved)


async def _as_if_added(scope: TaskScope, tip: str) -> str:
    """A rewritten tip as a child of the origin, so that a merge takes only the task's own edits."""
    mirror, theirs = scope.mirror, await _moved(scope, tip, scope.origin)
    trees = await mirror.git.text("log", "--format=%T", tip, f"^{scope.origin}", "--")
    if await mirror.tree(scope.origin) not in trees.split():
        # A resolver could bring back the very lines that the rewrite was meant to remove.
        tried = await mirror.merge([theirs, scope.code], pin=f"{scope.run.id}/{scope.path}/:tried")
        if tried.conflicts:
            why = f"The branch {scope.task.branch} was rewritten where the task changes it: "
            raise _CannotMerge(f"{why}{listed(tried.conflicts)}.")
    return theirs


async def _moved(scope: TaskScope, commit: str, parent: str) -> str:
    pin, message = f"{scope.run.id}/{scope.path}/:moved/{commit}", "Follow a rewritten branch"
    return await scope.mirror.squash(commit, parent, message=message, author=scope.author, pin=pin)
