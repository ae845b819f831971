"""Taking a delivered task further."""

from pathlib import Path

from graphlemon.api.runs import resume
from graphlemon.api.tasks import require_task
from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Delivered, Task
from graphlemon.journal import Journal, RunRecord, Status, Ticket
from graphlemon.library import Library
from graphlemon.process import supervising
from graphlemon.runs.current_settings import without_agents_edits
from graphlemon.runs.driver import Watcher
from graphlemon.runs.fleet_transfer import stand_in_for
from graphlemon.runs.new_runs import enqueue, start
from graphlemon.runs.preparation import (
    new_id,
    people_of,
    refuse_made_up_answers,
    script_of,
    take_source,
)
from graphlemon.runs.spec import Spec, Submission, flagged
from graphlemon.settings import home_folder, load_settings
from graphlemon.status.views import RunView
from graphlemon.text import first_line
from graphlemon.workspace import Repository


async def revise(
    id: str,
    text: str,
    *,
    revision_id: str | None = None,
    approve_plan: bool = False,
    jobs: int | None = None,
    budget: float | None = None,
    node_budget: float | None = None,
    max_agent_calls: int | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
) -> RunView:
    """A new run that starts at the tip of a task's branch, and lands on that same branch.

    It keeps the task's limits unless new ones are given, and asks for approval if the task did.
    A limit that came from settings is lowered with them.
    """
    require_task(text)
    refuse_made_up_answers(script, budget)
    home = home_folder()
    with Journal(home) as journal, supervising(home):
        last = _last_revision(journal, id)
        earlier = Spec.model_validate(journal.spec(last.id))
        assert earlier.task is not None
        assert last.commit is not None
        assert last.branch is not None
        if earlier.script and script is None:
            raise BadInput(f"Run {last.id} was scripted, so its revision needs a --script too.")
        repository, branch = await Repository.find(earlier.folder), last.branch
        history = History.of(journal.nodes(last.id))
        landed, prd = history.last(Landed), history.last(Planned).prd
        assert prd is not None
        commands = {name: line or None for name, line in landed.commands}
        flags = {"jobs": jobs, "budget": budget, "max_agent_calls": max_agent_calls}
        flags["node_budget"] = node_budget
        given = flagged(flags, earlier.given_limits)
        limits = earlier.settings.overridden(flags).model_dump(include=set(flags))
        today = load_settings(home, repository.root, {}).model_dump()
        limits |= {name: min(limits[name], today[name]) for name in flags if name not in given}
        current = load_settings(home, repository.root, commands | limits)
        from_files = [name for name in current.model_dump() if name not in commands | limits]
        settings, remarks = await without_agents_edits(
            repository.root, from_files, earlier.settings, current
        )
        run_id, library = new_id(journal, revision_id), Library.load(repository.root)
        root, people = repository.root, await people_of(repository)
        reaching = settings
        if last.in_fleet:  # Its branch is in the exchange, and so the revision is a fleet's too.
            repository = await stand_in_for(home, earlier)
            reaching = settings.model_copy(update={"remote": None})
        if earlier.task.land == "pr":
            from graphlemon.factory.delivery.pull_requests import catch_up

            await catch_up(repository, reaching, branch, earlier.task.target, run_id)
        if (tip := await repository.branch_tip(branch)) is None:
            raise BadInput(
                f"{last.repo} no longer has the branch {branch}. If it was merged, start a "
                "new task with `graphlemon do`."
            )
        source, notices = await take_source(home, repository, run_id, base=tip)
        source, notices = source.model_copy(update=people), notices + remarks
        delivered = Delivered(
            run_id=last.id,
            words=landed.words,
            prd=prd,
            commits_since=await repository.subjects(last.commit, source.base),
        )
        task = Task(
            text=text,
            stations=load_stations(root, library),
            approve_plan=approve_plan or earlier.task.approve_plan,
            revises=delivered,
            branch=branch,
            **earlier.task.model_dump(include={"land", "target", "issue"}),
        )
        spec = Spec(
            folder=root,
            settings=settings,
            library=library,
            script=script_of(script),
            source=source,
            task=task,
            given_limits=given,
        )
        title = first_line(text)
        if not (ticket or last.in_fleet):
            return await start(journal, run_id, title, spec, watcher or Watcher(), notices)
        submission = Submission(follows=None, notices=notices)
        queued = await enqueue(journal, run_id, title, spec, submission, ticket)
    return queued if ticket else await resume(run_id, watcher=watcher)


def _last_revision(journal: Journal, id: str) -> RunRecord:
    """The run itself, or the newest that was delivered on top of it."""
    last = journal.run(id)
    if last.kind != "task" or last.status != Status.DONE:
        raise BadInput(
            f"Run {id} is not a delivered task, so there is nothing to revise. "
            f"See: graphlemon show {id}"
        )
    for run in reversed(journal.runs()):
        if (run.kind, run.status, run.repo, run.branch) == (
            "task",
            Status.DONE,
            last.repo,
            last.branch,
        ):
            revises = journal.spec(run.id)["task"].get("revises")
            last = run if revises and revises["run_id"] == last.id else last
    return last
