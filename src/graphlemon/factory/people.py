"""Where a task waits for its author."""

from graphlemon.engine.results import NodeFailed
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory import feedback
from graphlemon.factory.artifacts import Prd
from graphlemon.factory.asking import ask, propose
from graphlemon.factory.case import Case
from graphlemon.factory.landing import deliver_aside
from graphlemon.graph.data import Json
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


async def hand_over(scope: Scope, case: Case, why: str) -> Json:
    parts = [f"{why} Nothing has been delivered as done."]
    branch = None
    if await case.mirror.changes(case.base, case.code):
        try:
            branch = await _deliver_round(scope, case)
            parts.append(f"The Coder's work so far is on the branch {branch}.")
        except (Refused, CannotCommit) as error:
            why_not = scope.run.journal.secrets.hide(str(error))
            parts.append(f"The Coder's work so far could not be put on a branch. {why_not}")
    evidence = head(feedback.in_full(case, case.round), _LONGEST_EVIDENCE)
    note = await ask(scope.child(":question"), "\n\n".join([*parts, evidence, _AFTER_A_FAILURE]))
    if note and not (case.plan and case.plan["prd"]):  # It starts afresh, and gets no feedback.
        note = f"An earlier try had stopped here: {evidence}\nAnswer: {note}"
    return {"verdict": "answered", "branch": branch, "said": [note] if note else []}


async def _deliver_round(scope: Scope, case: Case) -> str:
    """In one commit, because earlier rounds may hold what a fixer had to take out."""
    run_id, suffix = scope.run.id, f"round{case.round}"
    commit = await case.mirror.squash(
        case.code,
        case.parent,
        message=f"Keep the unfinished work of round {case.round}\n\nGraphlemon-Run: {run_id}",
        author=case.author,
        pin=f"{run_id}/:{suffix}",
    )
    return await deliver_aside(scope, case, case.mirror, commit, suffix)


async def review_plan(scope: Scope, case: Case, plan: Json) -> Json:
    """What the author's answer changes in the Planner's output: nothing, if the plan stands."""
    earlier = case.plan
    if earlier and earlier["verdict"] == "noted" and _powers(plan) <= _powers(earlier):
        return {}
    question = f"{plan_in_brief(plan)}\n\n{_ABOUT_A_PLAN}"
    try:
        approved, note = await propose(scope.child(":approval"), question)
    except NodeFailed:
        why = "The plan was rejected. To have it revised, resume, and reject it with a note."
        raise failure(scope, why, retry=False) from None
    if not note:
        return {}
    return {
        "verdict": "noted" if approved else "sent_back",
        "problem": f"The author has read the plan, and says: {note}",
        "said": [*plan["said"], note],
    }


def _powers(plan: Json) -> set[str]:
    """What a plan unlocks or runs. An approval never covers more of that than it was shown."""
    prd = Prd.model_validate(plan["prd"])
    commands = (one.command for one in prd.proved_by("command"))
    return {*prd.superseded_tests, *prd.may_change, *commands}


def plan_in_brief(plan: Json) -> str:
    prd = Prd.model_validate(plan["prd"])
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
        "Modules": [module["name"] for module in (plan["sdd"] or {}).get("modules", ())],
        "Acceptance tests": (plan["benchmark"] or {}).get("files", ()),
    }
    lines += ["", *(f"{label}: {'; '.join(items)}" for label, items in lists.items() if items)]
    return "\n".join(lines).strip()
