"""When each pull request is looked at. What this remembers only spares requests."""

import logging
import time
from dataclasses import dataclass, field

from graphlemon.errors import GraphlemonError
from graphlemon.factory import tended
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.factory.tended import TENDED
from graphlemon.forge.checks import warn_once
from graphlemon.forge.reply_cache import ReplyCache
from graphlemon.forge.rest import RateLimited
from graphlemon.journal import ENDED, Journal, RunRecord, Status
from graphlemon.redaction import secrets_of_home
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.spec import Spec
from graphlemon.service.tending.looks import look
from graphlemon.service.tending.pull import Pull
from graphlemon.service.tending.runs import Runs
from graphlemon.service.tending.state import State
from graphlemon.settings import load_settings
from graphlemon.status.queue_waits import is_paused

log = logging.getLogger(__name__)

TICK_SECONDS = 2.0
LOOK_SECONDS = 60.0
_CLOSED_SECONDS = 3600.0
_LONGEST_BACKOFF_SECONDS = 900.0
_FAILURES_UNTOLD = 2


@dataclass
class _Watch:
    due: float = 0
    awaited: list[str] = field(default_factory=list)
    """The runs at whose end it is looked at early."""
    trouble: str | None = None
    failures: int = 0
    """In a row."""


class Tending:
    def __init__(self) -> None:
        self._watches: dict[str, _Watch] = {}
        self._cache = ReplyCache()
        self._limited_until: dict[str | None, float] = {}
        """By repository."""

    async def __call__(self, journal: Journal) -> None:
        """One pull request's trouble does not hold up the others."""
        if is_paused(journal):
            return
        ids = [key.removeprefix(TENDED) for key in journal.memos.under(TENDED)]
        self._watches = {id: self._watches.get(id) or _Watch() for id in ids}
        for id, watch in self._watches.items():
            awaited = journal.runs_called(watch.awaited) if watch.awaited else []
            has_news = any(run.status in ENDED for run in awaited)
            # A fleet can have a service on several machines.
            if (has_news or time.time() >= watch.due) and (
                done := journal.locks.try_turn(TENDED, id)
            ):
                try:
                    await self._tend(journal, id, watch)
                finally:
                    done()

    async def _tend(self, journal: Journal, id: str, watch: _Watch) -> None:
        watch.due, watch.awaited = time.time() + LOOK_SECONDS, []
        if not (journal.has(id) and (stored := journal.memos.get(TENDED + id))):
            return journal.memos.set(TENDED + id, None)
        task, state = journal.run(id), State.model_validate(stored)
        if task.status != Status.DONE or time.time() < self._limited_until.get(task.repo, 0):
            watch.awaited = [id] * (task.status == Status.RUNNING)
            return None
        try:
            await self._look(journal, task, state)
        except Exception as error:
            watch.failures += 1
            wait = min(LOOK_SECONDS * 2 ** min(watch.failures, 10), _LONGEST_BACKOFF_SECONDS)
            if watch.trouble != (why := secrets_of_home(journal.home).hide(str(error))):
                watch.trouble, expected = why, isinstance(error, GraphlemonError | OSError)
                log.error("The pull request of %s: %s", id, why, exc_info=not expected)
            if isinstance(error, RateLimited):
                self._limited_until[task.repo] = time.time() + error.seconds
            elif watch.failures > _FAILURES_UNTOLD and not state.is_closed:
                tended.note_trouble(journal.memos, id, why or type(error).__name__)
        else:
            watch.trouble, watch.failures = None, 0
            wait = _CLOSED_SECONDS if state.is_closed else LOOK_SECONDS
            tended.note_trouble(journal.memos, id, None)
        watch.due, watch.awaited = time.time() + wait, Runs(journal, id, state).unfinished()
        return None

    async def _look(self, journal: Journal, task: RunRecord, state: State) -> None:
        spec = Spec.model_validate(journal.spec(task.id))
        assert spec.task is not None
        assert spec.task.target is not None
        assert task.branch is not None
        if journal.fleet and not spec.folder.is_dir():
            warn_once(f"This machine lacks {spec.folder}, so it tends no pull request from there.")
            return
        settings = load_settings(journal.home, spec.folder, {})
        if not settings.tend:
            if state.round:
                await Runs(journal, task.id, state).withdraw()
            return
        deployment = deployment_of(journal, task)
        repository, reaching = await deployment.delivered_to(journal.home, spec, settings)
        async with reach(repository, reaching, self._cache) as (forge, remote):
            if state.number is not None:
                request = await forge.pull(state.number)
            elif found := await forge.find(task.branch, spec.task.target):
                request = await forge.pull(found.number)
            else:
                return
            await look(
                Pull(journal, task, spec, settings, repository, forge, remote, request, state)
            )
