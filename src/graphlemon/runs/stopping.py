"""A run that a person stopped stays stopped, and a service takes up those that were killed."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

from graphlemon.journal import Journal, JournalError, RunRecord, Status
from graphlemon.retention.trials import is_trial
from graphlemon.runs.interruption import DRIVEN
from graphlemon.runs.sandboxing import DEMOS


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
