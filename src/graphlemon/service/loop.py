"""The service, of which a home has one, and what it does at intervals."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.journal import Journal
from graphlemon.notices.notifiers import notifying
from graphlemon.process import supervising
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.service.intake import LOOK_SECONDS, IssueIntake
from graphlemon.service.sandbox_waits import RETRY_SECONDS, release_waiting, warn_if_bare
from graphlemon.service.scheduled_gc import retain
from graphlemon.service.schedules import SCHEDULE_SECONDS, require_schedules, submit_due
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.obstacles import SERVICE_LOCK
from graphlemon.workspace.disk import try_lock

log = logging.getLogger(__name__)

_DISPATCH_SECONDS = 0.2
_Repeated = tuple[str, float, Callable[[], Awaitable[None]]]


@dataclass(frozen=True)
class Periodic:
    """Work to do at once and then at intervals. It must not block the event loop."""

    name: str
    seconds: float
    do: Callable[[Journal, HomeSettings], Awaitable[None]]


_PERIODIC: tuple[Periodic, ...] = (
    Periodic("Intake", LOOK_SECONDS, IssueIntake()),
    Periodic("Schedules", SCHEDULE_SECONDS, submit_due),
    Periodic("The sandbox", RETRY_SECONDS, release_waiting),
    Periodic("Retention", 60, retain),
)


@asynccontextmanager
async def serving(home: Path) -> AsyncIterator[None]:
    """Works through the queue for the length of a block. Runs are stopped cleanly at its end."""
    settings = load_home_settings(home)
    with Journal(home) as journal, sole_service(home), supervising(home):
        journal.require_sound()
        await require_schedules(home, settings)
        await warn_if_bare(home)
        dispatcher = Dispatcher(journal)

        async with notifying(journal, service=True):
            try:
                dispatcher.adopt_interrupted()
                queue = "The queue", _DISPATCH_SECONDS, dispatcher.tick
                async with repeating(_PERIODIC, journal, queue):
                    yield
            finally:
                await dispatcher.stop()


@asynccontextmanager
async def repeating(
    periodic: Iterable[Periodic], journal: Journal, *more: _Repeated
) -> AsyncIterator[None]:
    async def perform(one: Periodic) -> None:
        # Settings are read each time, so an edit needs no restart.
        await one.do(journal, load_home_settings(journal.home))

    repeated: list[_Repeated] = [
        *more,
        *((one.name, one.seconds, partial(perform, one)) for one in periodic),
    ]
    tasks = [asyncio.create_task(_repeat(*one)) for one in repeated]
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
