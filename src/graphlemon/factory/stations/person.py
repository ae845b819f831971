"""Where a task waits for its author."""

from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.artifacts import Prd
from graphlemon.factory.delivery.landing import deliver_aside
from graphlemon.factory.outputs import Answered, Planned
from graphlemon.factory.questions import ask, propose
from graphlemon.factory.state import TaskScope
from graphlemon.factory.stations import feedback
from graphlemon.text import head
from graphlemon.workspace import CannotCommit, Refused

_LONGEST_EVIDENCE = 5000
_AFTER_A_FAILURE = (
    "Approve to run another round. A note can guide the agents, change a requirement or correct a "
    "test. Reject to stop."
)
_ABOUT_A_PLAN = (
    "Approve to build it; a note is worked into the plan first. Reject with a note to see a "
    "revised plan, or without one to stop."
)


async def hand_over(scope: TaskScope, why: str) -> Answered:
    state = scope.state
    parts = [f"{why} Nothing has been delivered as done."]
    branch = None
    if await state.mirror.changes(state.base, state.code):
        try:
            branch = await _deliver_round(scope)
            parts.append(f"The Coder's work so far is on the branch {branch}.")
        except (Refused, CannotCommit) as error:
            why_not = scope.run.journal.secrets.hide(str(error))
            parts.append(f"The Coder's work so far could not be put on a branch. {why_not}")
    evidence = head(feedback.in_full(state, state.round), _LONGEST_EVIDENCE)
    note = await ask(scope.child(":question"), "\n\n".join([*parts, evidence]), _AFTER_A_FAILURE)
    plan = state.history.latest(Planned)
    if note and not (plan and plan.prd):  # It starts afresh, and gets no feedback.
        note = f"An earlier try had stopped here: {evidence}\nAnswer: {note}"
    return Answered(verdict="answered", branch=branch, said=[note] if note else [])


async def _deliver_round(scope: TaskScope) -> str:
    """Makes one commit, because earlier rounds may hold what a fixer had to take out."""
    state = scope.state
    run_id, suffix = scope.run.id, f"round{state.round}"
    commit = await state.mirror.squash(
        state.code,
        state.parent,
        message=f"Keep the unfinished work of round {state.round}\n\nGraphlemon-Run: {run_id}",
        author=state.author,
        pin=f"{run_id}/:{suffix}",
    )
    return await deliver_aside(scope, state.mirror, commit, suffix)


async def review_plan(scope: TaskScope, plan: Planned) -> tuple[bool, str]:
    """Whether the author approves the plan, and their note. With no note, the plan stands."""
    assert plan.prd is not None
    earlier = scope.state.history.latest(Planned)
    if earlier and earlier.verdict == "noted" and _powers(plan.prd) <= _powers(scope.state.prd):
        return True, ""
    try:
        return await propose(scope.child(":approval"), _in_brief(plan, plan.prd), _ABOUT_A_PLAN)
    except NodeFailed:
        why = "The plan was rejected. To have it revised, resume, and reject it with a note."
        raise failure(scope, why, retry=False) from None


def _powers(prd: Prd) -> set[str]:
    """What a plan unlocks or runs. An approval never covers more of that than it was shown."""
    commands = (one.command for one in prd.proved_by("command"))
    return {*prd.superseded_tests, *prd.may_change, *commands}


def _in_brief(plan: Planned, prd: Prd) -> str:
    lines = [
        f"Build this plan? {prd.title} (risk: {prd.risk})",
        "",
        prd.summary,
        "",
        prd.interface,
        "",
    ]
    lines += [f"{one.id} ({one.command or one.proof}): {one.text}" for one in prd.requirements]
    lists = {
        "Assumed": prd.assumptions,
        "Tests that may change": prd.superseded_tests,
        "Locked files that may change": prd.may_change,
        "Modules": [module.name for module in plan.sdd.modules] if plan.sdd else [],
        "Acceptance tests": plan.benchmark.files if plan.benchmark else [],
    }
    lines += ["", *(f"{label}: {'; '.join(items)}" for label, items in lists.items() if items)]
    return "\n".join(lines).strip()
