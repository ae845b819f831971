"""Turning a delivered task and more words into the run of a revision."""

from collections.abc import Mapping
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Delivered, Task
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.library import Library
from graphlemon.limits import LIMITS
from graphlemon.runs.current_settings import without_agents_edits
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.new_runs import NewRun
from graphlemon.runs.preparation import (
    identities_of,
    new_id,
    script_of,
    take_source,
)
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_settings
from graphlemon.text import first_line
from graphlemon.workspace import Repository


async def prepare_revision(
    journal: Journal,
    last: RunRecord,
    wanted_id: str | None,
    text: str,
    approve_plan: bool,
    flags: Mapping[str, object],
    script: str | Path | None,
) -> NewRun:
    home = journal.home
    earlier = Spec.model_validate(journal.spec(last.id))
    assert earlier.task is not None
    assert last.commit is not None
    assert last.branch is not None
    if earlier.script and script is None:
        raise BadInput(f"Run {last.id} was scripted, so its revision needs a --script too.")
    users = await Repository.find(earlier.folder)
    root, branch = users.root, last.branch
    history = History.of(journal.nodes(last.id))
    landed, prd = history.last(Landed), history.last(Planned).prd
    assert prd is not None
    commands = {name: line or None for name, line in landed.commands}
    given = tuple(dict.fromkeys([*earlier.given_limits, *flags]))
    limits = earlier.settings.overridden(flags).model_dump(include=set(LIMITS))
    today = load_settings(home, root, {}).model_dump()
    limits |= {name: min(limits[name], today[name]) for name in LIMITS if name not in given}
    current = load_settings(home, root, commands | limits)
    from_files = [name for name in current.model_dump() if name not in commands | limits]
    settings, remarks = await without_agents_edits(root, from_files, earlier.settings, current)
    run_id, library = new_id(journal, wanted_id), Library.load(root)
    repository, reaching = await deployment_of(journal, last).delivered_to(home, earlier, settings)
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
    source = source.model_copy(update=await identities_of(users))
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
    return NewRun(run_id, first_line(text), spec, notices + remarks)


def last_revision(journal: Journal, id: str) -> RunRecord:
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
