"""A full disk. What happens on one says nothing of the work, so it must never become a result."""

import errno
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.process.waiting import checking

# Stopping above zero leaves room to save agents' edits, and to record the stop.
RESERVE_BYTES = 64 * 10**6
TIGHT_BYTES = 10**9
_POLL_SECONDS = 0.2
_COMPLAINT = re.compile(r"No space left on device|ENOSPC|disk is full|Out of diskspace", re.I)


class DiskFull(Fault):
    """Ends a pass over a run. No node fails, so no retry is spent and no gate is judged."""

    @classmethod
    def at(cls, place: object) -> "DiskFull":
        return cls(f"The disk that holds {place} is full. `graphlemon gc` frees what it can.")


class DiskSpace:
    """Once it has seen a full disk it stays full, whatever is cleaned up on the way out."""

    def __init__(self, *watched: Path, others: Sequence[Path] = ()) -> None:
        """The `others` are seldom written, and count only when something has failed."""
        self._watched, self._others = watched, others
        self._full: str | None = None

    def check(self, trouble: BaseException | str = "") -> None:
        """Raises DiskFull if a disk is full, or is what `trouble` came from."""
        self._full = self._full or next(map(str, self._findings(trouble)), None)
        if self._full:
            raise DiskFull(self._full) from None

    def _findings(self, trouble: BaseException | str) -> Iterator[DiskFull]:
        errors = [] if isinstance(trouble, str) else list(_causes(trouble))
        yield from (error for error in errors if isinstance(error, DiskFull))
        yield from map(DiskFull.at, filter(is_full, self._watched))
        # A program may have deleted what filled the disk. But a test may also print these words.
        tight = list(filter(is_tight, (*self._watched, *self._others)))
        if tight and any(map(mentions_full_disk, (trouble, *errors))):
            yield DiskFull.at(min(tight, key=lambda folder: shutil.disk_usage(folder).free))
        for error in errors:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                yield DiskFull.at(error.filename or "one of the run's files")

    @asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        """Ends the block, with DiskFull, as soon as a disk is full."""
        try:
            async with checking(self.check, _POLL_SECONDS):
                yield
        except Exception as error:
            self.check(error)
            raise


@contextmanager
def resumable(run_id: str) -> Iterator[None]:
    try:
        yield
    except DiskFull as full:
        raise DiskFull(
            f"{full}\nThe run has stopped, and its work is kept. "
            f"Once there is room: graphlemon resume {run_id}"
        ) from None


def mentions_full_disk(trouble: object) -> bool:
    return bool(_COMPLAINT.search(str(trouble)))


def is_full(folder: Path) -> bool:
    return _is_below(folder, RESERVE_BYTES, share=0.05)


def is_tight(folder: Path) -> bool:
    return _is_below(folder, TIGHT_BYTES, share=1.0)


def _is_below(folder: Path, least: int, *, share: float) -> bool:
    """Of a small disk, only a `share` is asked. Some kinds report a size of zero, or no inodes."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    no_inodes = disk.f_favail < min(least / 10**6, disk.f_files * share)
    return no_inodes or disk.f_bavail < min(least / disk.f_frsize, disk.f_blocks * share)


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    for one in filter(None, inner):
        yield from _causes(one)
