"""Time limits that mean the same on a slow or busy machine."""

import asyncio
import time
from contextlib import contextmanager

_YARDSTICK_SECONDS = 0.035  # On the machine where the limits were chosen.


@contextmanager
def cpu_limit(seconds):
    """A machine that is slower at plain Python is allowed that much longer."""
    started = time.process_time()
    yield
    used = time.process_time() - started
    assert used < seconds or used < seconds * _slowness(), f"it took {used:.1f} CPU seconds"


def _slowness():
    started = time.process_time()
    sum(n * n for n in range(1_000_000))
    return (time.process_time() - started) / _YARDSTICK_SECONDS


def run_leaping(coroutine, seconds, *, when):
    """Runs it, and puts its event loop's clock forward by `seconds` once `when()` holds."""

    async def main():
        loop, task = asyncio.get_running_loop(), asyncio.create_task(coroutine)
        while not (when() or task.done()):
            await asyncio.sleep(0.02)
        for leapt in range(1, seconds + 1):  # All at once, it would count as the machine's sleep.
            loop.time = lambda leapt=leapt: time.monotonic() + leapt
            await asyncio.sleep(0)
        return await task

    return asyncio.run(main())
