"""Why a login's agents cannot start, and when to try again. Every process sees the same holds."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from operator import attrgetter

from graphlemon.journal.memos import Memos
from graphlemon.journal.records import Cause
from graphlemon.text import gist

FIRST_PROBE_SECONDS = 60.0
LONGEST_PROBE_SECONDS = 1800.0
DEFAULT_MODEL = "default"
"""Stands for the model of an agent that names none."""
_WAITS = "limit-wait/"
_SEVERAL = 3
_NIGHT_SECONDS = 12 * 3600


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
    model: str | None = None
    """The one model that is held, as agents ask for it; None for all."""
    refused: bool = False
    """The provider refuses that model, which is waited out like a limit with no known end."""

    @property
    def name(self) -> str:
        """What a limit is called at the start of a sentence."""
        return "The provider's refusal" if self.refused else "A usage limit"

    @property
    def key(self) -> str:
        return _key(self.account, self.model)

    @property
    def scripted(self) -> bool:
        return self.account is None


class Holds:
    def __init__(self, memos: Memos) -> None:
        self._memos = memos

    def all(self) -> list[Hold]:
        return [Hold(**one) for one in self._memos.under("hold/").values()]

    def limits(self, account: str | None, model: str) -> list[Hold]:
        """The usage limits that cover this model, also those whose time is up."""
        keys = _key(account), _key(account, model)
        return [one for one in self.all() if one.cause == Cause.LIMIT and one.key in keys]

    def begin(
        self,
        account: str | None,
        cause: Cause,
        reason: str,
        resets_at: float | None = None,
        model: str | None = None,
        *,
        refused: bool = False,
    ) -> Hold:
        now, found = time.time(), self._memos.get(_key(account, model))
        hold = Hold(**found) if found else None
        if hold is None or (hold.cause, hold.refused) != (cause, refused):
            hold = Hold(account, cause, reason, now, now, FIRST_PROBE_SECONDS, model, refused)
        if resets_at and resets_at > now:
            return self._save(replace(hold, until=max(hold.until, resets_at)))
        return hold if hold.until > now else self.extend(hold)

    def extend(self, hold: Hold) -> Hold:
        delay = min(hold.delay * 2, LONGEST_PROBE_SECONDS)
        return self._save(replace(hold, until=time.time() + hold.delay, delay=delay))

    def served(self, account: str | None, model: str = DEFAULT_MODEL) -> None:
        """The model answered. Only a limit outlasts that, since the answer may have preceded it."""
        for hold in self.all():
            if hold.cause == Cause.LIMIT:
                covers = hold.account == account and hold.model in (None, model)
                over = covers and hold.until <= time.time()
            else:  # A login is often mended by using another.
                over = hold.scripted == (account is None)
            if over:
                self._memos.set(hold.key, None)
                self._wake(hold)
        if not self.has_answered(account, model):
            self._memos.set(_answered(account, model), True)
        if self._memos.get(_refusals(account)):
            self._memos.set(_refusals(account), None)

    def is_common(self, account: str | None, run_id: str, reason: str) -> bool:
        """Notes a refusal, and says whether several runs have met it with no answer in between.

        After a night it no longer is, so that runs which share a fault of their own still end.
        """
        now, last = time.time(), self._memos.get(_refusals(account))
        if not last or last["gist"] != gist(reason) or now - last["at"] > 2 * LONGEST_PROBE_SECONDS:
            last = {"gist": gist(reason), "since": now, "runs": []}
        runs = sorted({run_id, *last["runs"]})[:_SEVERAL]
        self._memos.set(_refusals(account), last | {"at": now, "runs": runs})
        return len(runs) == _SEVERAL and now - last["since"] < _NIGHT_SECONDS

    def has_answered(self, account: str | None, model: str) -> bool:
        return bool(self._memos.get(_answered(account, model)))

    def wait_for(self, run_id: str, limits: Iterable[Hold]) -> None:
        """Notes that the run is parked until the first of these ends."""
        self._memos.set(_WAITS + run_id, [one.key for one in limits])

    def awaited(self) -> dict[str, Hold]:
        """For each run that `wait_for` has noted, the limit that ends first, if none has ended."""
        now = time.time()
        in_force = {
            one.key: one for one in self.all() if one.cause == Cause.LIMIT and one.until > now
        }
        return {
            name.removeprefix(_WAITS): min((in_force[key] for key in keys), key=attrgetter("until"))
            for name, keys in self._memos.under(_WAITS).items()
            if in_force.keys() >= set(keys)
        }

    def probe_now(self, hold: Hold) -> None:
        """Lets one agent try a limit: the login may be another, or have more usage by now."""
        self._save(replace(hold, until=min(hold.until, time.time())))
        self._wake(hold)

    def probe_limits(self, scripted: bool | None = None) -> None:
        """Probes the limits of the scripted model, of the real one, or of both."""
        for hold in self.all():
            if hold.cause == Cause.LIMIT and scripted in (None, hold.scripted):
                self.probe_now(hold)

    def _wake(self, hold: Hold) -> None:
        for name, keys in self._memos.under(_WAITS).items():
            if hold.key in keys:
                self._memos.set(name, None)

    def _save(self, hold: Hold) -> Hold:
        self._memos.set(hold.key, asdict(hold))
        return hold


def _key(account: str | None, model: str | None = None) -> str:
    return f"hold/{account or ''}" + (f"/{model}" if model else "")


def _refusals(account: str | None) -> str:
    return f"refusals/{account or ''}"


def _answered(account: str | None, model: str) -> str:
    return f"answered/{account or ''}/{model}"
