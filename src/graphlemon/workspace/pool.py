"""A store's pool of worktrees. A slot belongs to whoever holds its lock."""

import asyncio
import itertools
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.workspace import layout
from graphlemon.workspace.disk import as_fault, locked, try_lock
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.slot_state import unsaved_mark, unsaved_pin
from graphlemon.workspace.store import Store
from graphlemon.workspace.worktree import Worktree


@asynccontextmanager
async def checkout(
    store: Store,
    commit: str,
    *,
    prefer: Path | None = None,
    salvage: str | None = None,
    rules: GitRules | None = None,
) -> AsyncIterator[Worktree]:
    """A worktree at exactly `commit`: the one at `prefer` if that is free, else the first free.

    With `salvage`, if the block does not reach its end, the edits left behind are committed under
    that pin when the worktree is next taken. Raises `Disturbed` if it is deleted meanwhile.
    """
    async with locked(store.pools_lock):
        layout.make_work_folder(store.home)
        slot, lock, claim = _take_slot(store, prefer)
    worktree = Worktree(store, slot, lock, salvage)
    worktree.locks += (claim,)
    try:
        clearing = asyncio.create_task(worktree.clear_scratch())  # While git is at work.
        try:
            await worktree.take_over()
            await worktree.reset(commit, rules or GitRules())
        finally:
            await clearing
        if salvage:
            with as_fault():
                unsaved_mark(store, salvage).parent.mkdir(exist_ok=True)
                unsaved_mark(store, salvage).touch()
        yield worktree
        worktree.require_present()
        await worktree.release()
        if salvage:
            unsaved_mark(store, salvage).unlink(missing_ok=True)
    except (Fault, OSError) as error:
        worktree.require_present(error)
        raise
    finally:
        os.close(lock)
        os.close(claim)


async def recover(store: Store, worktree: str | None, salvage: str) -> str | None:
    """The edits that were left behind for this pin, once their writer's last process is gone."""
    for slot in _slot_of(store, Path(worktree) if worktree else None):
        folder = store.pool_path / str(slot)
        while unsaved_pin(folder) == salvage:
            if not await save_stranded(store, slot):
                await asyncio.sleep(0.05)
    return store.pinned(salvage)


async def save_stranded(store: Store, slot: int) -> bool:
    """Commits the edits that a kill has left in a slot. False if it is not free."""
    if (lock := try_lock(store.pool_path / str(slot) / "flock")) is None:
        return False
    try:
        abandoned = Worktree(store, slot, lock, None)
        await abandoned.clear_scratch()
        await abandoned.take_over()
        await abandoned.release()
    finally:
        os.close(lock)
    return True


def _slot_of(store: Store, path: Path | None) -> list[int]:
    """It also takes a path from before the pools moved out of a home with a space in its path."""
    ours = path and path.parts[-4:-2] == store.path.parts[-2:] and path.parent.name.isdecimal()
    return [int(path.parent.name)] if path and ours else []


def _take_slot(store: Store, prefer: Path | None) -> tuple[int, int, int]:
    """Gives a slot's number and two locks. The second outlasts a deletion of the slot in use."""
    slots = itertools.chain(_slot_of(store, prefer), itertools.count())
    while True:
        slot = next(slots)
        if (claim := try_lock(store.path / "slots" / str(slot))) is None:
            continue
        if (lock := try_lock(store.pool_path / str(slot) / "flock")) is not None:
            return slot, lock, claim
        os.close(claim)


def slots_of(store: Store) -> list[Path]:
    return sorted(store.pool_path.glob("[0-9]*"))


def unsaved_in(slot: Path) -> list[Path]:
    """The folders whose edits are on no pin."""
    return [*slot.glob("unsaved-*"), *([slot / "work"] if unsaved_pin(slot) else [])]


@asynccontextmanager
async def vacant(store: Store, *others: Store) -> AsyncIterator[list[Path] | None]:
    """Gives all the store's slots, or None if one of them or of the `others` is in use.

    Every job of the home waits, so be brief.
    """
    async with locked(store.pools_lock):
        with ExitStack() as held:
            slots = slots_of(store)
            for slot in (*slots, *(slot for other in others for slot in slots_of(other))):
                if (lock := try_lock(slot / "flock")) is None:
                    yield None
                    return
                held.callback(os.close, lock)
            yield slots
