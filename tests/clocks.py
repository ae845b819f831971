"""Time limits that mean the same on a slow or busy machine."""

import asyncio
import gc
import time
import weakref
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


@contextmanager
def slow_garbage_collection(seconds):
    """The next automatic collection takes this much CPU time, as in a program with a large heap."""

    class Garbage:
        def __del__(self):
            until = time.thread_time() + seconds
            while time.thread_time() < until:
                pass

    gc.collect()
    garbage, thresholds = Garbage(), gc.get_threshold()
    garbage.cycle, is_left = garbage, weakref.ref(garbage)
    del garbage
    gc.set_threshold(2000)  # Enough to get the work under way first.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
    assert not is_left(), "no collection happened"
