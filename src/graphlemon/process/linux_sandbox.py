"""Tends a running bubblewrap: gives it its network, lets it start, and holds it to its caps."""

import os
import re
import resource
import shutil
import signal
import socket
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path

from graphlemon.process import bubblewrap
from graphlemon.process.command import Command
from graphlemon.process.namespace import Namespace
from graphlemon.process.network import Gateway
from graphlemon.process.sandbox import Sandbox, sandbox_program

# Before Linux 5.14 the kernel counts the user's other processes too.
_USERS_OWN_PROCESSES = 4096


@dataclass
class LinuxSandbox(Sandbox):
    _go: FileIO
    _supervisor: socket.socket

    async def wrap(self, command: Command, stack: AsyncExitStack) -> Command:
        fix = "Install it with `apt-get install bubblewrap`"
        program = sandbox_program(bubblewrap.PROGRAM, command, fix)
        options = bubblewrap.options(self._confinement, command.cwd)
        return replace(command, argv=[program, *options, "--", *command.argv])

    async def start(self, stack: AsyncExitStack) -> None:
        self._report = await self._reports.readline()
        if not (first := re.search(rb'"child-pid": *([1-9]\d*)', self._report)):
            return
        namespace = Namespace(self._supervisor, pid := int(first[1]))
        gateway, meter = Gateway(namespace, self._confinement), LinuxMeter(pid)
        try:
            await stack.enter_async_context(gateway.serving())
        except OSError as error:
            self._problem = f"the sandbox could not be given its network: {error}"
            meter.kill()
            return
        self._way_out = gateway
        meter.restrain(self._confinement.limits.processes)
        self._hold_to_caps(meter, stack)
        self._go.close()

    async def problem(self, code: int) -> str | None:
        self._report += await self._reports.read()
        # Bubblewrap exits with 1 for its own failures, and reports only the program's exit code.
        never_ran = code == 1 and b'"exit-code"' not in self._report
        return self._problem if self._way_out is None or never_ran else None


class LinuxMeter:
    """Measures a sandbox through its own /proc, which lists its processes and no others."""

    def __init__(self, pid: int) -> None:
        """`pid` is the sandbox's first process, as the machine numbers it."""
        self._pid, self._root = pid, Path(f"/proc/{pid}/root")

    def restrain(self, processes: int) -> None:
        """What the kernel can do between two measurements. All later processes inherit it."""
        with suppress(OSError):  # If memory runs out, these are killed before the user's own.
            Path(f"/proc/{self._pid}/oom_score_adj").write_text("1000")
        with suppress(OSError, ValueError):  # The user's own limit is lower.
            most = processes + _USERS_OWN_PROCESSES
            resource.prlimit(self._pid, resource.RLIMIT_NPROC, (most, most))

    def kill(self) -> None:
        """With its first process, the kernel ends all the others at once."""
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def processes(self, most: int) -> int:
        count = len(self._folders())
        return count if count > most else self._total("status", b"Threads")

    def memory(self, most: int) -> int:
        if not self._folders():
            return 0
        mounts = (self._root / name.lstrip("/") for name in ("/dev", *bubblewrap.IN_MEMORY))
        files = sum(shutil.disk_usage(one).used for one in mounts if os.path.ismount(one))
        [everyones] = re.findall(rb"Shmem: *(\d+)", Path("/proc/meminfo").read_bytes())
        rough = 1024 * (int(everyones) + self._total("status", b"RssAnon|VmSwap"))
        if rough <= most:
            return rough
        # Forked workers share most of their pages. The exact count is slow, so it comes second.
        shared = 1024 * self._total("smaps_rollup", b"Pss_Shmem")
        unnamed = {one.st_ino: one for one in self.open_files("/memfd:")}
        files += sum(one.st_blocks * 512 for one in unnamed.values())
        return max(files, shared) + 1024 * self._total("smaps_rollup", b"Pss_Anon|SwapPss")

    def open_files(self, prefix: str = "/") -> Iterator[os.stat_result]:
        for folder in self._folders():
            with suppress(OSError):
                for descriptor in (folder / "fd").iterdir():
                    with suppress(OSError):
                        if str(descriptor.readlink()).startswith(prefix):
                            yield descriptor.stat()

    def _folders(self) -> list[Path]:
        proc = self._root / "proc"
        if proc.stat().st_dev == Path("/proc").stat().st_dev:
            return []  # It does not have its own root yet.
        return [folder for folder in proc.iterdir() if folder.name.isdecimal()]

    def _total(self, file: str, fields: bytes) -> int:
        total, line = 0, re.compile(rb"^(?:%b):\s+(\d+)" % fields, re.MULTILINE)
        for folder in self._folders():
            with suppress(OSError):
                total += sum(map(int, line.findall((folder / file).read_bytes())))
        return total
