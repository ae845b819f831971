"""Each repository's mirror. Objects go only while no run is using it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from graphlemon.jobs.caches import baselines_folder
from graphlemon.journal import Journal
from graphlemon.retention import pools
from graphlemon.retention.private_repositories import shared_mirrors
from graphlemon.retention.sweep import Sweep, last_change, size_of
from graphlemon.workspace import Store, disk, exchange, layout, pins
from graphlemon.workspace.compaction import compact, untidy_mark
from graphlemon.workspace.git import terminated

_MOST_QUICK_BYTES = 200 * 10**6
_LITTER = ("draft-*", "objects/tmp_*", "objects/pack/tmp_*", "objects/pack/.tmp-*")
_UNKNOWN = "it holds work of a run that is not in the journal"


async def tidy(sweep: Sweep, *journals: Journal) -> None:
    for mirror in shared_mirrors(sweep.home):
        with sweep.trying(mirror.path):
            if (lock := disk.try_lock(mirror.use_lock)) is None:
                sweep.keep("mirrors", mirror.path, "in use", [mirror.path])
                continue
            try:
                run_ids = [run.id for journal in journals for run in journal.runs()]
                await _tidy(sweep, mirror, run_ids, lock)
            finally:
                os.close(lock)


async def _tidy(sweep: Sweep, mirror: Store, run_ids: Sequence[str], lock: int) -> None:
    await _drop_unclaimed(sweep, mirror, run_ids)
    borrowers = _borrowers(sweep, mirror)
    pinned = sweep.present(one.folder for one in pins.pins_in(mirror))
    unused = sweep.is_old(last_change([mirror.use_lock]))
    if unused and not (pinned or borrowers or pools.folders_of(sweep, mirror)):
        moved = sweep.set_aside([mirror.pool_path, mirror.path])
        await sweep.delete("mirrors", mirror.path, "no run needs it", moved)
        return
    litter = [path for one in (mirror, *borrowers) for at in _LITTER for path in one.path.glob(at)]
    await sweep.delete("temporary files", mirror.path, "left by a kill", litter)
    shared = baselines_folder(sweep.home, mirror).glob("*")
    baselines = list(filter(sweep.is_stale, shared))
    await sweep.delete("baselines", mirror.path, "too old to reuse", baselines)
    if untidy_mark(mirror).exists() and not sweep.dry_run:
        before = await disk.in_thread(size_of, [mirror.path])
        if before <= _MOST_QUICK_BYTES or not sweep.quick:
            await compact(mirror, borrowers, lock)
            freed = before - await disk.in_thread(size_of, [mirror.path])
            sweep.freed("git objects", mirror.path, "no run needs them", max(freed, 0))
    sweep.keep("mirrors", mirror.path, "needed by runs, or used lately", [mirror.path])


def _borrowers(sweep: Sweep, mirror: Store) -> list[Store]:
    sealed = (one for one in pins.sealed_stores(sweep.home) if one.path not in sweep.gone)
    whole = (one for one in sealed if (one.path / "HEAD").exists())
    return [one for one in whole if mirror.path in layout.lenders(one.path)]


async def _drop_unclaimed(sweep: Sweep, mirror: Store, run_ids: Sequence[str]) -> None:
    """What `doctor`, `init` and refused tasks leave. If the journal was lost, work still stays."""
    claimed = {pins.group_of(run_id) for run_id in run_ids}
    lending: set[str] = set()
    is_only_copy = exchange.of(mirror.path) is None
    sealed = {mirror.sealed_at(run_id) for run_id in run_ids}
    for store in _borrowers(sweep, mirror):
        if store in sealed:
            continue
        groups = [one for one in pins.pins_in(store) if one.work and is_only_copy]
        if groups or pools.folders_of(sweep, store):
            lending.update(one.folder.name for one in groups)
            advice = await _rescue(groups, store.path) if groups else None
            why = _UNKNOWN if groups else "used lately"
            sweep.keep("commits", store.path, why, [store.path], advice)
        elif sweep.is_stale(store.path):
            moved = sweep.set_aside([store.pool_path, store.path])
            await sweep.delete("commits", store.path, "no run needs it", moved)
    for one in list(pins.pins_in(mirror)):
        if one.folder.name in claimed or one.folder in sweep.gone:
            continue
        if one.work and is_only_copy:
            advice = await _rescue([one], one.folder)
            sweep.keep("commits", one.folder, _UNKNOWN, [one.folder], advice)
        elif one.folder.name not in lending and sweep.is_stale(one.folder):
            if not sweep.dry_run:
                untidy_mark(mirror).touch()
            await sweep.delete("commits", one.folder, "no run needs it", [one.folder])


async def _rescue(groups: Sequence[pins.Pins], folder: Path) -> str:
    """With no journal to say which commit is the result, each line of work gets a branch."""
    store, specs = groups[0].store, []
    for group in groups:
        work = group.work
        parents = terminated([f"{commit}^@" for commit in work], "\n")
        history = await store.git.text("rev-list", "--stdin", stdin=parents)
        tips = work - set(history.split())
        specs += [f"{tip}:refs/heads/rescued/{group.folder.name}/{tip[:10]}" for tip in tips]
    fetch = shlex.join(["git", "fetch", str(store.path), *sorted(specs)])
    return f"In its repository: `{fetch}`. To give it up, delete {folder}."
