"""Runs that `doctor` starts only to try something, and that leave nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graphlemon.jobs.caches import cache_folder
from graphlemon.journal import Journal
from graphlemon.settings import run_folder
from graphlemon.workspace import disk, pins

_TRIALS = "trial/"


def is_trial(journal: Journal, run_id: str) -> bool:
    return bool(journal.memos.get(_TRIALS + run_id))


@contextmanager
def trial(journal: Journal, run_id: str) -> Iterator[None]:
    """Forgets the run when the block ends. After a kill, `discard_lost_trials` does."""
    discard_lost_trials(journal)
    release = journal.locks.try_turn(_TRIALS, run_id)
    assert release is not None
    try:
        journal.memos.set(_TRIALS + run_id, True)
        yield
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
