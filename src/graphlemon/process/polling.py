"""Ending a block of work for something that only polling can find."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


@asynccontextmanager
async def checking(check: Callable[[], None], seconds: float) -> AsyncIterator[None]:
    """Calls `check` now and at intervals. What it raises cancels the block, and then leaves it."""

    async def poll() -> Exception:
        while True:
            await asyncio.sleep(seconds)
            try:
                check()
            except Exception as finding:
                deadline.reschedule(0)
                return finding

    check()
    poller = asyncio.create_task(poll())
    try:
        async with asyncio.timeout(None) as deadline:
            yield
    except TimeoutError:
        if deadline.expired():
            raise poller.result() from None
        raise
    finally:
        poller.cancel()
