"""What a forge last answered, so that looking again costs none of its hourly limit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

import httpx
from cachetools import LRUCache

from graphlemon.bounded_reads import MB

REFUSAL_SECONDS = 15 * 60
_OVERHEAD_BYTES = 1000


@dataclass(frozen=True)
class Kept:
    version: str
    """A reply's ETag, or whatever else changes when the reply would."""
    content: bytes
    link: str = ""
    refused_until: float = 0


class ReplyCache:
    """For a caller that polls. It also leaves a share of the limit, `reserve`, to other callers."""

    def __init__(
        self,
        most_bytes: int = 64 * MB,
        reserve: float = 0.2,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.reserve, self.clock = reserve, clock
        self._kept: LRUCache[bytes, Kept] = LRUCache(most_bytes, _size)
        self._resets: dict[bytes, float] = {}

    def find(self, token: str, question: str) -> Kept | None:
        kept = self._kept.get(_key(token, question))
        return None if kept and 0 < kept.refused_until <= self.clock() else kept

    def keep(self, token: str, question: str, kept: Kept) -> None:
        self._kept.pop(key := _key(token, question), None)
        if (kept.version or kept.refused_until) and _size(kept) <= self._kept.maxsize:
            self._kept[key] = kept

    def keep_refusal(self, token: str, question: str, message: str) -> None:
        """A refusal has no ETag, and counts against the limit each time."""
        until = self.clock() + REFUSAL_SECONDS
        self.keep(token, question, Kept("", message.encode(), refused_until=until))

    def note_limit(self, token: str, root: str, headers: httpx.Headers) -> None:
        said = [headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if all(one.isdecimal() for one in said):
            remaining, limit, reset = map(float, said)
            if remaining < limit * self.reserve:
                self._resets[_key(token, root)] = min(reset, self.clock() + 3600) + 1

    def wait(self, token: str, root: str) -> float:
        """Seconds until a request would no longer come out of the reserve."""
        return max(self._resets.get(_key(token, root), 0) - self.clock(), 0)


def _key(token: str, question: str) -> bytes:
    return sha256(f"{token} {question}".encode()).digest()


def _size(kept: Kept) -> int:
    return len(kept.content) + len(kept.version) + len(kept.link) + _OVERHEAD_BYTES
