"""Claude Code's lock on refreshing a subscription's login.

A refresh uses up the old token, so a process that ends before it has saved the new one logs the
user out. The lock is a folder, which its holder touches every five seconds. When we hold it, it is
read-only, so that none of our processes waits for one that a kill has left.
"""

import asyncio
import fcntl
import os
import stat
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from graphlemon.process.supervisor import is_busy

LOCK_NAME = ".oauth_refresh.lock"
STALE_SECONDS = 60.0
"""After this long untouched, Claude Code takes the lock for abandoned. We wait no longer."""
_POLL_SECONDS = 0.02
_READ_ONLY = 0o500


async def refresh_finished(lock: Path) -> None:
    deadline = time.monotonic() + STALE_SECONDS
    while is_busy(lock, STALE_SECONDS) and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)


@asynccontextmanager
async def no_refresh(lock: Path) -> AsyncIterator[None]:
    """Holds the lock, for a command that would begin a refresh and exit in the middle of it."""
    share, deadline = None, time.monotonic() + STALE_SECONDS
    with suppress(OSError):  # Where we cannot make the lock, Claude Code cannot either.
        while (share := _share(lock)) is None and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        if share is not None:
            with suppress(OSError):  # Another of our processes still needs it.
                fcntl.flock(share, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.rmdir()
            os.close(share)


def _share(lock: Path) -> int | None:
    """Our processes hold it together, and the last one removes it."""
    with suppress(FileExistsError):
        lock.mkdir(_READ_ONLY)
    with suppress(FileNotFoundError):
        if lock.stat().st_mode & stat.S_IWUSR:
            if not is_busy(lock, STALE_SECONDS):
                lock.rmdir()
            return None
        share = os.open(lock, os.O_RDONLY)
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(share, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(share), lock.stat()):
                os.utime(share)
                return share
        os.close(share)
    return None
