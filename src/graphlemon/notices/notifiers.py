"""Sending notices by Apprise, from the service, or from a foreground run while none is up.

Each target has a thread, a lock and a cursor of its own, so a dead one holds up nothing else.
"""

import asyncio
import hashlib
import logging
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Thread

from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.journal import Journal
from graphlemon.notices.pending import Cursor, Notice, notices_of, pending_items
from graphlemon.redaction import secrets_of_home
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.obstacles import is_up
from graphlemon.workspace.disk import try_lock

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 300.0
_EXIT_SECONDS = 10.0
_CURSORS = "notices/"
_TRIAL = Notice("graphlemon: A trial notice", "This was sent by `graphlemon doctor`.", "info", {})


@asynccontextmanager
async def notifying(journal: Journal, *, service: bool = False) -> AsyncIterator[None]:
    """Sends what comes up during a block, and at its end."""
    if journal.fleet and not service:  # The cursors are shared, and this machine's locks are not.
        yield
        return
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

    async def until_sent(deadline: float) -> None:
        while any(one.is_sending for one in senders.values()) and time.monotonic() < deadline:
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
        self._thread: Thread | None = None
        self._retry_at, self._retry_seconds = 0.0, LOOK_SECONDS
        self._trouble: str | None = None

    @property
    def is_sending(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, settings: HomeSettings) -> None:
        if not self.is_sending and time.monotonic() >= self._retry_at:
            # It is a daemon, so that a target that never answers cannot hold up the exit.
            self._thread = Thread(target=self._send_or_back_off, args=(settings,), daemon=True)
            self._thread.start()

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
            items, after = pending_items(journal, cursor)
            for notice in notices_of(items):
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
