"""Locks between the processes that share a journal. Each is freed the moment its holder dies."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from graphlemon.errors import BadInput
from graphlemon.journal.database import Queries, Release


class Owned(BadInput):
    """Another process has the run."""


class Locks(Queries):
    @contextmanager
    def owning(self, run_id: str, *, by_force: bool = False) -> Iterator[None]:
        if by_force:
            self._database.evict(_of_run(run_id))
        # A reader in `is_owned` holds the lock for an instant, so one refusal proves nothing.
        for _ in range(10):
            if release := self._database.try_lock(_of_run(run_id)):
                break
            time.sleep(0.02)
        else:
            raise Owned(
                f"Run {run_id} is owned by another process. Stop that one first, or watch it "
                f"with: graphlemon events {run_id} --follow"
            )
        try:
            yield
        finally:
            release()

    def is_owned(self, run_id: str) -> bool:
        return self._database.is_locked(_of_run(run_id))

    def try_turn(self, *subject: object) -> Release | None:
        name = hashlib.sha256(ascii(subject).encode()).hexdigest()[:24]
        return self._database.try_lock(f"turns/{name}")

    @asynccontextmanager
    async def turn(self, *subject: object) -> AsyncIterator[None]:
        while (release := self.try_turn(*subject)) is None:
            await asyncio.sleep(0.1)
        try:
            yield
        finally:
            release()


def _of_run(run_id: str) -> str:
    return f"runs/{run_id}/owner.lock"
