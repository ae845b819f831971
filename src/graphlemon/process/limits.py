"""Caps on a sandbox's memory, processes and disk, held by measuring it several times a second.

Control groups would need rights that most users lack, and a cap on address space breaks Java, Go
and Node, which reserve far more than they use.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from graphlemon.errors import Fault
from graphlemon.process.confinement import Confinement

GB = 10**9
_MEMORY_SHARE = 0.75
_LEAST_DISK, _MOST_DISK = 2 * GB, 50 * GB
_POLL_SECONDS = 0.2
_CONTAINER_MEMORY = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class LimitExceeded(Fault):
    """A confined command took too much of the machine, and was stopped."""


class DiskLimitExceeded(LimitExceeded):
    """What the command wrote is still on the disk."""


class Meter(Protocol):
    """Measures one sandbox. Each figure need only be exact enough to compare with `most`."""

    def processes(self, most: int) -> int: ...

    def memory(self, most: int) -> int: ...

    def open_files(self) -> Iterable[os.stat_result]: ...

    def kill(self) -> None: ...


class Caps:
    def __init__(self, confinement: Confinement) -> None:
        limits = confinement.limits
        self._processes = limits.processes
        self._memory = int((limits.memory_gb or 0) * GB or _machine_memory() * _MEMORY_SHARE)
        self._folders = list(filter(os.path.isdir, confinement.writable))
        self._disks = {folder.stat().st_dev: folder for folder in self._folders}
        self._free = self._free_now()
        share = max(_LEAST_DISK, min(_MOST_DISK, max(self._free, default=0) // 2))
        self._disk = int((limits.disk_gb or 0) * GB or share)
        self._until_counted = self._disk
        self._began = time.time() - 0.02  # Files' dates come from a coarser clock.

    async def exceeded(self, meter: Meter) -> LimitExceeded:
        """Returns only once a cap is passed."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(OSError):  # The sandbox is starting or ending.
                if found := await asyncio.to_thread(self._excess, meter):
                    return found

    def _excess(self, meter: Meter) -> LimitExceeded | None:
        if meter.processes(self._processes) > self._processes:
            amount = f"{self._processes:,} processes and threads"
            return LimitExceeded(f"It was stopped for having over {amount} (`max_processes`).")
        if meter.memory(self._memory) > self._memory:
            amount = f"{self._memory / GB:.3g} GB of memory"
            return LimitExceeded(f"It was stopped for using over {amount} (`max_memory_gb`).")
        # Counting files is slow, so it waits until the disks have lost enough for it to matter.
        before, self._free = self._free, self._free_now()
        self._until_counted -= sum(max(0, a - b) for a, b in zip(before, self._free, strict=True))
        if self._until_counted < 0:
            if (written := self._written(meter)) > self._disk:
                what = f"writing over {self._disk / GB:.3g} GB to disk"
                return DiskLimitExceeded(f"It was stopped for {what} (`max_disk_gb`).")
            self._until_counted = max(self._disk - written, self._disk // 20)
        return None

    def _free_now(self) -> list[int]:
        return [shutil.disk_usage(folder).free for folder in self._disks.values()]

    def _written(self, meter: Meter) -> int:
        # A runner keeps what a test prints in a file that has no name.
        unnamed = (one for one in meter.open_files() if not one.st_nlink)
        files = [one for one in unnamed if one.st_dev in self._disks]
        for top in self._folders:
            for folder, inner, names in os.walk(top):
                for name in (*inner, *names):
                    with suppress(OSError):
                        files.append(Path(folder, name).lstat())
        found = (one for one in files if one.st_ctime >= self._began)
        return sum({(one.st_dev, one.st_ino): one.st_blocks * 512 for one in found}.values())


def _machine_memory() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in _CONTAINER_MEMORY:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(name).read_bytes()))
    return min(sizes)
