"""Starting a backlog: its text is read here, and its run plans it and queues its tasks."""

import os
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.api.new_tasks import Given, prepare_task, refuse_made_up_answers, require_task
from graphlemon.bounded_reads import MAX_FILE_BYTES, TooLarge, decoded, read_bytes
from graphlemon.errors import BadInput
from graphlemon.factory.backlog import graph
from graphlemon.factory.backlog.backlog import Backlog, Contents, Part
from graphlemon.factory.backlog.plan import MAX_TASKS, FileOrPlan
from graphlemon.factory.backlog.reading import read_backlog, read_plan
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, Ticket
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.driver import Watcher, in_foreground
from graphlemon.runs.launching import NewRun, go_on, launch, queued_and_owned, require_earlier_runs
from graphlemon.runs.preparation import is_id, script_of
from graphlemon.runs.spec import Spec
from graphlemon.settings import Land, home_folder, load_settings
from graphlemon.status.views import RunView, view_run
from graphlemon.text import first_line
from graphlemon.workspace import Repository, Store


async def submit_backlog(
    ticket: Ticket,
    *,
    backlog: FileOrPlan | None = None,
    backlog_text: str | None = None,
    backlog_label: str | None = None,
    task: str = "",
    issue: int | None = None,
    dry_run: bool = False,
    plan_now: bool = True,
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
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """See `submit`. A `task` or an `issue` is planned whole, to find its questions."""
    flags, is_one_task = given_limits(limits), bool(task) or issue is not None
    if [backlog, backlog_text, backlog_label, is_one_task or None].count(None) != 3:
        raise BadInput("Submit one of these: a task, a backlog, or a backlog's label.")
    if dirty and not dry_run:
        raise BadInput("--dirty would put your changes on each task's branch. Commit them first.")
    if not dry_run:
        refuse_made_up_answers(script, {})
    given = Given(setup, test, flags, base, land, approve_plan, dirty, id, script_of(script))
    contents, origins = _read(backlog, backlog_text), list[str]()
    with Journal(home := home_folder()) as journal, supervising(home):
        require_earlier_runs(journal, ticket)
        repository = await Repository.find(Path(repo or Path.cwd()))
        planned = contents.plan.tasks if contents and contents.plan and not dry_run else ()
        new = await prepare_task(
            *(journal, repository, given, task, issue, backlog_label, ()),
            is_attended=not ticket.origin,
            reads_issues=backlog_label is not None or any(one.issue for one in planned),
        )
        spec, template = new.spec, new.spec.task
        assert template is not None
        at_forge = repository, spec.settings
        if not dry_run:
            await _require_free_ids(journal, repository, new.id)
        if backlog_label is not None:
            # The forges' HTTP client is slow to import.
            from graphlemon.factory.backlog.issues import read_labelled

            contents, origins = await read_labelled(*at_forge, backlog_label, journal.holder_of)
        elif contents and contents.plan and any(one.issue for one in planned):
            from graphlemon.factory.backlog.issues import origins_of

            origins = await origins_of(*at_forge, contents.plan, journal.holder_of)
        if contents is None:
            require_task(template.text)
            part = Part(text=template.text, title=first_line(template.text), issue=issue)
            contents = Contents(title=new.title, parts=[part], is_one_task=True)
        if isinstance(backlog, str | PathLike):
            contents = contents.model_copy(update={"file": await _committed(spec, Path(backlog))})
        frozen = Backlog(
            contents=contents,
            template=template.model_copy(update={"text": "", "issue": None}),
            follows=new.submission.follows,
            dry_run=dry_run,
            task_budget=load_settings(home, repository.root, {}).budget,
            priority=ticket.priority,
            after=ticket.after,
        )
        spec = spec.replaced(task=None, backlog=frozen)
        new = NewRun(new.id, contents.title, spec, new.submission.replaced(follows=None))
        ticket = Ticket(ticket.priority, origin=ticket.origin, takes=() if dry_run else (*origins,))
        # An open question takes an answer only once a pass has asked it.
        is_settled = contents.plan and not any(
            one.is_open or (watcher and watcher.clarify) for one in contents.plan.questions
        )
        if not plan_now or (is_settled and not dry_run):
            return await launch(journal, new, watcher, ticket)
        if dry_run:
            return await launch(journal, new, watcher, None)
        return await _plan_here(journal, new, ticket, watcher or Watcher())


async def _plan_here(journal: Journal, new: NewRun, ticket: Ticket, watcher: Watcher) -> RunView:
    """The run is in the queue from the start, so that a service goes on with it after a kill."""
    async with (
        deployment_for_queue(journal).notifying(journal),
        queued_and_owned(journal, new, ticket) as owned,
    ):
        spec = Spec.model_validate(journal.spec(new.id))
        try:
            await in_foreground(journal, owned, go_on(journal, owned, spec, watcher))
        except BadInput:  # There is no login, say, and nothing has been spent.
            journal.discard(new.id, ticket.takes)
            raise
    return view_run(journal, new.id)


def _read(given: FileOrPlan | None, text: str | None) -> Contents | None:
    if given is None:
        return None if text is None else read_backlog(text, "The backlog")
    if isinstance(given, Mapping):
        return read_plan(given, "The plan")
    try:
        text = decoded(read_bytes(Path(given), piped=True))
    except TooLarge:
        fix = "Commit the long parts to the repository, and point to them."
        raise BadInput(f"{given} is over the limit of {MAX_FILE_BYTES:,} bytes. {fix}") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{given}: {error}. A backlog is a text file in UTF-8.") from None
    return read_backlog(text, str(given))


async def _committed(spec: Spec, file: Path) -> str | None:
    """The file's path in the commit that the tasks start from, if it is there."""
    assert spec.source is not None
    path = Path(os.path.relpath(file.resolve(), spec.folder)).as_posix()
    return path if path in await Store(spec.source.mirror).files(spec.source.base) else None


async def _require_free_ids(journal: Journal, repository: Repository, backlog_id: str) -> None:
    """Its tasks' runs are named after it, hours later, when nobody could choose another id."""
    if not is_id(f"{graph.run_of(backlog_id, MAX_TASKS)}-carry99"):
        raise BadInput("A backlog's --id starts those of its tasks, so it may have 52 characters.")
    ids = [graph.run_of(backlog_id, number) for number in range(1, MAX_TASKS + 1)]
    own = re.compile(rf"refs/heads/({re.escape(branch_of(backlog_id))}-\d+)")
    branches = [found[1] for ref in await repository.refs() if (found := own.fullmatch(ref))]
    if taken := [run.id for run in journal.runs_called(ids)] or branches:
        raise BadInput(
            f"A task of this backlog would be named as {taken[0]} is. Choose another --id."
        )
