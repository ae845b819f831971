"""Starting a task, or a revision that takes a delivered one further."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.api.new_tasks import Given, prepare_task, refuse_made_up_answers, require_task
from graphlemon.api.revisions import prepare_revision
from graphlemon.api.runs import resume
from graphlemon.journal import Journal, Ticket
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import enqueue, launch
from graphlemon.runs.preparation import script_of
from graphlemon.settings import Land, home_folder
from graphlemon.status.deliveries import last_revision
from graphlemon.status.views import RunView
from graphlemon.workspace import Repository


async def run_task(
    task: str = "",
    *,
    issue: int | None = None,
    label: str | None = None,
    repo: str | PathLike[str] | None = None,
    base: str = "HEAD",
    setup: str | None = None,
    test: str | None = None,
    land: Land = "branch",
    approve_plan: bool = False,
    dirty: bool = False,
    id: str | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Takes a task to a tested branch. Raises `BadInput` if it cannot start.

    Args:
        task: What to change, in words. With an `issue`, it adds to the issue's text.
        issue: The number of an issue on the repository's forge to take the task from.
        label: Takes the issue only on this label's authority, and starts from the remote's branch.
        repo: The repository; by default the current folder's.
        base: The commit or branch to start from.
        setup: A shell line that prepares a worktree; by default it is found.
        test: A shell line that runs the test suite; by default it is found.
        land: As a new "branch", a "merge" onto the starting branch, or a "pr". With
            "auto", what is ready is merged, and the rest is left as a branch.
        approve_plan: Whether to wait for a person before any code is written.
        dirty: Whether to take uncommitted changes along.
        id: The run's id; by default a random one.
        script: A file that scripts the model, or "auto" for made-up answers.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Any limit of the settings, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags = given_limits(limits)
    if issue is None:
        require_task(task)
    refuse_made_up_answers(script, flags)
    given = Given(setup, test, flags, base, land, approve_plan, dirty, id, script_of(script))
    with Journal(home := home_folder()) as journal, supervising(home):
        repository = await Repository.find(Path(repo or Path.cwd()))
        after = ticket.after if ticket else ()
        is_attended = not (ticket and ticket.origin)
        new = await prepare_task(
            journal, repository, given, task, issue, label, after, is_attended=is_attended
        )
        return await launch(journal, new, watcher, ticket)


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
        **limits: Limits in place of the task's, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags, home = given_limits(limits), home_folder()
    require_task(text)
    refuse_made_up_answers(script, flags)
    with Journal(home) as journal, supervising(home):
        new = await prepare_revision(
            journal,
            id,
            text,
            revision_id=revision_id,
            script=script_of(script),
            flags=flags,
            approve_plan=approve_plan,
        )
        if ticket or deployment_of(journal, last_revision(journal, id)).works_in_foreground:
            return await launch(journal, new, watcher, ticket)
        await enqueue(journal, new, None)
    return await resume(new.id, watcher=watcher)
