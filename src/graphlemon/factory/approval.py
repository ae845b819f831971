"""Unverified work merges only on a person's word."""

from graphlemon.engine.results import NodeFailed
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory.asking import propose
from graphlemon.factory.case import Case
from graphlemon.factory.landing import set_aside
from graphlemon.factory.unverified import not_shown
from graphlemon.graph.data import Json


def is_needed(case: Case) -> bool:
    """An approval holds through the merge queue, for the work and the doubts that it was given."""
    if case.task.land != "merge":
        return False
    approved: set[str] = set()
    for output in case.since("planner", "coder"):
        if output.get("resolved"):
            approved.clear()
        approved.update(output.get("approved", ()))
    return not approved.issuperset(_doubts(case))


async def ask(scope: Scope, case: Case) -> Json:
    doubts, branch = _doubts(case), await set_aside(scope, case, "unverified")
    question = "\n".join(
        [
            f"Merge this onto {case.task.branch}, though it is partly unverified?",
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
        return {"verdict": "approved", "branch": branch, "approved": doubts}
    problem = f"The author has read the change, and says: {note}"
    return {"verdict": "noted", "branch": branch, "problem": problem, "said": [note]}


def _doubts(case: Case) -> list[str]:
    return not_shown(case.latest("validator"), only_grave=True)
