"""GRAPHLEMON_SLOT: a small number that no other job in the same repository has at that moment.

A worktree's own number will not do, since each run's sealed store counts from zero.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphlemon.jobs.configured_addresses import may_share_state
from graphlemon.jobs.confinement import Policy
from graphlemon.redaction import copied_texts
from graphlemon.workspace import Store, Worktree
from graphlemon.workspace.disk import try_lock

_NAME = "GRAPHLEMON_SLOT"


class Slots:
    def __init__(self) -> None:
        self._last: dict[Path, int] = {}  # Set-up is redone when a worktree's number changes.
        self._is_named: dict[str, bool] = {}

    async def matter(self, policy: Policy, store: Store, base: str | None, command: str) -> bool:
        """Whether set-up may use the number. If not, jobs that swap numbers need no new set-up."""
        settings, folder = policy.settings, policy.folder
        if base is None or may_share_state(settings, folder, sandboxed=policy.sandboxed):
            return True
        if base not in self._is_named:
            texts = [*settings.env, *copied_texts(settings, folder)]
            is_handed_in = any(_NAME in text for text in texts)
            self._is_named[base] = is_handed_in or await store.mentions(base, _NAME)
        return _NAME in command or self._is_named[base]

    @contextmanager
    def held(self, worktree: Worktree) -> Iterator[tuple[int, int]]:
        """The number, and the descriptor that holds its lock."""
        mirror = Store(worktree.store.readable_paths[-1])
        preferred = self._last.get(worktree.path, worktree.slot)
        for number in itertools.chain([preferred], itertools.count()):
            if (lock := try_lock(mirror.pool_path / "slots" / str(number))) is not None:
                break
        assert lock is not None
        self._last[worktree.path] = number
        try:
            yield number, lock
        finally:
            os.close(lock)
