"""Runs that exist already: resuming or cancelling one."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from graphlemon import paths
from graphlemon.api.graphs import require_functions
from graphlemon.errors import BadInput, Fault, did_you_mean
from graphlemon.graph.data import Json
from graphlemon.graph.inputs import bind_inputs
from graphlemon.journal import (
    ENDED,
    Journal,
    NodeRecord,
    Owned,
    RunJournal,
    RunRecord,
    Status,
)
from graphlemon.notices.notifiers import notifying
from graphlemon.process import supervising
from graphlemon.process.disk_space import resumable
from graphlemon.runs import fleet_transfer
from graphlemon.runs.current_settings import with_current_sandbox
from graphlemon.runs.driver import Watcher, conclude, drive
from graphlemon.runs.manifests import Graph, examine
from graphlemon.runs.preparation import following, script_of, settled
from graphlemon.runs.readiness import in_worktrees
from graphlemon.runs.sandboxing import require_sandbox
from graphlemon.runs.spec import Spec, flagged
from graphlemon.runs.stopping import in_foreground
from graphlemon.runs.wiring import Wiring, wired
from graphlemon.settings import home_folder
from graphlemon.status.views import RunView, view_run

_CANCEL_SECONDS = 30


async def resume(
    id: str,
    *,
    from_path: str | Sequence[str] = (),
    graph: Graph | None = None,
    jobs: int | None = None,
    budget: float | None = None,
    node_budget: float | None = None,
    max_agent_calls: int | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    queued: bool = False,
) -> RunView:
    """Continues a run. `from_path` redoes nodes, and `graph` redoes what an edit changed.

    It takes up the sandbox's settings as they are now.
    With `queued`, it returns at once and leaves the rest to the service.
    """
    home, redone = home_folder(), [from_path] if isinstance(from_path, str) else from_path
    flags = {"jobs": jobs, "budget": budget, "node_budget": node_budget}
    flags["max_agent_calls"] = max_agent_calls
    with Journal(home) as journal, supervising(home):
        async with nullcontext() if queued else notifying(journal):
            with journal.claim(id) as owned:
                if owned.run.status != Status.DONE or redone or graph is not None:
                    journal.history.require_whole(id)
                    spec = _revised(Spec.model_validate(journal.spec(id)), flags, script, graph)
                    spec, notices = await with_current_sandbox(home, spec, owned.run.waits)
                    stale = [row for path in redone for row in _redone(owned, path)]
                    if queued:
                        if not owned.run.in_fleet:
                            await require_sandbox(home, spec)
                        _hand_over(journal, owned, spec, stale)
                    else:
                        watcher = watcher or Watcher()
                        work = go_on(journal, owned, spec, watcher, stale, notices)
                        await in_foreground(journal, owned.run, work)
        return view_run(journal, id)


def _hand_over(journal: Journal, owned: RunJournal, spec: Spec, stale: list[NodeRecord]) -> None:
    if spec.needs_agents:
        journal.holds.probe_limits(owned.run.scripted)
    journal.queue.add(owned.run.id)
    owned.supersede(stale)
    owned.save_spec(spec.frozen())
    conclude(owned, Status.QUEUED)


async def go_on(
    journal: Journal,
    owned: RunJournal,
    spec: Spec,
    watcher: Watcher,
    stale: Sequence[NodeRecord] = (),
    remarks: Sequence[str] = (),
) -> None:
    """One more pass over a run, or the first over one that was submitted."""
    home, run = journal.home, owned.run
    if not (run.in_fleet or (spec.folder.is_dir() and journal.is_kept_here(run.id))):
        raise BadInput(
            f"The run works in {spec.folder}, which is gone or on another machine. "
            "Put it back, then resume."
        )
    journal.history.require_whole(run.id)
    first, spec = spec.submission is not None, following(journal, spec)
    spec, notices = await (fleet_transfer.taken_up if run.in_fleet else settled)(home, run.id, spec)
    here = await fleet_transfer.arrived(home, run.id, spec) if run.in_fleet else spec
    if spec.manifest:
        require_functions(spec.manifest)
    async with wired(home, run.id, here) as wiring:
        if run.in_fleet:
            wiring = await _with_workers(journal, run, here, wiring, watcher)
        # These share a transaction with the event that says that the run resumed.
        owned.supersede(stale)
        owned.save_spec(spec.frozen())
        with resumable(run.id):
            await drive(journal, owned, here, wiring, watcher, [*notices, *remarks], first=first)


async def _with_workers(
    journal: Journal, run: RunRecord, here: Spec, wiring: Wiring, watcher: Watcher
) -> Wiring:
    from graphlemon.fleet.executor import FleetExecutor
    from graphlemon.fleet.workflows import connect

    assert journal.fleet is not None
    # A worker waits for Temporal to come back. A person is told, as it may be a wrong key.
    client = await connect(journal.fleet, lazy=watcher.is_service)
    mirror = here.source.mirror if here.source else None
    executor = FleetExecutor(journal.fleet, client, journal, run, mirror, wiring.executor)
    return replace(wiring, executor=executor)


async def cancel(id: str) -> RunView:
    """Ends a run, whoever has it. Its work is kept, and `resume` can still take it up."""
    deadline, told = time.monotonic() + _CANCEL_SECONDS, None
    with Journal(home_folder()) as journal:
        deadline += journal.fleet.lost_after if journal.fleet else 0  # Its owner may be frozen.
        while (run := journal.run(id)).status != Status.CANCELLED:
            if run.status in (Status.DONE, Status.FAILED):
                raise BadInput(f"Run {id} has ended ({run.status}), so there is nothing to cancel.")
            if time.monotonic() > deadline:
                raise Fault(f"The process that has run {id} does not respond. End that process.")
            if not journal.is_owned(id):
                with suppress(Owned), journal.claim(id) as owned:
                    if owned.run.status not in ENDED:
                        conclude(owned, Status.CANCELLED)
                continue
            if told != run.epoch:
                journal.decisions.cancel(run)
                told = run.epoch
            await asyncio.sleep(0.05)
        return view_run(journal, id)


def show(id: str) -> RunView:
    """A run as it stands now."""
    with Journal(home_folder()) as journal:
        return view_run(journal, id)


def _revised(spec: Spec, flags: Json, script: str | Path | None, graph: Graph | None) -> Spec:
    changes: dict[str, Json] = {"settings": spec.settings.overridden(flags)}
    if spec.task:
        changes["given_limits"] = flagged(flags, spec.given_limits)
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
        if not spec.exchange and in_worktrees(manifest) != (spec.source is not None):
            raise BadInput(
                "The edit changes whether the graph runs in worktrees, so none of its results "
                "carry over. Start a new run."
            )
        given = {name: value for name, value in spec.inputs.items() if name in manifest.inputs}
        bind_inputs(manifest, given)
        changes |= {"manifest": manifest, "inputs": given}
    return spec.model_copy(update=changes)


def _redone(owned: RunJournal, path: str) -> list[NodeRecord]:
    """The rows at, under and around a path. What follows from them is redone by its fingerprint."""
    rows = [row for row in owned.rows() if not row.superseded]
    if not any(row.path == path for row in rows):
        hint = did_you_mean(path, {row.path for row in rows})
        raise BadInput(
            f"Run {owned.run.id} has no node '{path}'.{hint} "
            f"`graphlemon show {owned.run.id} --nodes` lists them."
        )
    return [row for row in rows if paths.is_within(row.path, path) or _holds(row, path)]


def _holds(row: NodeRecord, path: str) -> bool:
    """Whether the row's result was made from that at `path`."""
    return paths.is_within(path, row.path) and not (row.attempt and paths.follows(path, row.path))
