"""Claude Code's lock on refreshing a subscription's login.

A refresh uses up the old token, so a process that ends before it has saved the new one logs the
user out. The lock is a folder, which its holder touches every five seconds.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from graphlemon.process.supervisor import is_fresh

LOCK_NAME = ".oauth_refresh.lock"
STALE_SECONDS = 60.0
"""After this long untouched, Claude Code takes the lock for abandoned. We wait no longer."""
_POLL_SECONDS = 0.02


async def refresh_finished(lock: Path) -> None:
    deadline = time.monotonic() + STALE_SECONDS
    while is_fresh(lock, STALE_SECONDS) and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)


@asynccontextmanager
async def no_refresh(lock: Path) -> AsyncIterator[None]:
    """Holds the lock, for a command that would begin a refresh and exit in the middle of it."""
    taken, deadline = False, time.monotonic() + STALE_SECONDS
    with suppress(OSError):  # Where we cannot make the lock, Claude Code cannot either.
        while not (taken := _take(lock)) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        if taken:
            with suppress(OSError):
                lock.rmdir()


def _take(lock: Path) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        if not is_fresh(lock, STALE_SECONDS):
            with suppress(FileNotFoundError):
                lock.rmdir()
        return False
    return True
