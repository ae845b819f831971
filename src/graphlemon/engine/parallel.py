"""Running children at once, with a bound on how many are in progress however they nest."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from graphlemon.engine.results import Result, Stopped

T = TypeVar("T")

# Both are far above any `--jobs`. They bound memory, and the time until a signal is heard.
_MOST_OF_ONE_NODE = 4096
_MOST_IN_ALL = 8192

_in_progress: set[asyncio.Task[None]] = set()


def has_capacity() -> bool:
    """Past the bound a parent still runs one child at a time, so nesting cannot deadlock."""
    return len(_in_progress) < _MOST_IN_ALL


def start(group: asyncio.TaskGroup, work: Coroutine[None, None, None]) -> None:
    _in_progress.add(task := group.create_task(work))
    task.add_done_callback(_in_progress.discard)


@asynccontextmanager
async def beside(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """The block ends when `work` has. If the block raises, `work` is stopped."""
    task = asyncio.create_task(work)
    try:
        yield
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def run_children(
    child: Callable[[T], Awaitable[Result]], items: Sequence[T], most: int | None = None
) -> list[Result | Stopped]:
    """Starts a child for each item, in order. One that stops does not disturb the others."""
    ends: dict[int, Result | Stopped] = {}
    count, taken, spare, widening = len(items), 0, (most or _MOST_OF_ONE_NODE) - 1, False

    async def worker() -> None:
        nonlocal taken, widening
        while (index := taken) < count:
            taken += 1
            # More workers start only once this one waits, so on a resume one does it all.
            if spare and taken < count and not widening and has_capacity():
                widening = True
                group.create_task(widen())
            try:
                ends[index] = await child(items[index])
            except Stopped as stop:
                ends[index] = stop

    async def widen() -> None:
        nonlocal spare, widening
        for _ in range(min(spare, count - taken, _MOST_IN_ALL - len(_in_progress))):
            spare -= 1
            start(group, worker())
        await asyncio.sleep(0)  # The new workers take their children first.
        widening = False

    async with asyncio.TaskGroup() as group:
        start(group, worker())
    return [ends[index] for index in range(count)]
