"""Starting a task."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack, get_args

from graphlemon.errors import BadInput
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import MAX_TASK_CHARACTERS, Land, Task, with_answers
from graphlemon.graph.documents import measure
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process import supervising
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.driver import Watcher
from graphlemon.runs.new_runs import NewRun, launch
from graphlemon.runs.preparation import new_id, script_of, take_source
from graphlemon.runs.spec import Spec, Submission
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
    if issue is None:
        require_task(task)
    _refuse_clashes(land, base, dirty=dirty)
    refuse_made_up_answers(script, flags)
    home, scripted = home_folder(), script_of(script)
    with Journal(home) as journal, supervising(home):
        repository = await Repository.find(Path(repo or Path.cwd()))
        run_id, root = new_id(journal, id), repository.root
        settings = load_settings(home, root, {"setup": setup, "test": test, **flags})
        library, target = Library.load(root), await repository.branch_named(base)
        after = _deliverer_of(base, ticket.after) if ticket and target is None else None
        if after:
            target, base = base, "HEAD"  # That branch will be there by the time that this starts.
        if target is None and land != "branch":
            raise BadInput(
                f"--land {land} needs a branch to land on, and {base} is not a local branch. "
                "Check one out, or name one with --base."
            )
        remarks: list[str] = []
        follows, branch = None if dirty else target, await name_branch(repository, run_id)
        if issue is not None or land == "pr":
            # The forges' HTTP client is slow to import.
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
        spec = Spec(folder=root, settings=settings, library=library, script=scripted)
        spec = spec.replaced(source=source, task=job, given_limits=tuple(flags))
        submission = Submission(follows=follows, notices=notices, after=after)
        new = NewRun(run_id, first_line(task), spec, submission)
        return await launch(journal, new, watcher, ticket)


def _refuse_clashes(land: Land, base: str, *, dirty: bool) -> None:
    if land not in get_args(Land):
        raise BadInput(f"--land cannot be {land!r}. Use one of: {', '.join(get_args(Land))}.")
    if dirty and land != "branch":
        raise BadInput(f"--land {land} would land your uncommitted changes too. Leave --dirty out.")
    if dirty and base != "HEAD":
        raise BadInput("--dirty takes your changes on top of HEAD, so it cannot go with --base.")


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


def refuse_made_up_answers(script: str | Path | None, limits: Mapping[str, object]) -> None:
    """With no budget no agent is asked, and a task only measures its baseline."""
    if script == "auto" and limits.get("budget") != 0:
        raise BadInput(
            "--script auto makes up answers and writes no code, so no task can pass with it. "
            "For a free trial run `graphlemon demo`, or give --script a file."
        )
