"""What a new task settles before it is launched. A backlog settles the same for all of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from graphlemon.agents.scripted.script import Script
from graphlemon.errors import BadInput
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import MAX_TASK_CHARACTERS, MERGING, Task, with_answers
from graphlemon.graph.documents import measure
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal
from graphlemon.library import Library
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.launching import NewRun
from graphlemon.runs.preparation import new_id, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Land, load_settings
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.branch_names import alternatives


@dataclass(frozen=True)
class Given:
    """The options that a task and a backlog share. `run_task` says what each means."""

    setup: str | None
    test: str | None
    limits: Mapping[str, object]
    base: str
    land: Land
    approve_plan: bool
    dirty: bool
    id: str | None
    script: Script | None

    def __post_init__(self) -> None:
        land = self.land
        if land not in get_args(Land):
            raise BadInput(f"--land cannot be {land!r}. Use one of: {', '.join(get_args(Land))}.")
        if self.dirty and land != "branch":
            raise BadInput(
                f"--land {land} would land your uncommitted changes too. Leave --dirty out."
            )
        if self.dirty and self.base != "HEAD":
            raise BadInput(
                "--dirty takes your changes on top of HEAD, so it cannot go with --base."
            )


async def prepare_task(
    journal: Journal,
    repository: Repository,
    given: Given,
    task: str,
    issue: int | None,
    label: str | None,
    waits_for: Sequence[str],
    *,
    is_attended: bool,
    reads_issues: bool = False,
) -> NewRun:
    """`reads_issues` is for a backlog that takes its tasks from the forge."""
    home, base, land, dirty = journal.home, given.base, given.land, given.dirty
    run_id, root = new_id(journal, given.id), repository.root
    settings = load_settings(home, root, {"setup": given.setup, "test": given.test, **given.limits})
    library, target = Library.load(root), await repository.branch_named(base)
    earlier, refs = waits_for if target is None else (), [f"refs/heads/{base}"]
    if after := next((run for run in earlier if alternatives(branch_of(run), refs)), None):
        target, base = base, "HEAD"  # That run delivers the branch before this one starts.
    if target is None and land != "branch":
        raise BadInput(
            f"--land {land} needs a branch to land on, and {base} is not a local branch. "
            "Check one out, or name one with --base."
        )
    remarks, unpushed = list[str](), list[str]()
    follows, branch = None if dirty else target, await name_branch(repository, run_id)
    if issue is not None or land == "pr" or reads_issues:
        # The forges' HTTP client is slow to import.
        from graphlemon.factory.delivery.forks import with_fork
        from graphlemon.factory.delivery.pull_requests import preflight, read_issue

        into = target if land == "pr" else None
        settings, remarks = await with_fork(repository, settings, into, is_attended=is_attended)
        if issue is not None:
            asked, about = await read_issue(repository, settings, issue, label)
            remarks += about
            task = with_answers(asked, [task] if task.strip() else [])
            require_task(task)
        if target and land == "pr":
            branch, theirs, unlike = await preflight(repository, settings, run_id, target)
            if label is None:
                remarks += unlike
                unpushed = await repository.commits(theirs, f"refs/heads/{target}")
            else:  # Nobody is there to pull, or to hear that their commits would be published.
                base, follows = theirs, None
    unborn = base == "HEAD" and await repository.head() is None
    job = Task(
        text=task,
        stations=load_stations(root, library),
        branch=target if target and land in MERGING else branch,
        land=land,
        target=target,
        unpushed=unpushed,
        issue=issue,
        approve_plan=given.approve_plan,
        unborn=unborn and not dirty,
    )
    source, notices = await take_source(
        home, repository, run_id, base=base, dirty=dirty, unborn=unborn, copied=settings.copied
    )
    notices += remarks if land == "merge" else renamed(run_id, branch) + remarks
    spec = Spec(folder=root, settings=settings, library=library, script=given.script)
    spec = spec.replaced(source=source, task=job, given_limits=tuple(given.limits))
    submission = Submission(follows=follows, notices=notices, after=after)
    return NewRun(run_id, first_line(task), spec, submission)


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
