"""GRAPHLEMON_SLOT: a small number that no other job in the same repository has at that moment.

A worktree's own number will not do, since each run's sealed store counts from zero.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphlemon.workspace import Store, Worktree
from graphlemon.workspace.disk import try_lock


class Slots:
    def __init__(self) -> None:
        self._last: dict[Path, int] = {}  # Set-up is redone when a worktree's number changes.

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
