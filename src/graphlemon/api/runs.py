"""Runs that exist already: resuming, cancelling, answering or showing one."""

import asyncio
import shlex
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Unpack, cast

from graphlemon import paths
from graphlemon.api.manifests import Graph, examine
from graphlemon.engine.kinds.ask import APPROVAL, already_answered
from graphlemon.errors import BadInput, Fault, did_you_mean
from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.graph.inputs import bind_inputs
from graphlemon.graph.schemas import mismatch
from graphlemon.journal import (
    ENDED,
    UNFINISHED,
    Event,
    Journal,
    NodeRecord,
    Owned,
    RunJournal,
    RunRecord,
    Status,
)
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.runs.current_settings import with_current_sandbox
from graphlemon.runs.deployment import deployment_for_queue, deployment_of
from graphlemon.runs.driver import Watcher, conclude, in_foreground
from graphlemon.runs.launching import go_on
from graphlemon.runs.preparation import script_of
from graphlemon.runs.spec import Spec
from graphlemon.settings import home_folder
from graphlemon.status.looks import look_at, look_now
from graphlemon.status.run_secrets import secrets_of
from graphlemon.status.views import RunView, view_run

_CANCEL_SECONDS = 30


async def resume(
    id: str,
    *,
    from_path: str | Sequence[str] = (),
    graph: Graph | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    queued: bool = False,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Continues a run, with the sandbox's settings as they are now.

    Args:
        id: The run's id.
        from_path: The paths of nodes to redo, with all that follows from them.
        graph: An edited manifest. Only what the edit changed is redone.
        script: A new script, for a run whose model is scripted.
        watcher: Hears the run's events, and may answer its questions.
        queued: Whether to return at once, and leave the run to the service.
        **limits: New limits for the run, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags, redone = given_limits(limits), [from_path] if isinstance(from_path, str) else from_path
    with Journal(home := home_folder()) as journal, supervising(home):
        journal.backtests.refuse_side(id, "resumed alone", "resume")
        async with nullcontext() if queued else deployment_for_queue(journal).notifying(journal):
            with journal.claim(id) as owned:
                if owned.run.status == Status.DONE and not redone and graph is None:
                    return await look_at(journal, id)
                spec, notices = await _edited_spec(journal, owned.run, flags, script, graph)
                if spec.backtest and redone:
                    raise BadInput("A backtest's results are not redone. Start a new backtest.")
                stale = [row for path in redone for row in _rows_to_redo(owned, path)]
                if spec.backlog:
                    stale = _to_try_again(owned)
                    await _resume_tasks(journal, owned.run, redone, script, flags)
                if queued:
                    await deployment_of(journal, owned.run).require_sandbox(home, spec)
                    if spec.needs_agents:
                        journal.holds.probe_limits(owned.run.scripted)
                    journal.queue.add(id)
                    owned.supersede(stale)
                    owned.save_spec(spec.frozen())
                    conclude(owned, Status.QUEUED)
                else:
                    work = go_on(journal, owned, spec, watcher or Watcher(), stale, notices)
                    await in_foreground(journal, owned, work)
        return await look_at(journal, id)


async def cancel(id: str) -> RunView:
    """Ends a run, whoever has it, with any tasks or sides of its. `resume` can still take it up.

    Args:
        id: The run's id.
    """
    with Journal(home_folder()) as journal:
        journal.backtests.refuse_side(id, "cancelled alone", "cancel")
        await _cancel(journal, id)
        parts = journal.backlogs.tasks(id, Status.QUEUED, *UNFINISHED)
        if sides := journal.backtests.sides(id):
            # Every command that drives a run imports this module, and few need the table.
            from graphlemon.status.backtests.account import judged_sides

            judged = judged_sides(journal.run(id))
            parts += [one for one in sides if one not in judged]
        # The last in the queue go first, or the service would start them in the freed slots.
        for part in reversed(parts):
            with suppress(BadInput):  # It has ended meanwhile.
                await _cancel(journal, part)
        return view_run(journal, id)


async def _cancel(journal: Journal, id: str) -> None:
    deadline = time.monotonic() + _CANCEL_SECONDS + deployment_for_queue(journal).lost_after
    told = None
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


def answer(id: str, value: Json, path: str | None = None) -> str:
    """Records the answer to a waiting question, and gives its path. A second one is refused.

    Args:
        id: The run's id.
        value: What fits the question's schema. An approval is `{"approved": True, "note": "…"}`.
        path: The question's path, which is needed only if several are open.
    """
    measure(value, "the answer")
    with Journal(home_folder()) as journal:
        journal.backtests.refuse_side(id, "answered")
        question = _question(journal, id, path)
        schema = question.inputs["schema"]
        if why := mismatch(value, APPROVAL if schema is None else schema):
            fix = "Use --approve or --reject" if schema is None else "Give --value JSON that does"
            raise BadInput(f"{question.path}: the answer does not fit its schema: {why}. {fix}.")
        if journal.queue.has(id):
            with ThreadPoolExecutor() as thread:  # The caller may be inside an event loop.
                thread.submit(asyncio.run, _store_current_sandbox(journal.home, id)).result()
        whole = {"note": "", **value} if schema is None else value
        if first := journal.decisions.answer(question, whole):
            raise BadInput(f"{_answered(journal, first)} To end the run: graphlemon cancel {id}")
        return question.path


def show(id: str) -> RunView:
    """A run as it stands now.

    Args:
        id: The run's id.
    """
    with Journal(home_folder()) as journal:
        return look_now(journal, id)


async def _resume_tasks(
    journal: Journal,
    backlog: RunRecord,
    redone: Sequence[str],
    script: str | Path | None,
    flags: Mapping[str, object],
) -> None:
    """A backlog that has ended tries its ended tasks again, as a graph does its failed nodes."""
    if redone:
        raise BadInput(
            "A backlog's tasks are runs of their own. Give --from to one of those, such as "
            f"{backlog.id}-1, or change a delivered one with `graphlemon revise`."
        )
    # The budget is the backlog's, and any other limit is each task's.
    limits = cast(LimitKeywords, {name: one for name, one in flags.items() if name != "budget"})
    ended = (Status.FAILED, Status.CANCELLED) if backlog.status in ENDED else ()
    for task in journal.backlogs.tasks(backlog.id, *ended):
        with suppress(Owned):
            await resume(task, script=script, queued=True, **limits)


def _to_try_again(backlog: RunJournal) -> list[NodeRecord]:
    """A task that was dropped by its question comes back only when cancelled ones do."""
    kinds = ("merge", "ask") if backlog.run.status in ENDED else ("merge",)
    return [row for row in backlog.rows() if row.status == Status.FAILED and row.kind in kinds]


async def _edited_spec(
    journal: Journal,
    run: RunRecord,
    flags: Mapping[str, object],
    script: str | Path | None,
    graph: Graph | None,
) -> tuple[Spec, list[str]]:
    """The run's spec with what `resume` was given and today's sandbox settings, and notices."""
    journal.history.require_whole(run.id)
    spec, deployment = Spec.model_validate(journal.spec(run.id)), deployment_of(journal, run)
    spec = spec.replaced(settings=spec.settings.overridden(flags))
    if spec.task_or_template:
        spec = spec.replaced(given_limits=tuple(dict.fromkeys([*spec.given_limits, *flags])))
    if script is not None:
        if spec.script is None:
            raise BadInput("This run uses a real model, and stays that way. Leave --script out.")
        new = script_of(script)
        files = tuple(dict.fromkeys([*spec.script.files, *(new.files if new else ())]))
        spec = spec.replaced(script=new and new.model_copy(update={"files": files}))
    if graph is not None:
        if spec.manifest is None:
            raise BadInput(
                f"This run is a {spec.kind}, which draws its own graphs. Leave --graph out."
            )
        manifest = examine(graph, spec.folder, spec.library).require()
        has_source = spec.source is not None
        if deployment.uses_worktrees(manifest, in_repository=has_source) != has_source:
            raise BadInput(
                "The edit changes whether the graph runs in worktrees, so none of its results "
                "carry over. Start a new run."
            )
        given = {name: value for name, value in spec.inputs.items() if name in manifest.inputs}
        bind_inputs(manifest, given)
        spec = spec.replaced(manifest=manifest, inputs=given)
    return await with_current_sandbox(journal, spec, deployment, run)


def _rows_to_redo(owned: RunJournal, path: str) -> list[NodeRecord]:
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


async def _store_current_sandbox(home: Path, id: str) -> None:
    """The service will take the run up with no `resume`, which would have done this."""
    with Journal(home) as journal, supervising(home), suppress(Owned):
        stored, run = journal.spec(id), journal.run(id)
        deployment = deployment_of(journal, run)
        spec, _ = await with_current_sandbox(journal, Spec.model_validate(stored), deployment, run)
        if spec.frozen()["settings"] != stored["settings"]:
            with journal.claim(id) as owned:
                if journal.spec(id) == stored:  # Or a budget that was set meanwhile would be lost.
                    owned.save_spec(spec.frozen())
                    conclude(owned, Status(owned.run.status), owned.run.failures, owned.run.waits)


def _question(journal: Journal, id: str, path: str | None) -> NodeRecord:
    run = journal.run(id)
    asked = {
        row.path: row
        for row in journal.nodes(id)
        if row.kind == "ask" and row.status in UNFINISHED and row.inputs and not row.superseded
    }
    if path is None and len(asked) == 1:
        return next(iter(asked.values()))
    if path is not None and path in asked:
        return asked[path]
    given = [one for one in journal.decisions.answers(id) if path in (None, one.path)]
    past = f" {_answered(journal, given[-1])}" if given and (path or not asked) else ""
    if not asked:
        see = f"See: graphlemon show {id}"
        raise BadInput(f"Run {id} ({run.status}) has no open question.{past} {see}")
    cause = "has several questions" if path is None else f"has no question at '{path}'"
    raise BadInput(f"Run {id} {cause}.{past} Name one of: {' '.join(map(shlex.quote, asked))}")


def _answered(journal: Journal, first: Event) -> str:
    return f"{first.path}: {already_answered(first, secrets_of(journal, first.run_id))}"
