"""A run that a person stopped stays stopped, and a service takes up those that were killed."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

from graphlemon.errors import BadInput, Fault
from graphlemon.journal import ENDED, Journal, JournalError, Owned, RunRecord, Status
from graphlemon.retention.trials import is_trial
from graphlemon.runs.driver import conclude
from graphlemon.runs.interruption import DRIVEN
from graphlemon.runs.sandboxing import DEMOS

_CANCEL_SECONDS = 30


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


def is_adoptable(journal: Journal, run: RunRecord) -> bool:
    """Whether a service that starts takes up this run, which is outside the queue."""
    is_sample = run.repo is not None and Path(run.repo).parent == (journal.home / DEMOS).resolve()
    return (
        run.status == Status.INTERRUPTED
        and (run.in_fleet or journal.is_kept_here(run.id))
        and not (is_sample or is_trial(journal, run.id))
        and not journal.decisions.is_stopped(run.id)
    )


async def cancel_run(journal: Journal, id: str) -> None:
    """Returns once the run is cancelled, by its owner if it has one."""
    deadline, told = time.monotonic() + _CANCEL_SECONDS, None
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
