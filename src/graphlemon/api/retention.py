"""Freeing disk space: the steps of a pass of retention, and when the next pass is due."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.journal import Journal
from graphlemon.process.disk_space import is_full, is_tight
from graphlemon.process.orphans import supervising
from graphlemon.retention import leftovers, mirrors, pools
from graphlemon.retention.runs import Runs
from graphlemon.retention.sweep import DAY, HOUR, Sweep, Swept
from graphlemon.retention.trial_runs import discard_lost_trials
from graphlemon.settings import home_folder, load_home_settings
from graphlemon.workspace.disk import locked
from graphlemon.workspace.layout import make_work_folder

_WHEN_FULL_SECONDS = 300


async def gc(
    *,
    dry_run: bool = False,
    older_than: float | None = None,
    forget: Sequence[str] = (),
    quick: bool = False,
) -> Swept:
    """Frees what is old or can be made again, and never undelivered work.

    Args:
        dry_run: Whether only to say what would go.
        older_than: An age in seconds, in place of the setting `keep_days`.
        forget: The ids of runs to delete, whatever they hold.
        quick: Whether to leave large mirrors unpacked, and what is kept unmeasured.
    """
    if older_than is not None and not older_than >= 0:
        raise BadInput(f"older_than cannot be {older_than!r}. Give zero or more seconds.")
    settings = load_home_settings(home := home_folder())
    keep = settings.keep_days * DAY if older_than is None else older_than
    sweep = Sweep(home, keep, dry_run=dry_run, quick=quick)
    if not (home.exists() or forget):
        return await sweep.account()
    # A dry run needs no turn, and making the lock's file would put the next pass off.
    async with nullcontext() if dry_run else locked(_lock_file(home)):
        if not dry_run:
            _lock_file(home).touch()
            make_work_folder(home)
        await sweep.empty_trash()
        # On a full disk, not even the journal can be opened until this has made room.
        if is_full(home):
            await pools.evict(sweep, ended=set(), most_bytes=0, explain=False)
        with Journal(home) as journal, ExitStack() as held:
            journal.require_sound()  # What a damaged one has lost would pass for leftovers.
            if not dry_run:
                held.enter_context(supervising(home))
                discard_lost_trials(journal)
            runs = Runs(sweep, journal, settings.history_days * DAY, forget)
            await runs.free_private_repositories()
            spare = 0 if is_tight(home) else settings.cache_gb * 10**9
            await pools.evict(sweep, ended=runs.sealed_of_ended(), most_bytes=spare)
            await runs.expire()
            journals = [journal]
            if journal.fleet and (home / "journal.db").exists():  # Its runs are no leftovers.
                journals.append(held.enter_context(Journal(home, own=True)))
                journals[-1].require_sound()
            await leftovers.remove(sweep, *journals)
            await mirrors.tidy(sweep, *journals)
    return await sweep.account()


def is_due(home: Path) -> bool:
    """Whether automatic retention should make a pass now."""
    with suppress(OSError):
        if not (file := _lock_file(home)).exists():
            file.touch()
        return time.time() - file.stat().st_mtime > (_WHEN_FULL_SECONDS if is_full(home) else HOUR)
    return False


def _lock_file(home: Path) -> Path:
    """Its date is that of the last pass."""
    return home / "gc.lock"
