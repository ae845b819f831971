"""Emptying a pool of worktrees, beside runs that may want one at any moment."""

import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from graphlemon.workspace.disk import locked, try_lock
from graphlemon.workspace.slot_state import unsaved_pin
from graphlemon.workspace.store import Store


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
