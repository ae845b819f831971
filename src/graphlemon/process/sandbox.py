"""Turn a confined command into a command line: bubblewrap on Linux, `sandbox-exec` on macOS."""

import asyncio
import os
import shutil
import socket
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Protocol

from graphlemon.process import bubblewrap, seatbelt
from graphlemon.process.command import CannotStart, Command, NoSuchFolder
from graphlemon.process.confinement import Confinement, Connections
from graphlemon.process.limits import LimitExceeded
from graphlemon.process.linux_sandbox import LinuxSandbox

MACOS = sys.platform == "darwin"
INSTALL = (
    "Check that /usr/bin/sandbox-exec works"
    if MACOS
    else "Install it with `apt-get install bubblewrap`"
)


class Sandbox(Protocol):
    """Tends one confined command."""

    exceeded: LimitExceeded | None

    async def start(self, confinement: Confinement, stack: AsyncExitStack) -> None: ...

    async def problem(self, code: int) -> str | None: ...

    def connections(self) -> Connections: ...


def supervisor_sockets() -> tuple[socket.socket, socket.socket]:
    """macOS has no packet sockets, and asks nothing on these."""
    return socket.socketpair(type=socket.SOCK_STREAM if MACOS else socket.SOCK_SEQPACKET)


async def confine(
    command: Command,
    reports: asyncio.StreamReader,
    go: FileIO,
    supervisor: socket.socket,
    stack: AsyncExitStack,
) -> tuple[Command, Sandbox]:
    """The command that runs this one under its confinement, and what tends it."""
    assert command.confinement is not None
    name = seatbelt.PROGRAM if MACOS else bubblewrap.PROGRAM
    if (program := shutil.which(name)) is None:
        raise CannotStart.because(command, f"the sandbox program {name} is missing. {INSTALL}")
    _require_program(command)
    program = str(Path(program).absolute())
    if MACOS:
        from graphlemon.process.macos_sandbox import MacSandbox  # psutil is slow to import.

        sandbox = MacSandbox(reports, command.confinement)
        return await sandbox.wrap(program, command, stack), sandbox
    argv = [program, *bubblewrap.options(command.confinement, command.cwd), "--", *command.argv]
    return replace(command, argv=argv), LinuxSandbox(reports, go, supervisor)


def _require_program(command: Command) -> None:
    """Refuse now what the sandbox would report only by exiting."""
    if not command.cwd.is_dir():
        raise NoSuchFolder(command)
    folders = [""] if "/" in command.program else os.get_exec_path(command.env)
    candidates = (command.cwd.absolute() / folder / command.program for folder in folders)
    if not any(map(shutil.which, candidates)):
        raise CannotStart.because(command, "no such executable file")
