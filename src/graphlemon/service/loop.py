"""The service's life: one to a home, and its duties, each at its own pace."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from graphlemon.errors import GraphlemonError
from graphlemon.journal import Journal
from graphlemon.notices.notifiers import notifying
from graphlemon.process import supervising
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.service.intake import LOOK_SECONDS, IssueIntake
from graphlemon.service.sandbox_waits import RETRY_SECONDS, release_waiting, warn_if_bare
from graphlemon.service.scheduled_gc import retain
from graphlemon.service.schedules import SCHEDULE_SECONDS, require_schedules, submit_due
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.service_lock import sole_service

log = logging.getLogger(__name__)

_DISPATCH_SECONDS = 0.2
_Round = tuple[str, float, Callable[[], Awaitable[None]]]


@dataclass(frozen=True)
class Duty:
    """Done at the start and then at intervals. It shares the event loop, so it must not block."""

    name: str
    seconds: float
    do: Callable[[Journal, HomeSettings], Awaitable[None]]


DUTIES: tuple[Duty, ...] = (
    Duty("Intake", LOOK_SECONDS, IssueIntake()),
    Duty("Schedules", SCHEDULE_SECONDS, submit_due),
    Duty("The sandbox", RETRY_SECONDS, release_waiting),
    Duty("Retention", 60, retain),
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
                async with doing(DUTIES, journal, queue):
                    yield
            finally:
                await dispatcher.stop()


@asynccontextmanager
async def doing(duties: Iterable[Duty], journal: Journal, *more: _Round) -> AsyncIterator[None]:
    async def perform(duty: Duty) -> None:
        # Settings are read each time, so an edit needs no restart.
        await duty.do(journal, load_home_settings(journal.home))

    rounds: list[_Round] = [
        *more,
        *((duty.name, duty.seconds, partial(perform, duty)) for duty in duties),
    ]
    tasks = [asyncio.create_task(_keep_doing(*one)) for one in rounds]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _keep_doing(name: str, seconds: float, do: Callable[[], Awaitable[None]]) -> None:
    """A trouble is logged once."""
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
