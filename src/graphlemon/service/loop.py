"""The service, of which a home has one, and what it does at intervals."""

import asyncio
import json
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from graphlemon.api.retention import is_due
from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.journal import Journal
from graphlemon.notices import notifying
from graphlemon.process.child import run
from graphlemon.process.command import Command
from graphlemon.process.orphans import supervising
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.service.intake import LOOK_SECONDS, IssueIntake
from graphlemon.service.passes import release_waiting, warn_if_bare
from graphlemon.service.schedules import SCHEDULE_SECONDS, require_schedules, submit_due
from graphlemon.service.tending.polling import TICK_SECONDS, Tending
from graphlemon.settings import load_home_settings
from graphlemon.status.queue_waits import SERVICE_LOCK
from graphlemon.text import tail
from graphlemon.workspace.disk import try_lock

log = logging.getLogger(__name__)

_DISPATCH_SECONDS = 0.2


@asynccontextmanager
async def serving(home: Path) -> AsyncIterator[None]:
    """Works through the queue for the length of a block. Runs are stopped cleanly at its end."""
    settings = partial(load_home_settings, home)  # Read each time, so an edit needs no restart.
    at_start, intake, tending = settings(), IssueIntake(), Tending()
    with Journal(home) as journal, sole_service(home), supervising(home):
        journal.require_sound()
        await require_schedules(home, at_start)
        await warn_if_bare(home)
        dispatcher = Dispatcher(journal)
        async with notifying(journal, service=True), aclosing(dispatcher):
            dispatcher.adopt_interrupted()
            async with repeating(
                ("The queue", _DISPATCH_SECONDS, dispatcher.tick),
                ("Intake", LOOK_SECONDS, lambda: intake(journal, settings())),
                ("Tending", TICK_SECONDS, lambda: tending(journal)),
                ("Schedules", SCHEDULE_SECONDS, lambda: submit_due(journal, settings())),
                ("The sandbox", 3, lambda: release_waiting(journal)),
                ("Retention", 60, lambda: retain(home)),
            ):
                yield


@asynccontextmanager
async def repeating(*work: tuple[str, float, Callable[[], Awaitable[None]]]) -> AsyncIterator[None]:
    """Takes a name, seconds, and what to do now and at that interval. It must not block."""
    tasks = [asyncio.create_task(_repeat(*one)) for one in work]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _repeat(name: str, seconds: float, do: Callable[[], Awaitable[None]]) -> None:
    """The same error is logged only once in a row."""
    trouble = None
    while True:
        try:
            await do()
            trouble = None
        except Exception as error:
            if trouble != (trouble := str(error)):
                expected = isinstance(error, GraphlemonError | OSError)
                log.error("%s: %s", name, error, exc_info=not expected)
        await asyncio.sleep(seconds)


@contextmanager
def sole_service(home: Path) -> Iterator[None]:
    for _ in range(10):  # `is_up` holds the lock for an instant.
        if (lock := try_lock(home / SERVICE_LOCK)) is not None:
            break
        time.sleep(0.02)
    else:
        raise BadInput(f"A service is already running for {home}. Stop that one first.")
    try:
        yield
    finally:
        os.close(lock)


async def retain(home: Path) -> None:
    """A pass of retention has a process of its own, since it can block for minutes."""
    load_home_settings(home)  # A mistake in these would fail that process every minute.
    if not is_due(home):
        return
    argv = (sys.executable, "-P", "-m", "graphlemon", "gc", "--json")
    ended = await run(Command(argv, home, {**os.environ, "GRAPHLEMON_HOME": str(home)}))
    if ended.code:
        raise Fault(tail(ended.stderr.decode(errors="replace")))
    if freed := json.loads(ended.stdout)["freed_bytes"]:
        log.info("Retention has freed %.1f MB.", freed / 10**6)
