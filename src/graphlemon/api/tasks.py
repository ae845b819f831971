"""Starting a task."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

from graphlemon.errors import BadInput
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import MAX_TASK_CHARACTERS, Land, Task, with_answers
from graphlemon.graph.documents import measure
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.process import supervising
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.driver import Watcher
from graphlemon.runs.found_commands import with_found_commands
from graphlemon.runs.new_runs import enqueue, start
from graphlemon.runs.preparation import (
    new_id,
    refuse_made_up_answers,
    script_of,
    take_source,
)
from graphlemon.runs.spec import Spec, Submission, flagged
from graphlemon.settings import home_folder, load_settings
from graphlemon.status.views import RunView
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.branch_names import alternatives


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
    jobs: int | None = None,
    budget: float | None = None,
    node_budget: float | None = None,
    max_agent_calls: int | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
) -> RunView:
    """Takes a task to a tested branch. Raises `BadInput` if it cannot start.

    With a `ticket`, it only puts the task in the service's queue. With a `label`, the issue is
    taken only on that label's authority, and its pull request starts from the remote's branch.
    """
    if issue is None:
        require_task(task)
    if land not in get_args(Land):
        raise BadInput(f"--land cannot be {land!r}. Use one of: {', '.join(get_args(Land))}.")
    if dirty and land != "branch":
        raise BadInput(f"--land {land} would land your uncommitted changes too. Leave --dirty out.")
    if dirty and base != "HEAD":
        raise BadInput("--dirty takes your changes on top of HEAD, so it cannot go with --base.")
    refuse_made_up_answers(script, budget)
    home, scripted = home_folder(), script_of(script)
    limits = {"jobs": jobs, "budget": budget, "node_budget": node_budget}
    limits["max_agent_calls"] = max_agent_calls
    with Journal(home) as journal, supervising(home):
        repository = await Repository.find(Path(repo or Path.cwd()))
        root, run_id = repository.root, new_id(journal, id)
        settings = load_settings(home, root, {"setup": setup, "test": test, **limits})
        library = Library.load(root)
        target = await repository.branch_named(base)
        after = _deliverer_of(base, ticket.after) if ticket and target is None else None
        if after:
            target, base = base, "HEAD"  # That branch will be there by the time that this starts.
        if target is None and land != "branch":
            raise BadInput(
                f"--land {land} needs a branch to land on, and {base} is not a local branch. "
                "Check one out, or name one with --base."
            )
        remarks: list[str] = []
        follows = None if dirty else target
        branch = await name_branch(repository, run_id)
        if issue is not None or land == "pr":
            from graphlemon.factory.delivery.pull_requests import preflight, read_issue

            if issue is not None:
                asked, remarks = await read_issue(repository, settings, issue, label)
                task = with_answers(asked, [task] if task.strip() else [])
                require_task(task)
            if target and land == "pr":
                branch, theirs, unlike = await preflight(repository, settings, run_id, target)
                if label is None:
                    remarks += unlike
                else:  # Nobody is there to pull, or to hear that their commits would be published.
                    base, follows = theirs, None
        unborn = base == "HEAD" and await repository.head() is None
        job = Task(
            text=task,
            stations=load_stations(root, library),
            branch=target if target and land == "merge" else branch,
            land=land,
            target=target,
            issue=issue,
            approve_plan=approve_plan,
            unborn=unborn and not dirty,
        )
        source, notices = await take_source(
            home, repository, run_id, base=base, dirty=dirty, unborn=unborn, copied=settings.copied
        )
        notices += remarks if land == "merge" else renamed(run_id, branch) + remarks
        spec = Spec(
            folder=root,
            settings=settings,
            library=library,
            script=scripted,
            source=source,
            task=job,
            given_limits=flagged(limits),
        )
        title = first_line(task)
        if ticket:
            submission = Submission(follows=follows, notices=notices, after=after)
            return await enqueue(journal, run_id, title, spec, submission, ticket)
        spec, found = await with_found_commands(spec)
        return await start(journal, run_id, title, spec, watcher or Watcher(), notices + found)


def _deliverer_of(branch: str, runs: Sequence[str]) -> str | None:
    refs = [f"refs/heads/{branch}"]
    return next((run for run in runs if alternatives(branch_of(run), refs)), None)


def require_task(task: str) -> None:
    if not task.strip():
        raise BadInput("The task is empty. Say what you want changed.")
    if len(task) > MAX_TASK_CHARACTERS:
        raise too_long(f"The task has {len(task):,} characters")
    measure(task, "the task")


def too_long(found: str) -> BadInput:
    return BadInput(
        f"{found}, and the limit is {MAX_TASK_CHARACTERS:,} characters for a task. "
        "Commit the long parts to the repository, and point to them."
    )
