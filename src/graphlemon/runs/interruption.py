"""Waiting for a run from code that has no event loop, until it ends or a signal stops it."""

import asyncio
import gc
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

from graphlemon.errors import BadInput

R = TypeVar("R")

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

DRIVEN: ContextVar[str | None] = ContextVar("driven", default=None)
"""The id of the run that the current task has started or resumed."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or a hang-up stopped a run. Its children are gone and its work is kept.

    Args:
        run_id: The id to give to `resume`.
    """

    def __init__(self, run_id: str) -> None:
        super().__init__(f"Interrupted; the work is kept. To go on: graphlemon resume {run_id}")
        self.run_id = run_id


def wait_for(start: Callable[[], Awaitable[R]]) -> R:
    with suppress(RuntimeError):  # Which says that no loop is running.
        asyncio.get_running_loop()
        raise BadInput(
            "This function blocks, and an event loop is running. "
            "Await the function of the same name in graphlemon.aio."
        )
    context = copy_context()
    context.run(DRIVEN.set, None)
    # Not the task's own result, of which the runner takes a `repr` as it restores Ctrl-C.
    results: list[R] = []
    # A run's rows live to its end, and by default scanning them takes a third of its CPU time.
    young = gc.get_threshold()[0]
    if is_raised := 0 < young < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with asyncio.Runner() as runner:
            runner.run(_until_signalled(start, results), context=context)
            return results[0]
    except (KeyboardInterrupt, asyncio.CancelledError):
        run_id = context[DRIVEN]
        raise (Interrupted(run_id) if run_id else KeyboardInterrupt) from None
    finally:
        if is_raised:
            gc.set_threshold(young)


async def _until_signalled(start: Callable[[], Awaitable[R]], results: list[R]) -> None:
    task = asyncio.current_task()
    assert task is not None
    if threading.current_thread() is threading.main_thread():
        # The runner sees to Ctrl-C. A program's own handlers stay, and so does nohup's.
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                task.get_loop().add_signal_handler(number, task.cancel)
    results.append(await start())
