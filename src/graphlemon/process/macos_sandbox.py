"""Tends a `sandbox-exec`: gives it its proxy, learns that it started, and holds it to its caps."""

import asyncio
import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from graphlemon.process import seatbelt
from graphlemon.process.command import Command
from graphlemon.process.proxy import Proxy
from graphlemon.process.sandbox import Sandbox, sandbox_program

_CS_DARWIN_USER_TEMP_DIR = 65537
# Like bubblewrap, the first process reports on a fourth stream and stays as the command's parent.
# Its own stderr is dropped, or it would add a line about a command that a signal ended.
_FIRST = 'echo $$ >&3; exec 3>&2 4<&- 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?'

# A process may end or be another user's, and psutil has several ways to say so on macOS.
_UNREADABLE = (psutil.Error, OSError, RuntimeError)


class MacSandbox(Sandbox):
    async def wrap(self, command: Command, stack: AsyncExitStack) -> Command:
        fix = "Check that /usr/bin/sandbox-exec works"
        program = sandbox_program(seatbelt.PROGRAM, command, fix)
        self._way_out = proxy = Proxy(self._confinement)
        env = {**command.env, **await stack.enter_async_context(proxy.serving())}
        # "localhost" in a rule misses the addresses that Java uses otherwise.
        java = ("-Djava.net.preferIPv4Stack=true", *filter(None, [env.get("JAVA_TOOL_OPTIONS")]))
        env["JAVA_TOOL_OPTIONS"] = " ".join(java)
        if folder := env.get("TMPDIR"):  # The user's own xcrun_db decides what /usr/bin/git runs.
            env |= {"xcrun_db": f"{folder}/xcrun_db", "TMPPREFIX": f"{folder}/zsh"}
        others = await asyncio.to_thread(listening_ports)
        others.discard(urlsplit(env["HTTP_PROXY"]).port)
        options = seatbelt.options(self._confinement, others, _mktemp_folder())
        argv = [program, *options, "--", "/bin/sh", "-c", _FIRST, "sh", *command.argv]
        return replace(command, argv=argv, env=env)

    async def start(self, stack: AsyncExitStack) -> None:
        self._report = await self._reports.readline()
        if self._report:
            self._hold_to_caps(MacMeter(int(self._report)), stack)

    async def problem(self, code: int) -> str | None:
        return None if self._report else self._problem


def _mktemp_folder() -> Path | None:
    with suppress(OSError):
        if name := os.confstr(_CS_DARWIN_USER_TEMP_DIR):
            return Path(name)
    return None


class MacMeter:
    def __init__(self, pid: int) -> None:
        """`pid` is the sandbox's first process. Its supervisor leads their session."""
        self._first: psutil.Process | None = None
        with suppress(*_UNREADABLE):
            self._first = psutil.Process(pid)

    def processes(self, most: int) -> int:
        return self._total(psutil.Process.num_threads)

    def memory(self, most: int) -> int:
        return self._total(lambda process: process.memory_info().rss)

    def open_files(self) -> Iterable[os.stat_result]:
        return ()  # psutil lists only those that still have a name.

    def kill(self) -> None:
        """The first group goes first and at once, so that no shell reports its command's end."""
        members = self._members()
        if self._first and members:
            with suppress(OSError):
                os.killpg(self._first.pid, signal.SIGKILL)
        for process in members:
            with suppress(*_UNREADABLE):
                process.kill()

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for process in self._members():
            with suppress(*_UNREADABLE):
                total += measure(process)
        return total

    def _members(self) -> set[psutil.Process]:
        """An orphan is still in the session, and a child that left it still has its parent."""
        found: set[psutil.Process] = set()
        with suppress(*_UNREADABLE):
            if not (self._first and self._first.is_running()):  # Its pid may be another's by now.
                return found
            session = os.getsid(self._first.pid)
            found.update(self._first.children(recursive=True))
            for pid in psutil.pids():
                with suppress(*_UNREADABLE):
                    if pid not in (0, session) and os.getsid(pid) == session:
                        found.add(psutil.Process(pid))
        return found


def listening_ports() -> set[int]:
    """psutil sees only the user's own servers, and from macOS 27 netstat sees none."""
    ports: set[int] = set()
    with suppress(OSError):
        path = {"PATH": "/usr/sbin:/usr/bin:/bin"}
        table = subprocess.run(["netstat", "-an"], env=path, capture_output=True).stdout
        ports.update(map(int, re.findall(rb"(?m)^tcp.*[.:](\d+) +\S+ +LISTEN", table)))
    for pid in psutil.pids():
        with suppress(*_UNREADABLE):
            ends = psutil.Process(pid).net_connections("tcp")
            ports.update(end.laddr.port for end in ends if end.status == psutil.CONN_LISTEN)
    return ports
