"""One pass over a run. Starting and resuming differ only in what the journal already holds."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from graphlemon.engine.admission import Admission
from graphlemon.engine.interpreter import run_node, supersede_unreached
from graphlemon.engine.joins import journalled_merges
from graphlemon.engine.results import Result, Stopped
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Asker, Run, Scope
from graphlemon.errors import Fault
from graphlemon.graph.inputs import bind_inputs
from graphlemon.jobs.delivery import branch_of, deliver
from graphlemon.journal import (
    ENDED,
    Event,
    Failure,
    Journal,
    JournalError,
    NodeRecord,
    RunJournal,
    RunRecord,
    Status,
)
from graphlemon.process.disk_space import DiskFull, resumable
from graphlemon.process.polling import checking
from graphlemon.retention import pools
from graphlemon.runs.deployment import deployment_for_queue, deployment_of
from graphlemon.runs.interruption import DRIVEN
from graphlemon.runs.preparation import require_functions, with_final_branch
from graphlemon.runs.spec import Spec
from graphlemon.runs.wiring import ANY_LOGIN, Wiring, wired
from graphlemon.workspace import CannotCommit, Export, Identity, Refused, Store, signing

_LISTEN_SECONDS = 0.25


@dataclass(frozen=True)
class Watcher:
    """Whoever is present while a run goes on.

    Args:
        on_event: Is called with each event, once that is on disk.
        ask: Answers `ask` nodes at once. Without it they wait in the journal.
        is_service: Whether the caller will take a parked run up again by itself.
    """

    on_event: Callable[[Event], None] | None = None
    ask: Asker | None = None
    is_service: bool = False


class _Cancelled(Exception):
    """Someone has asked for the run to be cancelled, and its children are gone."""


def conclude(
    owned: RunJournal,
    status: Status,
    failures: Sequence[Failure] = (),
    waits: Sequence[Failure] = (),
) -> None:
    """Records how a pass has ended."""
    record = owned.run
    record.status, record.failures, record.waits = status, list(failures), list(waits)
    record.ended_at = time.time() if status in ENDED else None
    record.parked = record.parked if status == Status.WAITING else None
    owned.save_run(f"run_{status}")
    owned.flush()


async def in_foreground(
    journal: Journal, run: RunRecord, work: Coroutine[None, None, None]
) -> None:
    """A stop is on disk before the work hears of it, since a kill may follow a slow stop."""
    DRIVEN.set(run.id)
    working = asyncio.create_task(work)
    try:
        await asyncio.wait([working])
    except asyncio.CancelledError:
        with suppress(JournalError):  # The run's next write will report it.
            journal.decisions.stop(run)
        working.cancel()
        await working
        raise
    working.result()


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


async def drive(
    journal: Journal,
    owned: RunJournal,
    spec: Spec,
    wiring: Wiring,
    watcher: Watcher,
    notices: Sequence[str] = (),
    *,
    first: bool,
) -> None:
    record, owned.secrets = owned.run, wiring.secrets
    if watcher.on_event:
        owned.listeners.append(watcher.on_event)
    record.status, record.failures, record.waits, record.ended_at = Status.RUNNING, [], [], None
    record.result = record.parked = None
    owned.save_run(
        "run_start" if first else "run_resumed",
        scripted=record.scripted,
        billing=wiring.billing,
        budget=spec.settings.budget,
        merges=spec.manifest is not None and spec.manifest.writes_anywhere,
        unconfined=wiring.unconfined,
        notices=list(notices),
    )
    await owned.committed()
    account, shared = None if spec.script else wiring.billing or ANY_LOGIN, wiring.shared
    cap = shared.max_agents or deployment_for_queue(journal).most_agents
    shared, unattended = shared.model_copy(update={"max_agents": cap}), watcher.is_service
    store, base = (str(spec.source.mirror), spec.source.base) if spec.source else (None, None)
    run = Run(
        journal=owned,
        executor=wiring.executor,
        admission=Admission(journal, owned, spec.settings, shared, account, unattended=unattended),
        base=base or spec.head,
        run_node=run_node,
        asker=watcher.ask,
        disk_space=wiring.disk_space,
        merges=journalled_merges(owned),
        tests=asyncio.Semaphore(spec.settings.test_concurrency),
    )
    status = Status.INTERRUPTED  # Unless the pass reaches one of the ends below.
    failures: list[Failure] = []
    waits: list[Failure] = []
    try:
        async with (
            checking(partial(_listen, owned), _LISTEN_SECONDS),
            checking(run.size.check, _LISTEN_SECONDS),
            wiring.disk_space.watched(),
        ):
            result = await _work(Scope(run, spec.library, store=store, commit=base), spec)
        status, record.result = Status.DONE, result.output
        failures = list(dict.fromkeys(result.failures))
    except Stopped as stop:
        status = Status.WAITING if stop.waits else Status.FAILED
        failures, waits = stop.failures, stop.waits
    except _Cancelled:
        status = Status.CANCELLED
    except DiskFull as full:
        waits = [Failure("", str(full))]
        raise
    except BaseExceptionGroup as group:
        raise _broken_journal(group) or group from None
    finally:
        if status in (Status.DONE, Status.FAILED) and not first:
            supersede_unreached(run)
        conclude(owned, status, failures, waits)
    if status is Status.DONE and spec.task and spec.source:
        await pools.free(journal.home, Store(spec.source.mirror).sealed_at(record.id))


def _listen(owned: RunJournal) -> None:
    """Reads what other processes say to the run."""
    with suppress(JournalError):  # The run's next write will report it.
        owned.read_messages()
    if owned.cancel_asked:
        raise _Cancelled


async def _work(scope: Scope, spec: Spec) -> Result:
    journal, repository = scope.run.journal, spec.repository
    record = journal.run
    try:
        # A new run has just tried this. Any other may have been left for hours, or be elsewhere.
        if spec.source and spec.delivers and record.epoch:
            await signing.rehearse(repository, Store(spec.source.mirror))
    except CannotCommit as error:
        raise _waiting(scope, error) from None
    if spec.task:
        from graphlemon.factory.org import run_task

        assert spec.source is not None
        author = Identity(*spec.source.author)
        return await run_task(scope, spec.task, spec.settings, repository, author)
    assert spec.manifest is not None
    result = await run_graph(scope, spec.manifest, bind_inputs(spec.manifest, spec.inputs))
    if spec.source and spec.delivers and result.commit:
        export = Export(repository, Store(spec.source.mirror), spec.source.base, journal.secrets)
        try:
            delivered = await deliver(export, result.commit, record.id, branch_of(record.id))
        except CannotCommit as error:
            raise _waiting(scope, error, result.failures) from None
        except (Fault, Refused) as error:
            raise Stopped([*result.failures, Failure(":deliver", str(error))]) from None
        record.branch, record.commit = delivered
    return result


def _waiting(scope: Scope, error: CannotCommit, failures: Sequence[Failure] = ()) -> Stopped:
    why = scope.run.journal.secrets.hide(f"{error}\nThen resume.")
    return Stopped(failures, [Failure(":deliver", why)])


def _broken_journal(error: BaseException) -> JournalError | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_broken_journal, error.exceptions)), None)
    return error if isinstance(error, JournalError) else None
