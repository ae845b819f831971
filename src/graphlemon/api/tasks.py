"""Starting a task."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.factory.task import Land
from graphlemon.journal import Journal, Ticket
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process import supervising
from graphlemon.runs.driver import Watcher
from graphlemon.runs.new_runs import launch
from graphlemon.runs.new_tasks import TaskRequest, prepare_task
from graphlemon.runs.preparation import (
    new_id,
    refuse_made_up_answers,
    script_of,
)
from graphlemon.settings import home_folder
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
        land: As a new "branch", a "merge" onto the starting branch, or a "pr".
        approve_plan: Whether to wait for a person before any code is written.
        dirty: Whether to take uncommitted changes along.
        id: The run's id; by default a random one.
        script: A file that scripts the model, or "auto" for made-up answers.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Limits such as `budget` and `jobs`, in place of those in the settings.
    """
    flags = given_limits(limits)
    request = TaskRequest(task, issue, label, base, setup, test, land, approve_plan, dirty)
    refuse_made_up_answers(script, flags)
    home, scripted, after = home_folder(), script_of(script), ticket.after if ticket else ()
    with Journal(home) as journal, supervising(home):
        repository = await Repository.find(Path(repo or Path.cwd()))
        run_id = new_id(journal, id)
        new = await prepare_task(home, run_id, repository, request, flags, scripted, after)
        return await launch(journal, new, watcher, ticket)
