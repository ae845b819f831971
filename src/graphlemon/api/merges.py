"""Merging delivered branches."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.api.runs import resume
from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.factory.merging.records import Merge
from graphlemon.journal import Journal, RunRecord, Ticket
from graphlemon.library import Library
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.runs.deployment.fleet import places_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import NewRun, enqueue, launch
from graphlemon.runs.merges.preparation import prepared
from graphlemon.runs.merges.selection import RequestState, Selection, asked_for, select
from graphlemon.runs.preparation import new_id, script_of
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Settings, home_folder, load_settings
from graphlemon.status.branches import Branch, branches_of
from graphlemon.status.views import RunView
from graphlemon.text import listed
from graphlemon.workspace import Repository


async def merge(
    *ids: str,
    ready: bool = False,
    repo: str | PathLike[str] | None = None,
    setup: str | None = None,
    test: str | None = None,
    id: str | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Tests delivered branches together, and puts those that pass on their target.

    The run is `done` even if it set some aside. Its `result["complete"]` says that it did not.

    Args:
        *ids: Tasks, revisions or backlogs. To name one is to say that it has been read.
        ready: Takes only what is ready: of `ids`, or with none of the whole repository.
        repo: The repository; by default that of `ids`, or else the current folder's.
        setup: A shell line that prepares a worktree; by default the tasks' own.
        test: A shell line that runs the test suite; by default the tasks' own.
        id: The new run's id; by default a random one.
        script: A file that scripts the model, which only a conflict calls.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Any limit of the settings, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags, home, scripted = given_limits(limits), home_folder(), script_of(script)
    if not (ids or ready):
        raise BadInput("Name the tasks to merge, or give --ready. See: graphlemon report")
    with Journal(home) as journal, supervising(home):
        for one in ids:
            journal.backtests.refuse_side(one, "merged")
        named, run_id = [journal.run(one) for one in ids], new_id(journal, id)
        users = await _repository(journal, named, repo)
        lines = {"setup": setup, "test": test}
        given = {name: line for name, line in lines.items() if line is not None}
        settings = load_settings(home, users.root, flags | given)
        known, chosen = await _choose(journal, users, settings, named, ready=ready)
        library = Library.load(users.root)
        spec = Spec(folder=users.root, settings=settings, library=library, script=scripted)
        if chosen.branches:
            if ticket and journal.fleet and not chosen.branches[0].latest.in_fleet:
                raise BadInput(
                    f"These branches are in {users.root}, which the fleet cannot reach. Run "
                    "`graphlemon merge` there."
                )
            spec, targets, remarks = await prepared(
                journal, run_id, spec, chosen.branches, known, given
            )
        else:
            targets, remarks = [], []
        asked = Merge(targets=targets, left=chosen.left, notes=chosen.notes, named=not ready)
        title = f"Merge {listed([one.id for one in chosen.branches], 4) or 'nothing'}"
        submission = Submission(follows=None, notices=remarks)
        new = NewRun(run_id, title, spec.replaced(merge=asked), submission)
        if ticket or not any(one.latest.in_fleet for one in chosen.branches):
            return await launch(journal, new, watcher, ticket if targets else None)
        await enqueue(journal, new, None)
    return await resume(run_id, watcher=watcher)


async def _repository(
    journal: Journal, named: Sequence[RunRecord], given: str | PathLike[str] | None
) -> Repository:
    if len(places := {run.repo for run in named if run.repo}) > 1:
        raise BadInput(f"Those runs are in {listed(sorted(places))}. Merge each one's apart.")
    folders = [Path(journal.spec(run.id)["folder"]) for run in named[:1]]
    # A fleet's task may have been submitted on another machine.
    usual = folders[0] if folders and (folders[0].is_dir() or not named[0].in_fleet) else Path.cwd()
    found = await Repository.find(Path(given or usual))
    if places.difference(places_of(journal, found)):
        raise BadInput(f"Run {named[0].id} belongs to {named[0].repo}, and not to {found.root}.")
    return found


async def _choose(
    journal: Journal,
    users: Repository,
    settings: Settings,
    named: Sequence[RunRecord],
    *,
    ready: bool,
) -> tuple[list[Branch], Selection]:
    asked = asked_for(journal, named) if named else None
    found = []
    for place in [named[0].repo or ""] if named else places_of(journal, users):
        known = await branches_of(journal, place)
        chosen = select(known, asked, await _requests(journal, users, settings, known), ready=ready)
        found.append((known, chosen))
    (known, chosen), *others = sorted(found, key=lambda one: not one[1].branches)
    for _, other in others:
        chosen.left += other.left
        if later := listed([one.id for one in other.branches]):
            chosen.notes.append(f"Merge once more for those that are not the fleet's: {later}.")
    if not (chosen.branches or chosen.left or chosen.notes):
        chosen.notes.append(f"No task that began in {users.root} waits. See: graphlemon report")
    return known, chosen


async def _requests(
    journal: Journal, users: Repository, settings: Settings, known: Sequence[Branch]
) -> dict[str, RequestState]:
    """A pull request counts as open unless its forge says otherwise."""
    if not (requests := [one for one in known if one.waits and one.pull_request]):
        return {}
    # The forges' HTTP client is slow to import.
    from graphlemon.factory.delivery.pull_requests import reach

    found: dict[str, RequestState] = {one.id: "open" for one in requests}
    places: dict[tuple[str | None, str | None], list[Branch]] = {}
    for one in requests:
        its = settings.with_remotes_of(Settings.model_validate(journal.spec(one.id)["settings"]))
        places.setdefault((its.remote, its.upstream), []).append(one)
    for (remote, upstream), there in places.items():
        reaching = settings.model_copy(update={"remote": remote, "upstream": upstream})
        with suppress(GraphlemonError):
            async with reach(users, reaching) as (forge, _):
                for one in there:
                    if (now := await forge.find(one.name, one.into or "")) and not now.is_open:
                        found[one.id] = "merged" if now.is_merged else "closed"
    return found
