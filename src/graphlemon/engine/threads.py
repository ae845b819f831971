"""A daemon thread for each call of a plain function.

The pools of asyncio and anyio join their threads at exit, so one slow call would hold up Ctrl-C.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[[], T]) -> T:
    """What the function returns. If this is cancelled, the function is abandoned."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            # The others, such as SystemExit, would mean something to the engine's own coroutines.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            outcome.set_exception(error if is_plain else RuntimeError(f"it raised {error!r}"))
        with suppress(RuntimeError):  # The run has ended without it.
            loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=work, daemon=True).start()
    await ended.wait()
    return outcome.result()
