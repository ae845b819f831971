"""What a revision settles before it is launched, whoever asks for it."""

from collections.abc import Mapping
from pathlib import Path

from graphlemon.agents.scripted.script import Script
from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.readiness import open_doubts
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import AskedBy, Delivered, InBacklog, Task
from graphlemon.journal import Journal
from graphlemon.library import Library
from graphlemon.limits import LIMITS
from graphlemon.project.learning.overrides import with_given
from graphlemon.runs.current_settings import settings_after
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.launching import NewRun
from graphlemon.runs.merges.side_branches import as_it_failed
from graphlemon.runs.preparation import identities_of, new_id, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Settings, load_settings
from graphlemon.status.deliveries import last_revision
from graphlemon.text import first_line
from graphlemon.workspace import Repository


async def prepare_revision(
    journal: Journal,
    id: str,
    text: str,
    *,
    revision_id: str | None,
    script: Script | None,
    flags: Mapping[str, object],
    approve_plan: bool = False,
    asked_by: AskedBy = "person",
) -> NewRun:
    """`flags` are the limits that replace the task's."""
    home, last = journal.home, last_revision(journal, id)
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
    kept = earlier.settings.overridden({"budget": earlier.usual_budget, **flags})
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
        asked_by=asked_by,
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
    spec = Spec(folder=root, settings=settings, library=library, script=script)
    spec = spec.replaced(source=source, task=task, given_limits=given)
    submission = Submission(follows=None, notices=notices + caught_up + remarks)
    return NewRun(run_id, first_line(text), spec, submission)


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
    return await settings_after(root, earlier, today.overridden(kept).with_remotes_of(earlier))
