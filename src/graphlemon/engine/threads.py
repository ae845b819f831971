"""Threads for plain functions. asyncio's pool would cap `--jobs`, and hold up Ctrl-C."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

_IDLE_SECONDS = 2.0
# A function that ends this soon is waited for, so that its start and its result share a commit.
_INSTANT_SECONDS = 0.0002

_Ending = tuple[Any, BaseException | None]
_Errand = tuple[Callable[[], Any], asyncio.Future[Any], SimpleQueue[_Ending]]
_idle: list[SimpleQueue[_Errand]] = []
os.register_at_fork(after_in_child=_idle.clear)


def in_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
    """Starts the function at once, in an idle daemon thread or a new one."""
    done: asyncio.Future[Any] = asyncio.Future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    outbox: SimpleQueue[_Ending] = SimpleQueue()
    inbox.put((function, done, outbox))
    with suppress(Empty):
        _settle(done, *outbox.get(timeout=_INSTANT_SECONDS))
    return done


def _serve(inbox: SimpleQueue[_Errand]) -> None:
    while True:
        try:
            function, done, outbox = inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            with suppress(ValueError):  # It has just been taken, so an errand is on its way.
                _idle.remove(inbox)
                return
            continue
        value, error = None, None
        try:
            value = function()
        except BaseException as raised:
            # A future cannot carry the others, such as SystemExit.
            plain = isinstance(raised, Exception) and not isinstance(raised, StopIteration)
            error = raised if plain else RuntimeError(f"it raised {raised!r}")
        _idle.append(inbox)
        with suppress(RuntimeError):  # The run has ended without it.
            done.get_loop().call_soon_threadsafe(_settle, done, value, error)
        outbox.put((value, error))


def _settle(done: asyncio.Future[Any], value: Any, error: BaseException | None) -> None:
    if done.done():
        return
    if error:
        done.set_exception(error)
    else:
        done.set_result(value)
