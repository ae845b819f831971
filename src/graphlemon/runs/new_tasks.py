"""Turning what a user asks for into the run of a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from graphlemon.agents.scripted.script import Script
from graphlemon.errors import BadInput
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import MAX_TASK_CHARACTERS, Land, Task, with_answers
from graphlemon.graph.documents import measure
from graphlemon.jobs.delivery import branch_of
from graphlemon.library import Library
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.new_runs import NewRun
from graphlemon.runs.preparation import (
    take_source,
)
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_settings
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.branch_names import alternatives


@dataclass(frozen=True)
class TaskRequest:
    """The arguments of `run_task` that describe the task. Raises `BadInput` if they clash."""

    text: str
    issue: int | None
    label: str | None
    base: str
    setup: str | None
    test: str | None
    land: Land
    approve_plan: bool
    dirty: bool

    def __post_init__(self) -> None:
        land = self.land
        if self.issue is None:
            require_task(self.text)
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
    home: Path,
    run_id: str,
    repository: Repository,
    request: TaskRequest,
    limits: Mapping[str, object],
    script: Script | None,
    earlier: Sequence[str],
) -> NewRun:
    """`earlier` has the runs that must be done first. One of them may deliver the base."""
    task, base, root = request.text, request.base, repository.root
    issue, land, dirty = request.issue, request.land, request.dirty
    settings = load_settings(home, root, {"setup": request.setup, "test": request.test, **limits})
    library = Library.load(root)
    target = await repository.branch_named(base)
    after = _deliverer_of(base, earlier) if target is None else None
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
        # The forges' HTTP client is slow to import.
        from graphlemon.factory.delivery.pull_requests import preflight, read_issue

        if issue is not None:
            asked, remarks = await read_issue(repository, settings, issue, request.label)
            task = with_answers(asked, [task] if task.strip() else [])
            require_task(task)
        if target and land == "pr":
            branch, theirs, unlike = await preflight(repository, settings, run_id, target)
            if request.label is None:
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
        approve_plan=request.approve_plan,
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
        script=script,
        source=source,
        task=job,
        given_limits=tuple(limits),
    )
    return NewRun(run_id, first_line(task), spec, notices, follows, after)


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
