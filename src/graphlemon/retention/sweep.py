"""One pass of retention: how it deletes, and its account of what went and what stayed."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.workspace import disk
from graphlemon.workspace.layout import work_folder

HOUR = 3600
DAY = 24 * HOUR
_GONE = ".gone-"
_TRASH_DEPTHS = ("*", "runs/*", "worktrees/*", "worktrees/*/*")


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    """A run's id, or a path."""
    reason: str
    bytes: int = 0
    advice: str | None = None


@dataclass(frozen=True)
class Swept:
    dry_run: bool
    freed_bytes: int
    freed: list[Item]
    kept: list[Item]
    problems: list[str]


@dataclass
class Sweep:
    home: Path
    keep_seconds: float
    dry_run: bool
    quick: bool
    now: float = field(default_factory=time.time)
    gone: set[Path] = field(default_factory=set)
    """What this pass has taken away, or in a dry run would have."""
    _freed: list[Item] = field(default_factory=list)
    _kept: list[tuple[Item, Sequence[Path]]] = field(default_factory=list)
    _problems: list[str] = field(default_factory=list)

    def is_old(self, moment: float) -> bool:
        return self.now - moment >= self.keep_seconds

    def is_stale(self, *paths: Path) -> bool:
        """Whether what belongs to no run may go. If it is fresh, its run may be about to start."""
        return self.now - last_change(paths) > DAY

    def present(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if path not in self.gone and os.path.lexists(path)]

    def set_aside(self, paths: Iterable[Path]) -> list[Path]:
        """Takes each out of use at once, so that no kill leaves half of one. `delete` follows."""
        moved = []
        for path in self.present(paths):
            # In place, because a full disk has no room for a folder to move it to.
            trash = path.with_name(_GONE + secrets.token_hex(4))
            moved.append(path if self.dry_run else path.rename(trash))
            self.gone.add(path)
        return moved

    async def delete(self, kind: str, name: object, reason: str, paths: Sequence[Path]) -> None:
        if not paths:
            return
        size = await disk.in_thread(size_of, paths)
        self.gone.update(paths)
        for path in () if self.dry_run else paths:
            await disk.in_thread(disk.remove, path)
        self.freed(kind, name, reason, size)

    def freed(self, kind: str, name: object, reason: str, size: int) -> None:
        self._freed.append(Item(kind, str(name), reason, size))

    def keep(
        self, kind: str, name: object, reason: str, paths: Sequence[Path], advice: str | None = None
    ) -> None:
        self._kept.append((Item(kind, str(name), reason, advice=advice), paths))

    @contextmanager
    def trying(self, name: object) -> Iterator[None]:
        """What cannot be deleted, such as a container's files, does not hold up the rest."""
        try:
            yield
        except (Fault, OSError) as error:
            self._problems.append(f"{name}: {error}")

    async def empty_trash(self) -> None:
        places = product({self.home, work_folder(self.home)}, _TRASH_DEPTHS)
        for path in [one for top, at in places for one in top.glob(f"{at}/{_GONE}*")]:
            with self.trying(path):
                await self.delete("temporary files", path, "left by a kill", [path])

    async def account(self) -> Swept:
        kept = [
            item if self.quick else replace(item, bytes=await disk.in_thread(size_of, paths))
            for item, paths in self._kept
        ]
        total = sum(item.bytes for item in self._freed)
        return Swept(self.dry_run, total, self._freed, kept, self._problems)


def size_of(paths: Iterable[Path]) -> int:
    """The bytes that they take on disk, while others may be changing them."""
    total, seen, pending = 0, set(), list(paths)
    while pending:
        with suppress(OSError):
            status = (path := pending.pop()).lstat()
            if status.st_ino not in seen:
                total += status.st_blocks * 512
            if disk.is_folder(path):
                pending += path.iterdir()
            elif status.st_nlink > 1:
                seen.add(status.st_ino)
    return total


def last_change(paths: Iterable[Path]) -> float:
    dates = [0.0]
    for path in paths:
        with suppress(FileNotFoundError):
            dates.append(path.lstat().st_mtime)
    return max(dates)
