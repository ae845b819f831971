"""Where a task waits for its author."""

from graphlemon.factory.artifacts import Demonstration, Prd
from graphlemon.factory.delivery.landing import deliver_aside, set_aside
from graphlemon.factory.outputs import Answered, Approved, Planned, Validated
from graphlemon.factory.questions import ask, propose
from graphlemon.factory.scope import TaskScope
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
    parts = [f"{why} Nothing has been delivered as done."]
    branch = None
    if await scope.mirror.changes(scope.base, scope.code):
        try:
            branch = await _deliver_round(scope)
            parts.append(f"The Coder's work so far is on the branch {branch}.")
        except (Refused, CannotCommit) as error:
            why_not = scope.hide(str(error))
            parts.append(f"The Coder's work so far could not be put on a branch. {why_not}")
    evidence = head(feedback.in_full(scope, scope.round), _LONGEST_EVIDENCE)
    note = await ask(scope.child(":question"), "\n\n".join([*parts, evidence]), _AFTER_A_FAILURE)
    plan = scope.history.latest(Planned)
    if note and not (plan and plan.prd):  # It starts afresh, and gets no feedback.
        note = f"An earlier try had stopped here: {evidence}\nAnswer: {note}"
    return Answered(verdict="answered", branch=branch, said=[note] if note else [])


async def _deliver_round(scope: TaskScope) -> str:
    """Makes one commit, because earlier rounds may hold what a fixer had to take out."""
    run_id, suffix = scope.run.id, f"round{scope.round}"
    message = f"Keep the unfinished work of round {scope.round}\n\nGraphlemon-Run: {run_id}"
    pin, parent = f"{run_id}/:{suffix}", scope.first_parent
    commit = await scope.mirror.squash(
        scope.code, parent, message=message, author=scope.author, pin=pin
    )
    return await deliver_aside(scope, scope.mirror, commit, suffix)


async def review_plan(scope: TaskScope, plan: Planned) -> tuple[bool, str]:
    """Whether the author approves the plan, and their note. With no note, the plan stands."""
    assert plan.prd is not None
    earlier = scope.history.latest(Planned)
    if earlier and earlier.verdict == "noted" and _powers(plan.prd) <= _powers(scope.prd):
        return True, ""
    question = _in_brief(plan, plan.prd)
    rejected = "The plan was rejected. To have it revised, resume, and reject it with a note."
    return await propose(scope.child(":approval"), question, _ABOUT_A_PLAN, rejected=rejected)


def _powers(prd: Prd) -> set[str]:
    """What a plan unlocks or runs. An approval never covers more of that than it was shown."""
    commands = (one.command for one in prd.proved_by("command"))
    shown = (_as_run(one) for one in prd.demonstrations)
    return {*prd.superseded_tests, *prd.may_change, *commands, *shown}


def _as_run(one: Demonstration) -> str:
    return f"{one.command}, then open {one.page}" if one.page else one.command


def _in_brief(plan: Planned, prd: Prd) -> str:
    lines = [
        f"Build this plan? {prd.title} (risk: {prd.risk})\n\n{prd.summary}\n\n{prd.interface}\n"
    ]
    lines += [f"{one.id} ({one.command or one.proof}): {one.text}" for one in prd.requirements]
    lines += [f"Demonstration ({_as_run(one)}): {one.title}" for one in prd.demonstrations]
    lists = {
        "Assumed": prd.assumptions,
        "Tests that may change": prd.superseded_tests,
        "Locked files that may change": prd.may_change,
        "Modules": [module.name for module in plan.sdd.modules] if plan.sdd else [],
        "Acceptance tests": plan.benchmark.files if plan.benchmark else [],
    }
    lines += ["", *(f"{label}: {'; '.join(items)}" for label, items in lists.items() if items)]
    return "\n".join(lines).strip()


async def approve_merge(scope: TaskScope) -> Approved:
    """Unverified work merges only on a person's word."""
    doubts = scope.history.last(Validated).not_shown(only_grave=True)
    branch = await set_aside(scope, "unverified")
    bullets = "".join(f"- {doubt}\n" for doubt in doubts)
    question = (
        f"Merge this onto {scope.task.branch}, though it is partly unverified?\n{bullets}\n"
        f"The work is on the branch {branch}. Approve to merge it, or reject to stop. A note "
        "sends it back to be changed."
    )
    rejected = f"The merge was rejected. The work stays on {branch}."
    _, note = await propose(scope.child(":question"), scope.hide(question), rejected=rejected)
    if not note:
        return Approved(verdict="approved", branch=branch, approved=doubts)
    problem = f"The author has read the change, and says: {note}"
    return Approved(verdict="noted", branch=branch, problem=problem, said=[note])
