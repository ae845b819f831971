"""Sending notices by Apprise, from the service, or from a foreground run while none is up.

Each target has a thread, a lock and a cursor of its own, so a dead one holds up nothing else.
"""

import asyncio
import hashlib
import logging
import os
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Thread

from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.factory.concerns import Readiness, words
from graphlemon.factory.tended import tending_runs
from graphlemon.forge.markdown import inert
from graphlemon.journal import ENDED, Journal, RunRecord, Status
from graphlemon.redaction import secrets_of_home
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.next_steps import HomeStatus, ReportItem
from graphlemon.status.queue_waits import is_up
from graphlemon.status.views import first_concerns, is_no_news
from graphlemon.text import brief, first_line
from graphlemon.workspace.disk import try_lock

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 300.0
_EXIT_SECONDS = 10.0
_CURSORS = "notices/"
_NOTABLE_EVENTS = ("run_done", "run_failed", "run_waiting", "node_asked", "node_prompted")
_MOST_AT_ONCE = 10
_FIRST_CONCERNS = 3
_WORDS = {
    "needs_review": "needs review",
    "ready": "is ready",
    "nothing_to_do": "had nothing to do",
    "landed": "is done",
    "failed": "has failed",
    "needs_you": "waits for you",
}
_COUNTED_AS = {
    "landed": "done",
    "needs_you": "waiting for you",
    "needs_review": "in need of review",
    "nothing_to_do": "with nothing to do",
}
_KINDS = {"landed": "success", "failed": "failure"}


@dataclass(frozen=True)
class Cursor:
    seq: int
    """All events up to this one have been told of."""
    told: dict[str, str | None]
    """The keys of matters that were told and may come up again, each with its run."""


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    kind: str
    tells: dict[str, str | None]
    readiness: Readiness | None = None


_TRIAL = Notice("graphlemon: A trial notice", "This was sent by `graphlemon doctor`.", "info", {})


@asynccontextmanager
async def notifying(journal: Journal, *, service: bool = False) -> AsyncIterator[None]:
    """Sends what comes up during a block, and at its end."""
    senders: dict[str, _Sender] = {}

    def look() -> None:
        # Whoever else uses the settings or the journal reports their troubles.
        with suppress(GraphlemonError):
            settings = load_home_settings(journal.home)
            _match_cursors(journal, settings.notify)
            for url in settings.notify if service or not is_up(journal.home) else ():
                senders.setdefault(url, _Sender(journal.home, url)).start(settings)

    async def keep_looking() -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            look()

    async def until_sent(end: float) -> None:
        while any(one.thread.is_alive() for one in senders.values()) and time.monotonic() < end:
            await asyncio.sleep(0.02)

    look()
    looking = asyncio.create_task(keep_looking())
    try:
        yield
    finally:
        looking.cancel()
    deadline = time.monotonic() + _EXIT_SECONDS
    await until_sent(deadline)
    look()
    await until_sent(deadline)


def _match_cursors(journal: Journal, urls: list[str]) -> None:
    """A new target starts from now, and so does one that comes back after it was removed."""
    wanted, found = {_CURSORS + _digest(url) for url in urls}, journal.memos.under(_CURSORS)
    for key in found.keys() - wanted:
        journal.memos.set(key, None)
    for key in wanted - found.keys():
        journal.memos.set(key, asdict(Cursor(journal.browsing.last_seq(), {})))


class _Sender:
    def __init__(self, home: Path, url: str) -> None:
        self._home, self._url = home, url
        self._target: _Target | None = None
        self.thread = Thread()
        self._retry_at, self._retry_seconds = 0.0, LOOK_SECONDS
        self._trouble: str | None = None

    def start(self, settings: HomeSettings) -> None:
        if not self.thread.is_alive() and time.monotonic() >= self._retry_at:
            # It is a daemon, so that a target that never answers cannot hold up the exit.
            self.thread = Thread(target=self._send_or_back_off, args=(settings,), daemon=True)
            self.thread.start()

    def _send_or_back_off(self, settings: HomeSettings) -> None:
        try:
            self._target = self._target or _Target(self._home, settings, self._url)
            if (lock := try_lock(self._home / f"notices-{_digest(self._url)}.lock")) is not None:
                try:
                    self._deliver(self._target)
                finally:
                    os.close(lock)
            self._retry_seconds, self._trouble = LOOK_SECONDS, None
        except Exception as error:
            self._retry_at = time.monotonic() + self._retry_seconds
            self._retry_seconds = min(self._retry_seconds * 2, _LONGEST_RETRY_SECONDS)
            if self._trouble != str(error):
                self._trouble, expected = str(error), isinstance(error, GraphlemonError | OSError)
                log.warning("Notices wait for another try. %s", error, exc_info=not expected)

    def _deliver(self, target: "_Target") -> None:
        key = _CURSORS + _digest(self._url)
        with Journal(self._home) as journal:
            if (stored := journal.memos.get(key)) is None:
                return
            cursor = Cursor(**stored)
            items, after = _pending_items(journal, cursor)
            for notice in _notices_of(items):
                target.send(notice)
                # The cursor moves afterwards, so a kill repeats a notice rather than lose it.
                cursor = replace(cursor, told=cursor.told | notice.tells)
                journal.memos.set(key, asdict(cursor))
            if after != cursor:
                journal.memos.set(key, asdict(after))


