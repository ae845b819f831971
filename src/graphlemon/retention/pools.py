"""Worktrees and package caches, which can be made again.

A store's go together, because what set-up installed in a worktree may lean on the cache.
"""

from collections.abc import Collection
from pathlib import Path

from graphlemon.jobs.caches import COPIES, cache_folder
from graphlemon.process.temporary import abandoned
from graphlemon.retention.sweep import Sweep, last_change, size_of
from graphlemon.workspace import Store, disk, layout, pins
from graphlemon.workspace.pool import save_stranded, slots_of, unsaved_in, vacant
from graphlemon.workspace.slot_state import unsaved_pin

_KIND = "worktrees and caches"


async def evict(
    sweep: Sweep, *, ended: Collection[Store], most_bytes: float, explain: bool = True
) -> None:
    """Keeps the most recently used that fit in `most_bytes`."""
    # A run deletes its own caches when it stops, unless it is killed.
    for cache in sweep.present(layout.work_folder(sweep.home).glob(f"{COPIES}/[!.]*")):
        # An empty one may be just about to be locked.
        if (cache / "all").exists() or sweep.is_stale(cache):
            with sweep.trying(cache):
                with abandoned(cache) as is_free:
                    moved = sweep.set_aside([cache] * is_free)
                await sweep.delete(_KIND, cache, "left by a kill", moved)
    stores = [*pins.mirrors(sweep.home), *pins.sealed_stores(sweep.home)]
    used = {store: last_change(folders_of(sweep, store)) for store in stores}
    for store in sorted(stores, key=lambda store: -used[store]):
        if not (folders := folders_of(sweep, store)):
            continue
        with sweep.trying(store.pool_path):
            for slot in () if sweep.dry_run else filter(unsaved_pin, slots_of(store)):
                await save_stranded(store, int(slot.name))
        with sweep.trying(store.pool_path):
            if store in ended:
                why = "its task has ended"
            elif sweep.is_old(used[store]):
                why = "not used lately"
            elif (size := await disk.in_thread(size_of, folders)) > most_bytes:
                why = "over `cache_gb`" if most_bytes else "there is no room to spare"
            else:
                most_bytes -= size
                sweep.keep(_KIND, store.pool_path, "used lately", folders)
                continue
            if not await empty(sweep, store, why) and explain:
                sweep.keep(_KIND, store.pool_path, "in use", folders)
            for slot in slots_of(store) if explain else ():
                for folder in slot.glob("unsaved-*"):
                    advice = f"Take what you need from {folder}, and delete it."
                    sweep.keep("edits", folder, "they could not be committed", [folder], advice)


async def free(home: Path, sealed: Store) -> None:
    """Deletes a delivered task's worktrees. What cannot go now is left to the next pass."""
    sweep = Sweep(home, 0, dry_run=False, quick=True)
    with sweep.trying(sealed.pool_path):
        await empty(sweep, sealed, "its task has ended")


def folders_of(sweep: Sweep, store: Store) -> list[Path]:
    return sweep.present([*slots_of(store), cache_folder(sweep.home, store.path)])


async def empty(sweep: Sweep, store: Store, why: str) -> bool:
    """False if a job is at work there. A slot with edits that are on no pin stays."""
    # A mirror's cache is that of its sealed stores too.
    sealed = pins.sealed_stores(sweep.home)
    borrowers = [one for one in sealed if store.path in layout.lenders(one.path)]
    async with vacant(store, *borrowers) as slots:
        if slots is None:
            return False
        kept = [slot for slot in slots if unsaved_in(slot) and not sweep.dry_run]
        moved = sweep.set_aside([one for one in folders_of(sweep, store) if one not in kept])
    await sweep.delete(_KIND, store.pool_path, why, moved)
    return True
