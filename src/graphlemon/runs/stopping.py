"""What no service may take up: a run that a person stopped, and one that was only a trial."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graphlemon.api.interruption import DRIVEN
from graphlemon.jobs.caches import cache_folder
from graphlemon.journal import Journal, JournalError, RunRecord, Status
from graphlemon.runs.preparation import new_id
from graphlemon.runs.sandboxing import DEMOS
from graphlemon.settings import run_folder
from graphlemon.workspace import disk, pins

_TRIALS = "trial/"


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
        and not (is_sample or journal.memos.get(_TRIALS + run.id))
        and not journal.decisions.is_stopped(run.id)
    )


@contextmanager
def trial(journal: Journal) -> Iterator[str]:
    """The id for a run that is forgotten when the block ends, or after a kill by the next look."""
    discard_lost_trials(journal)
    run_id = new_id(journal, None)
    release = journal.locks.try_turn(_TRIALS, run_id)
    assert release is not None
    try:
        journal.memos.set(_TRIALS + run_id, True)
        yield run_id
    finally:
        release()
        discard_lost_trials(journal)


def discard_lost_trials(journal: Journal) -> None:
    for key in journal.memos.under(_TRIALS):
        run_id = key.removeprefix(_TRIALS)
        if not journal.is_owned(run_id) and (release := journal.locks.try_turn(_TRIALS, run_id)):
            try:
                journal.discard(run_id)
                with suppress(OSError):  # What a kill has left may still be writing. Try later.
                    _remove_files(journal.home, run_id)
                    journal.memos.set(key, None)
            finally:
                release()


def _remove_files(home: Path, run_id: str) -> None:
    for mirror in pins.mirrors(home):
        sealed = mirror.sealed_at(run_id)
        for path in (sealed.pool_path, cache_folder(home, sealed.path), sealed.path):
            disk.remove(path)
        disk.remove(pins.Pins.of(mirror, run_id).folder)
    disk.remove(run_folder(home, run_id))
