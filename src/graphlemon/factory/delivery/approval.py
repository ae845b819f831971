"""Unverified work merges only on a person's word."""

from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.delivery.landing import set_aside
from graphlemon.factory.outputs import Approved, Validated
from graphlemon.factory.questions import propose
from graphlemon.factory.state import TaskScope


async def ask(scope: TaskScope) -> Approved:
    doubts = scope.state.history.last(Validated).not_shown(only_grave=True)
    branch = await set_aside(scope, "unverified")
    question = "\n".join(
        [
            f"Merge this onto {scope.state.task.branch}, though it is partly unverified?",
            *(f"- {doubt}" for doubt in doubts),
            f"\nThe work is on the branch {branch}. Approve to merge it, or reject to stop. A "
            "note sends it back to be changed.",
        ]
    )
    try:
        _, note = await propose(scope.child(":question"), scope.run.journal.secrets.hide(question))
    except NodeFailed:
        why = f"The merge was rejected. The work stays on {branch}."
        raise failure(scope, why, retry=False) from None
    if not note:
        return Approved(verdict="approved", branch=branch, approved=doubts)
    problem = f"The author has read the change, and says: {note}"
    return Approved(verdict="noted", branch=branch, problem=problem, said=[note])
