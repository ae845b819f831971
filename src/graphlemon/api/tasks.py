"""Starting a task, or a revision that takes a delivered one further."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.api.new_tasks import Given, prepare_task, refuse_made_up_answers, require_task
from graphlemon.api.runs import resume
from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.readiness import open_doubts
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Delivered, InBacklog, Task
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.limits import LIMITS, LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.project.learning.overrides import with_given
from graphlemon.runs.current_settings import settings_after
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import NewRun, enqueue, launch
from graphlemon.runs.merges.side_branches import as_it_failed
from graphlemon.runs.preparation import identities_of, new_id, script_of, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Land, Settings, home_folder, load_settings
from graphlemon.status.deliveries import last_revision
from graphlemon.status.views import RunView
from graphlemon.text import first_line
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
        new = await prepare_task(journal, repository, given, task, issue, label, after)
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
        last = last_revision(journal, id)
        earlier, branch = Spec.model_validate(journal.spec(last.id)), last.branch
        assert earlier.task is not None
        assert last.commit is not None
        assert branch is not None
        if earlier.script and script is None:
            raise BadInput(f"Run {last.id} was scripted, so its revision needs a --script too.")
        users, history = await Repository.find(earlier.folder), History.of(journal.nodes(last.id))
        root, landed, prd = users.root, history.last(Landed), history.last(Planned).prd
        assert prd is not None
        given = tuple(dict.fromkeys([*earlier.given_limits, *flags]))
        kept = earlier.settings.overridden(flags)
        settings, remarks = await _current_settings(home, root, kept, given, landed)
        run_id, library = new_id(journal, revision_id), Library.load(root)
        deployment = deployment_of(journal, last)
        repository, reaching = await deployment.delivered_to(home, earlier, settings)
        if earlier.task.land == "pr":
            # The forges' HTTP client is slow to import.
            from graphlemon.factory.delivery.pull_requests import catch_up

            await catch_up(repository, reaching, branch, earlier.task.target, run_id)
        if (tip := await repository.branch_tip(branch)) is None:
            raise BadInput(
                f"{last.repo} no longer has the branch {branch}. If it was merged, start a "
                "new task with `graphlemon do`."
            )
        tip, caught_up = await as_it_failed(journal, repository, branch, tip, run_id)
        source, notices = await take_source(home, repository, run_id, base=tip)
        source = source.replaced(**await identities_of(users))
        since = await repository.subjects(last.commit, source.base)
        left = [] if earlier.task.land == "merge" else open_doubts(history)
        task = Task(
            text=text,
            stations=load_stations(root, library),
            approve_plan=approve_plan or earlier.task.approve_plan,
            revises=Delivered(
                run_id=last.id, words=landed.words, prd=prd, commits_since=since, doubts=left
            ),
            branch=branch,
            project=landed.project and with_given(landed.project, settings, ["check", "format"]),
            # What was left for a person to read must not be merged under a ready revision.
            land="branch" if landed.not_merged else earlier.task.land,
            in_backlog=_place_of_revision(earlier.task),
            **earlier.task.model_dump(include={"target", "issue"}),
        )
        spec = Spec(folder=root, settings=settings, library=library, script=script_of(script))
        spec = spec.replaced(source=source, task=task, given_limits=given)
        submission = Submission(follows=None, notices=notices + caught_up + remarks)
        new = NewRun(run_id, first_line(text), spec, submission)
        if ticket or deployment.works_in_foreground:
            return await launch(journal, new, watcher, ticket)
        await enqueue(journal, new, None)
    return await resume(run_id, watcher=watcher)


def _place_of_revision(task: Task) -> InBacklog | None:
    """The doubts about its parents' merge come along with the task's others."""
    return task.in_backlog and task.in_backlog.model_copy(update={"doubts": []})


async def _current_settings(
    home: Path, root: Path, earlier: Settings, given: tuple[str, ...], landed: Landed
) -> tuple[Settings, list[str]]:
    """Today's settings with the task's commands and limits. Only `given` limits are not lowered."""
    limits, today = earlier.model_dump(include=set(LIMITS)), load_settings(home, root, {})
    limits |= {one: min(limits[one], getattr(today, one)) for one in LIMITS if one not in given}
    # The sandbox opens what a setting's line names, so a learnt one must not become a setting.
    lines = (
        earlier.model_dump(include={"setup", "test"}) if landed.project else dict(landed.commands)
    )
    kept = {name: line or None for name, line in lines.items()} | limits
    return await settings_after(root, earlier, today.overridden(kept))
