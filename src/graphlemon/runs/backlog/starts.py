"""The commit from which a dependant starts: its parents' delivered work, as it stands now."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.concerns import Doubt, Kind
from graphlemon.factory.delivery.merge_commits import merge_commit
from graphlemon.factory.delivery.resolutions import reviewed_join
from graphlemon.journal import RunRecord
from graphlemon.runs.backlog.scope import BacklogScope
from graphlemon.status.delivered_work import Work
from graphlemon.status.deliveries import is_merged, target_tips
from graphlemon.text import listed
from graphlemon.workspace import Export, Identity


@dataclass(frozen=True)
class Start:
    commit: str
    unmerged: list[RunRecord]
    """The parents whose work is only on their own branches."""
    doubts: list[Doubt] = field(default_factory=list)


async def start_from(
    scope: BacklogScope, parents: Sequence[RunRecord], title: str, kept: Sequence[str] = ()
) -> Start:
    """Several parents are merged. With an earlier merge `kept`, no conflict is resolved twice."""
    repository, mirror, tips = (
        scope.spec.repository,
        scope.mirror,
        dict[str, RunRecord | None].fromkeys(kept),
    )
    for parent in parents:
        tip, is_own = await _tip_of(scope, parent)
        await mirror.take(repository, tip, pin=f"{scope.run.id}/:taken/{tip}")
        tips[tip] = tips.get(tip) or (parent if is_own else None)
    independent = (await mirror.git.text("merge-base", "--independent", *tips)).split()
    heads = [tip for tip in tips if tip in independent]
    # A pull request goes into the first of these, which must not be under another.
    ordered = (tips[tip] for tip in dict.fromkeys([*heads, *tips]))
    unmerged = [parent for parent in ordered if parent]
    if len(heads) == 1:
        return Start(heads[0], unmerged)
    names = listed([parent.id for parent in parents])
    about = "\n".join(f"{parent.id}: {parent.title}" for parent in parents)
    try:
        joined = await reviewed_join(scope.child(":parents").on(None), heads, about)
    except NodeFailed as stop:
        into = scope.backlog.template.target
        branches = {one.branch if one in unmerged else into for one in parents}
        why = (
            f"It builds on {names}, and {stop.failures[0].error}.\nMerge one of "
            f"{listed(sorted(filter(None, branches)))} into another, then: "
            f"graphlemon resume {scope.run.id}"
        )
        raise failure(scope, why, retry=False) from None
    export = Export(repository, mirror, heads[0], scope.run.journal.secrets)
    message = f"Merge the work of {names}\n\nThe next task builds on it: {title}"
    commit = await merge_commit(
        export, joined.commit, heads, message, Identity(*scope.source.author), scope.run.id
    )
    doubts = [Doubt(kind=Kind.QUESTION, concern=one) for one in joined.concerns]
    return Start(commit, unmerged, doubts)


async def _tip_of(scope: BacklogScope, parent: RunRecord) -> tuple[str, bool]:
    """The tip of the branch that has the parent's work, and whether that is the parent's own."""
    assert parent.branch is not None
    repository, template = scope.spec.repository, scope.backlog.template
    into, own = template.target, await repository.branch_tip(parent.branch)
    # A pull request is merged on the remote, and the local target may not have it yet.
    stays = template.land == "pr" and own
    is_in = into and (
        parent.branch == into or await is_merged(scope.journal, repository, parent, into)
    )
    if into and is_in and not stays:
        local, work = await repository.branch_tip(into), Work(scope.journal, [parent])
        if tips := await target_tips(repository, into, local, [work]):
            return tips[0], False
    if own is None:
        why = (
            f"It builds on {parent.id}, whose branch {parent.branch} is gone. Put that back, at "
            f"{parent.commit}, then: graphlemon resume {scope.run.id}"
        )
        raise failure(scope, why, retry=False)
    return own, True
