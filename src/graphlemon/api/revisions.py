"""Taking a delivered task further."""

from pathlib import Path
from typing import Unpack

from graphlemon.api.runs import resume
from graphlemon.api.tasks import refuse_made_up_answers, require_task
from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Delivered, Task
from graphlemon.journal import Journal, RunRecord, Status, Ticket
from graphlemon.library import Library
from graphlemon.limits import LIMITS, LimitKeywords, given_limits
from graphlemon.process import supervising
from graphlemon.runs.current_settings import without_agents_edits
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.new_runs import NewRun, enqueue, launch
from graphlemon.runs.preparation import identities_of, new_id, script_of, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Settings, home_folder, load_settings
from graphlemon.status.views import RunView
from graphlemon.text import first_line
from graphlemon.workspace import Repository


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
        last = _last_revision(journal, id)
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
        source, notices = await take_source(home, repository, run_id, base=tip)
        source = source.replaced(**await identities_of(users))
        since = await repository.subjects(last.commit, source.base)
        task = Task(
            text=text,
            stations=load_stations(root, library),
            approve_plan=approve_plan or earlier.task.approve_plan,
            revises=Delivered(run_id=last.id, words=landed.words, prd=prd, commits_since=since),
            branch=branch,
            **earlier.task.model_dump(include={"land", "target", "issue"}),
        )
        spec = Spec(folder=root, settings=settings, library=library, script=script_of(script))
        spec = spec.replaced(source=source, task=task, given_limits=given)
        submission = Submission(follows=None, notices=notices + remarks)
        new = NewRun(run_id, first_line(text), spec, submission)
        if ticket or deployment.works_in_foreground:
            return await launch(journal, new, watcher, ticket)
        await enqueue(journal, new, None)
    return await resume(run_id, watcher=watcher)


async def _current_settings(
    home: Path, root: Path, earlier: Settings, given: tuple[str, ...], landed: Landed
) -> tuple[Settings, list[str]]:
    """Today's settings with the task's commands and limits. Only `given` limits are not lowered."""
    limits, today = earlier.model_dump(include=set(LIMITS)), load_settings(home, root, {})
    limits |= {one: min(limits[one], getattr(today, one)) for one in LIMITS if one not in given}
    kept = {name: line or None for name, line in landed.commands} | limits
    from_files = [name for name in today.model_dump() if name not in kept]
    return await without_agents_edits(root, from_files, earlier, today.overridden(kept))


def _last_revision(journal: Journal, id: str) -> RunRecord:
    """The run itself, or the newest that was delivered on top of it."""
    last = journal.run(id)
    if last.kind != "task" or last.status != Status.DONE:
        raise BadInput(
            f"Run {id} is not a delivered task, so there is nothing to revise. "
            f"See: graphlemon show {id}"
        )
    delivered = "task", Status.DONE, last.repo, last.branch
    for run in reversed(journal.runs()):
        if (run.kind, run.status, run.repo, run.branch) == delivered:
            revises = journal.spec(run.id)["task"].get("revises")
            last = run if revises and revises["run_id"] == last.id else last
    return last
