"""What tends one confined command, with bubblewrap on Linux or `sandbox-exec` on macOS."""

import asyncio
import os
import shutil
import sys
from abc import ABC, abstractmethod
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from graphlemon.process.command import CannotStart, Command, NoSuchFolder
from graphlemon.process.confinement import Confinement, Connections
from graphlemon.process.forwarding import Forwarder
from graphlemon.process.limits import Caps, LimitExceeded, Meter

MACOS = sys.platform == "darwin"


@dataclass
class Sandbox(ABC):
    _confinement: Confinement
    _reports: asyncio.StreamReader

    def __post_init__(self) -> None:
        self.exceeded: LimitExceeded | None = None
        self._way_out: Forwarder | None = None
        self._report, self._problem = b"", "the sandbox could not run it"

    @abstractmethod
    async def wrap(self, command: Command, stack: AsyncExitStack) -> Command:
        """The command that runs this one under its confinement."""

    @abstractmethod
    async def start(self, stack: AsyncExitStack) -> None:
        """If it fails, the command never runs, and `problem` says so."""

    @abstractmethod
    async def problem(self, code: int) -> str | None:
        """Once the sandbox has ended: why the command never ran, if it did not."""

    def connections(self) -> Connections:
        return self._way_out.connections() if self._way_out else Connections()

    def _hold_to_caps(self, meter: Meter, stack: AsyncExitStack) -> None:
        async def watch(caps: Caps) -> None:
            self.exceeded = await caps.exceeded(meter)
            meter.kill()

        stack.callback(asyncio.create_task(watch(Caps(self._confinement))).cancel)


def sandbox_program(name: str, command: Command, fix: str) -> str:
    """The path of `name`. Refuses now what the sandbox would report only by exiting."""
    if (program := shutil.which(name)) is None:
        raise CannotStart.because(command, f"the sandbox program {name} is missing. {fix}")
    if not command.cwd.is_dir():
        raise NoSuchFolder(command)
    folders = [""] if "/" in command.program else os.get_exec_path(command.env)
    candidates = (command.cwd.absolute() / folder / command.program for folder in folders)
    if not any(map(shutil.which, candidates)):
        raise CannotStart.because(command, "no such executable file")
    return str(Path(program).absolute())
