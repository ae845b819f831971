"""One pass over a run. Starting and resuming differ only in what the journal already holds."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from graphlemon.engine.admission import Admission
from graphlemon.engine.interpreter import run_node, supersede_unreached
from graphlemon.engine.joins import journalled_merges
from graphlemon.engine.results import Resting, Result, Stopped
from graphlemon.engine.scope import Asker, Run, Scope
from graphlemon.factory.backlog.plan import Clarifier
from graphlemon.jobs.configured_addresses import tests_at_once
from graphlemon.journal import (
    ENDED,
    Cause,
    Event,
    Failure,
    Journal,
    JournalError,
    RunJournal,
    Status,
)
from graphlemon.process.disk_space import DiskFull
from graphlemon.process.waiting import checking
from graphlemon.retention import pools, private_repositories
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.executor_setup import ANY_LOGIN, Wiring
from graphlemon.runs.interruption import DRIVEN
from graphlemon.runs.spec import Spec
from graphlemon.workspace import Store

_LISTEN_SECONDS = 0.25


@dataclass(frozen=True)
class Watcher:
    """Whoever is present while a run goes on.

    Args:
        on_event: Is called with each event, once that is on disk.
        ask: Answers `ask` nodes at once. Without it they wait in the journal.
        is_service: Whether the caller will take a parked run up again by itself.
        clarify: Is given a backlog's plan, and gives back its questions with any answers.
    """

    on_event: Callable[[Event], None] | None = None
    ask: Asker | None = None
    is_service: bool = False
    clarify: Clarifier | None = None


GoOn = Callable[[Journal, RunJournal, Spec, Watcher], Awaitable[None]]
"""Makes a pass over another run, as a backtest does over those of its sides."""


class _Cancelled(Exception):
    """Someone has asked for the run to be cancelled, and its children are gone."""


def conclude(
    owned: RunJournal,
    status: Status,
    failures: Sequence[Failure] = (),
    waits: Sequence[Failure] = (),
    *,
    rests: bool = False,
) -> None:
    """Records how a pass has ended. A backlog that `rests` is queued until a task wakes it."""
    record = owned.run
    record.status, record.failures, record.waits = status, list(failures), list(waits)
    record.ended_at = time.time() if status in ENDED else None
    record.parked = record.parked if status == Status.WAITING else Cause.TASKS if rests else None
    owned.save_run(f"run_{status}")
    owned.flush()


async def in_foreground(
    journal: Journal, owned: RunJournal, work: Coroutine[None, None, None]
) -> None:
    """A stop is on disk before the work hears of it, since a kill may follow a slow stop."""
    DRIVEN.set(owned.run.id)
    working = asyncio.create_task(work)
    try:
        await asyncio.wait([working])
    except asyncio.CancelledError:
        with suppress(JournalError):  # The run's next write will report it.
            journal.decisions.stop(owned.run)
        working.cancel()
        await working
        raise
    working.result()


async def drive(
    journal: Journal,
    owned: RunJournal,
    spec: Spec,
    wiring: Wiring,
    watcher: Watcher,
    work: Callable[[Scope], Awaitable[Result]],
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
        merges=spec.may_resolve,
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
        can_confine=wiring.can_confine,
        asker=watcher.ask,
        disk_space=wiring.disk_space,
        merges=journalled_merges(owned),
        tests=asyncio.Semaphore(
            tests_at_once(spec.settings, spec.folder, sandboxed=wiring.executor.sandboxed)
        ),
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
            result = await work(Scope(run, spec.library, store=store, commit=base))
        status, record.result = Status.DONE, result.output
        failures = list(dict.fromkeys(result.failures))
    except Stopped as stop:
        status = Status.WAITING if stop.waits else Status.FAILED
        status = Status.QUEUED if isinstance(stop, Resting) else status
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
        conclude(owned, status, failures, waits, rests=status is Status.QUEUED)
    if status is Status.DONE and (spec.task or spec.merge) and spec.source:
        await pools.free(journal.home, Store(spec.source.mirror).sealed_at(record.id))
    if status is Status.DONE and spec.backtest:  # Not sooner, since any resume needs its store.
        await private_repositories.drop(journal.home, record.id, record.id)


def _listen(owned: RunJournal) -> None:
    """Reads what other processes say to the run."""
    with suppress(JournalError):  # The run's next write will report it.
        owned.read_messages()
    if owned.cancel_asked:
        raise _Cancelled


def _broken_journal(error: BaseException) -> JournalError | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_broken_journal, error.exceptions)), None)
    return error if isinstance(error, JournalError) else None
