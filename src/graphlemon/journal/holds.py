"""Why a login's agents cannot start, and when to try again. Every process sees the same holds."""

import time
from dataclasses import asdict, dataclass, replace

from graphlemon.journal.memos import Memos
from graphlemon.journal.records import Cause

FIRST_PROBE_SECONDS = 60.0
LONGEST_PROBE_SECONDS = 1800.0


@dataclass(frozen=True)
class Hold:
    account: str | None
    """What is billed; None for the scripted model."""
    cause: str
    reason: str
    since: float
    until: float
    delay: float
    """How long the next wait will be, if its end is unknown."""

    @property
    def scripted(self) -> bool:
        return self.account is None


class Holds:
    def __init__(self, memos: Memos) -> None:
        self._memos = memos

    def all(self) -> list[Hold]:
        return [Hold(**one) for one in self._memos.under("hold/").values()]

    def on(self, account: str | None) -> Hold | None:
        found = self._memos.get(_key(account))
        return Hold(**found) if found else None

    def begin(
        self, account: str | None, cause: Cause, reason: str, resets_at: float | None = None
    ) -> Hold:
        now, hold = time.time(), self.on(account)
        if hold is None or hold.cause != cause:
            hold = Hold(account, cause, reason, now, now, FIRST_PROBE_SECONDS)
        if resets_at and resets_at > now:
            return self._save(replace(hold, until=max(hold.until, resets_at)))
        return hold if hold.until > now else self.extend(hold)

    def extend(self, hold: Hold) -> Hold:
        delay = min(hold.delay * 2, LONGEST_PROBE_SECONDS)
        return self._save(replace(hold, until=time.time() + hold.delay, delay=delay))

    def served(self, account: str | None) -> None:
        """The model answered. Only a limit outlasts that, since the answer may have preceded it."""
        for hold in self.all():
            if hold.cause == Cause.LIMIT:
                over = hold.account == account and hold.until <= time.time()
            else:  # A login is often mended by using another.
                over = hold.scripted == (account is None)
            if over:
                self._memos.set(_key(hold.account), None)

    def _save(self, hold: Hold) -> Hold:
        self._memos.set(_key(hold.account), asdict(hold))
        return hold


def _key(account: str | None) -> str:
    return f"hold/{account or ''}"