class _Target:
    def __init__(self, home: Path, settings: HomeSettings, url: str) -> None:
        try:
            from apprise import Apprise, AppriseAsset
        except ImportError:
            raise BadInput(
                "The setting 'notify' needs Apprise. Install it: pip install 'graphlemon[notify]'"
            ) from None
        # Any part after the scheme may be the secret.
        scheme = f" ({found[0]}…)" if (found := re.match(r"\w{1,20}://", url)) else ""
        self._name = f"notify URL number {settings.notify.index(url) + 1}{scheme}"
        # Given a time limit, Apprise sends from a pool of threads that Python waits for at exit.
        self._apprise = Apprise(asset=AppriseAsset(service_timeout=0))
        self._secrets = secrets_of_home(home)
        if not self._apprise.add([url]):
            raise BadInput(
                f"{home / 'config.toml'}: {self._name} is not one that Apprise can use. "
                "https://appriseit.com/services/ gives the form for each service."
            )

    def send(self, notice: Notice) -> None:
        from apprise.plugins.custom_json import NotifyJSON

        for service in self._apprise:
            if isinstance(service, NotifyJSON):
                service.payload_extras["readiness"] = notice.readiness
        sent = self._apprise.notify(notice.body, notice.title, notice.kind, body_format="text")
        if not sent:
            said = next((entry.message for entry in sent.logs()), "It gave no reason.")
            raise Fault(f"{self._name} did not take a notice: {self._secrets.hide(said)}")


def send_trial(home: Path, settings: HomeSettings) -> None:
    troubles = []
    for url in settings.notify:
        try:
            _Target(home, settings, url).send(_TRIAL)
        except GraphlemonError as error:
            troubles.append(str(error))
    if troubles:
        raise Fault("\n".join(dict.fromkeys(troubles)))


def _digest(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def _pending_items(journal: Journal, cursor: Cursor) -> tuple[list[ReportItem], Cursor]:
    """Gives what is new and still open, and the cursor to store once all of it has been sent."""
    last = journal.browsing.last_seq()
    events = journal.browsing.events(None, cursor.seq, types=_NOTABLE_EVENTS, until=last)
    home = HomeStatus(journal)
    items = home.troubles()
    for run_id in filter(journal.has, dict.fromkeys(event.run_id for event in events)):
        if _deserves_a_notice(journal, run := journal.run(run_id)):
            cost = journal.browsing.cost(run_id)
            # A parked run gets none: the one notice of its hold stands for it.
            found = (item for item in home.of(run) if item.section in _WORDS)
            items += [replace(item, cost_usd=cost) for item in found]
    # A run's end is kept in mind for one more look, because its event may come after `last`.
    current = {item.key: item.id for item in items}
    earlier = journal.runs_called(list({id for id in cursor.told.values() if id}))
    open_runs = {run.id for run in earlier if run.status not in ENDED}
    told = {key: id for key, id in cursor.told.items() if id in open_runs} | current
    return [item for item in items if item.key not in cursor.told], Cursor(last, told)


def _deserves_a_notice(journal: Journal, run: RunRecord) -> bool:
    # A run with no budget, such as the doctor's, was meant to stop at its first agent.
    if run.has_agents and journal.spec(run.id)["settings"]["budget"] == 0:
        return False
    if journal.backtests.of(run.id) or run.status in (Status.CANCELLED, Status.QUEUED):
        return False
    return not is_no_news(journal, run, tending_runs(journal.memos))


def _notices_of(items: list[ReportItem]) -> list[Notice]:
    """A backlog of runs becomes one notice."""
    runs = [item for item in items if item.id]
    if len(runs) <= _MOST_AT_ONCE:
        return list(map(_notice, items))
    counts = Counter(_COUNTED_AS.get(state, state) for state in map(_state, runs))
    title = f"graphlemon: {', '.join(f'{count} {word}' for word, count in counts.items())}"
    lines = "\n".join(f"{item.id} {_WORDS[_state(item)]}" for item in runs)
    tells = {item.key: item.id for item in runs}
    digest = Notice(title, f"{brief(lines, 20)}\ngraphlemon report", "info", tells)
    return [*(_notice(item) for item in items if not item.id), digest]


def _notice(item: ReportItem) -> Notice:
    cost = f"Cost: ${item.cost_usd:.2f}" if item.cost_usd else ""
    opening = ": ".join(filter(None, (words(item.readiness), first_line(item.title, 200))))
    lines = (
        # Chat services act on mentions and links even in plain text.
        inert(opening) if item.id else "",
        *map(inert, first_concerns(item.concerns, _FIRST_CONCERNS)),
        inert(brief(item.detail, 8)),
        item.pull_request or (item.branch and f"Branch {item.branch} in {item.repo}"),
        "The model is scripted." if item.scripted else cost,
        item.command,
    )
    title = f"Run {item.id} {_WORDS[_state(item)]}" if item.id else item.title
    body, kind = "\n".join(filter(None, lines)), _KINDS.get(item.section, "warning")
    return Notice(f"graphlemon: {title}", body, kind, {item.key: item.id}, item.readiness)


def _state(item: ReportItem) -> str:
    return item.readiness or item.section
