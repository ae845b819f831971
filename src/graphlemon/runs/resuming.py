"""Going on with a run that exists, perhaps with new limits, an edited graph or nodes to redo."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graphlemon import paths
from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph.inputs import bind_inputs
from graphlemon.journal import (
    Journal,
    NodeRecord,
    RunJournal,
    RunRecord,
    Status,
)
from graphlemon.process.disk_space import resumable
from graphlemon.runs.current_settings import with_current_sandbox
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher, conclude, drive
from graphlemon.runs.manifests import Graph, examine
from graphlemon.runs.preparation import require_functions, script_of, with_final_branch
from graphlemon.runs.spec import Spec
from graphlemon.runs.wiring import wired


async def go_on(
    journal: Journal,
    owned: RunJournal,
    spec: Spec,
    watcher: Watcher,
    stale: Sequence[NodeRecord] = (),
    remarks: Sequence[str] = (),
) -> None:
    """Makes one more pass over a run, or the first over one that was submitted."""
    run, deployment = owned.run, deployment_of(journal, owned.run)
    journal.history.require_whole(run.id)
    first = spec.submission is not None
    spec, here, notices = await deployment.take_up(
        journal, run.id, with_final_branch(journal, spec)
    )
    if spec.manifest:
        require_functions(spec.manifest)
    async with wired(journal.home, run.id, here, deployment) as wiring:
        executor = await deployment.executor(
            journal, run, here, wiring.executor, unattended=watcher.is_service
        )
        wiring = replace(wiring, executor=executor)
        # These share a transaction with the event that says that the run resumed.
        owned.supersede(stale)
        owned.save_spec(spec.frozen())
        with resumable(run.id):
            await drive(journal, owned, here, wiring, watcher, [*notices, *remarks], first=first)


async def hand_over(
    journal: Journal, owned: RunJournal, spec: Spec, stale: list[NodeRecord]
) -> None:
    """Puts the run in the queue, for the service or the fleet to go on with."""
    await deployment_of(journal, owned.run).require_sandbox(journal.home, spec)
    if spec.needs_agents:
        journal.holds.probe_limits(owned.run.scripted)
    journal.queue.add(owned.run.id)
    owned.supersede(stale)
    owned.save_spec(spec.frozen())
    conclude(owned, Status.QUEUED)


async def edited_spec(
    journal: Journal,
    run: RunRecord,
    flags: Mapping[str, object],
    script: str | Path | None,
    graph: Graph | None,
) -> tuple[Spec, list[str]]:
    """The run's spec with what `resume` was given and today's sandbox settings, and notices."""
    journal.history.require_whole(run.id)
    spec, deployment = Spec.model_validate(journal.spec(run.id)), deployment_of(journal, run)
    changes: dict[str, object] = {"settings": spec.settings.overridden(flags)}
    if spec.task:
        changes["given_limits"] = tuple(dict.fromkeys([*spec.given_limits, *flags]))
    if script is not None:
        if spec.script is None:
            raise BadInput("This run uses a real model, and stays that way. Leave --script out.")
        new = script_of(script)
        files = (*spec.script.files, *(new.files if new else ()))
        changes["script"] = new and new.model_copy(update={"files": tuple(dict.fromkeys(files))})
    if graph is not None:
        if spec.task:
            raise BadInput("This run is a task, which draws its own graphs. Leave --graph out.")
        manifest = examine(graph, spec.folder, spec.library).require()
        has_source = spec.source is not None
        if deployment.uses_worktrees(manifest, in_repository=has_source) != has_source:
            raise BadInput(
                "The edit changes whether the graph runs in worktrees, so none of its results "
                "carry over. Start a new run."
            )
        given = {name: value for name, value in spec.inputs.items() if name in manifest.inputs}
        bind_inputs(manifest, given)
        changes |= {"manifest": manifest, "inputs": given}
    spec = spec.model_copy(update=changes)
    return await with_current_sandbox(journal, spec, deployment, run)


def rows_to_redo(owned: RunJournal, path: str) -> list[NodeRecord]:
    """The rows at, under and around a path. What follows from them is redone by its fingerprint."""
    rows = [row for row in owned.rows() if not row.superseded]
    if not any(row.path == path for row in rows):
        hint = did_you_mean(path, {row.path for row in rows})
        raise BadInput(
            f"Run {owned.run.id} has no node '{path}'.{hint} "
            f"`graphlemon show {owned.run.id} --nodes` lists them."
        )
    return [row for row in rows if paths.is_within(row.path, path) or _was_made_from(row, path)]


def _was_made_from(row: NodeRecord, path: str) -> bool:
    return paths.is_within(path, row.path) and not (row.attempt and paths.follows(path, row.path))
