"""Asking the owner: at a limit, and when a step cannot begin. A question is a run that waits.

One that was cancelled or forgotten counts as refused, so it is never put again unasked.
"""

import math
from typing import NoReturn

from graphlemon.errors import BadInput
from graphlemon.graph.models import Manifest
from graphlemon.journal import ENDED, RunRecord, Status
from graphlemon.runs.launching import NewRun
from graphlemon.runs.spec import Submission
from graphlemon.service.tending.pull import Pull
from graphlemon.service.tending.runs import LIMIT, TROUBLE, NotYet

_QUESTION = {"node_id": "go_on", "ask": "{{ inputs.question }}", "on_error": "continue"}
_AT_LIMIT = (
    "I have reached my limit for this pull request, and have asked its owner whether to go on."
)


async def dollars_left(pull: Pull, *, is_revision: bool) -> float:
    """At a limit it asks. A raised limit answers that too."""
    runs, state, settings, request = pull.runs, pull.state, pull.settings, pull.request
    if _is_approved(runs.of(runs.limit)):
        state.limits, state.excused = state.limits + 1, runs.paid_steps()
    used = runs.used()
    left = settings.tend_budget - used.dollars
    if used.is_fresh or (
        left > 0 and (used.revisions < settings.tend_revisions or not is_revision)
    ):
        state.limits += runs.has(runs.limit)
        runs.save()
        await runs.cancel(LIMIT)
        return left if left > 0 else math.inf  # With no budget, each run is asked about.
    question = (
        f"Tending {request.url} has made {used.revisions} of {settings.tend_revisions} "
        f"revisions and spent ${used.dollars:.2f} of ${settings.tend_budget:.2f}, and there "
        "is more to do. Allow as much again?"
    )
    if not runs.has(runs.limit):
        await _ask(pull, runs.limit, f"Go on with pull request {request.number}?", question)
    state.say(f"limit/{len(state.excused or ())}/{used.revisions}", None, _AT_LIMIT)
    raise NotYet


def is_given_up(pull: Pull, step: str) -> bool:
    """Trying a step costs requests, so one that is stuck waits for an answer or a push."""
    kind = _trouble_with(step)
    count = len(pull.runs.steps(kind))
    if not count or _is_approved(asked := pull.runs.of(f"{kind}{count}")):
        return False
    is_open = asked is not None and asked.status not in ENDED
    if is_open and pull.state.stuck_at == pull.request.head:
        raise NotYet
    return not is_open


async def ask_for_help(pull: Pull, step: str, error: BadInput) -> NoReturn:
    runs, request, kind = pull.runs, pull.request, _trouble_with(step)
    pull.state.stuck_at = request.head
    if not runs.unfinished(kind):
        title = f"Pull request {request.number} needs you"
        question = f"Tending {request.url} cannot go on: {error}\nTry again? A refusal skips this."
        await _ask(pull, f"{kind}{len(runs.steps(kind)) + 1}", title, question)
    raise NotYet


def _trouble_with(step: str) -> str:
    return f"{TROUBLE}-{step}-"


async def _ask(pull: Pull, step: str, title: str, question: str) -> None:
    manifest = Manifest.model_validate({"inputs": {"question": True}, "nodes": [_QUESTION]})
    spec = pull.bare_spec().replaced(manifest=manifest, inputs={"question": question}, script=None)
    new = NewRun(pull.runs.id_for(step), title, spec, Submission(follows=None, notices=[]))
    await pull.runs.queue(step, new)


def _is_approved(question: RunRecord | None) -> bool:
    return bool(question and question.status == Status.DONE and question.result["go_on"])
