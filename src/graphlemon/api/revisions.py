"""Taking a delivered task further."""

from pathlib import Path
from typing import Unpack

from graphlemon.api.runs import resume
from graphlemon.journal import Journal, Ticket
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process import supervising
from graphlemon.runs.driver import Watcher
from graphlemon.runs.new_runs import enqueue, launch
from graphlemon.runs.new_tasks import require_task
from graphlemon.runs.preparation import (
    refuse_made_up_answers,
)
from graphlemon.runs.revisions import last_revision, prepare_revision
from graphlemon.settings import home_folder
from graphlemon.status.views import RunView


async def revise(
    id: str,
    text: str,
    *,
    revision_id: str | None = None,
    approve_plan: bool = False,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """A new run that starts at the tip of a task's branch, and lands on that same branch.

    It keeps the task's limits unless new ones are given, and asks for approval if the task did.
    A limit that came from settings is lowered with them.

    Args:
        id: The delivered task. If it has revisions, this goes on from the latest.
        text: What to change, in words.
        revision_id: The new run's id; by default a random one.
        approve_plan: Whether to wait for a person before any code is written.
        script: A file that scripts the model. A scripted task's revision needs one.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Limits such as `budget` and `jobs`, in place of the task's.
    """
    flags, home = given_limits(limits), home_folder()
    require_task(text)
    refuse_made_up_answers(script, flags)
    with Journal(home) as journal, supervising(home):
        last = last_revision(journal, id)
        new = await prepare_revision(journal, last, revision_id, text, approve_plan, flags, script)
        if ticket or not last.in_fleet:
            return await launch(journal, new, watcher, ticket)
        await enqueue(journal, new, None)  # Its branch is in the exchange, so workers do its jobs.
    return await resume(new.id, watcher=watcher)
