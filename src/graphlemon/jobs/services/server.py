"""One job's server. It starts at the first connection, in a sandbox of its own with no network."""

import asyncio
import hashlib
import os
import re
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from graphlemon.errors import Fault
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import JobFolders, temporary_folder
from graphlemon.jobs.logs import Log
from graphlemon.jobs.services.kinds import KINDS
from graphlemon.jobs.services.scripts import SCRIPTS
from graphlemon.process.child import Child, run, spawn
from graphlemon.process.command import Command
from graphlemon.process.confinement import NOBODY
from graphlemon.process.forwarding import Streams
from graphlemon.process.temporary import temporary_root
from graphlemon.process.waiting import awake_timeout
from graphlemon.settings import Service
from graphlemon.text import tail

_START_SECONDS = 300
_AS_NOBODY = (
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


@dataclass
class Server:
    service: Service
    program: Path
    policy: Policy
    log: Log

    def __post_init__(self) -> None:
        self.failure: Fault | None = None
        """Why it could not be started, if it could not."""
        self._scripts, self._title = (
            SCRIPTS[self.service.kind](self.service),
            KINDS[self.service.kind].title,
        )
        self._task: asyncio.Task[None] | None = None
        self._socket: Path | None = None
        self._settled = asyncio.Event()

    async def prepare(self) -> None:
        """Making the first data takes seconds, for which a client may not wait."""
        if self._scripts.make and not self.service.optional:
            with suppress(Fault, OSError):  # If the server is needed, its start says why.
                (await self._template()).close()

    async def connect(self) -> Streams | None:
        """After a server has ended, as by SHUTDOWN, the next connection gets an empty one."""
        if not self.failure and (self._task is None or self._task.done()):
            self._settled.clear()
            self._task = asyncio.create_task(self._serve())
        await self._settled.wait()
        with suppress(OSError):
            return await asyncio.open_unix_connection(self._socket) if self._socket else None
        return None

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _serve(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with awake_timeout(_START_SECONDS):
                    child, self._socket = await self._start(stack)
                self._settled.set()
                self.log.entry("service", f"{self._title} has started.")
                while await child.stdout.read(2**16):
                    pass
                self.log.entry("service", f"{self._title} exited with {await child.wait()}.")
        except (Fault, OSError) as error:
            why = str(error) or f"It was not ready after {_START_SECONDS} s."
            if self._socket:
                self.log.entry("service", f"{self._title} has ended. {why}")
            else:
                self.failure = Fault(f"{self._title} ({self.program}) did not start: {why}")
        finally:
            self._socket = None
            self._settled.set()

    async def _start(self, stack: AsyncExitStack) -> tuple[Child, Path]:
        scripts = self._scripts
        folder = await stack.enter_async_context(self._folder())
        command = self._command("tar -xf -\n" * bool(scripts.make) + scripts.start, folder)
        if scripts.make:
            command = replace(command, stdin=stack.enter_context(await self._template()).fileno())
        child = await stack.enter_async_context(spawn(command))
        said = deque[bytes](maxlen=20)
        async for line in child.stdout:
            if re.search(scripts.ready, line):
                # A query could put a link to any socket of the machine in this one's place.
                socket = await stack.enter_async_context(temporary_folder()) / "socket"
                socket.hardlink_to(folder / scripts.socket)
                return child, socket
            said.append(line)
        raise _failed(await child.wait(), b"".join(said))

    async def _template(self) -> BinaryIO:
        """An archive of its first data. No job sees it, and `gc` removes it like any leftover."""
        scripts = self._scripts
        facts = (self.program.resolve(), self.program.stat().st_mtime, scripts.make, scripts.sql)
        name = f"service-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"
        kept = temporary_root() / name / "data.tar"
        with suppress(FileNotFoundError):
            return kept.open("rb")
        async with self._folder() as folder:
            command = self._command(f"{scripts.make}\ntar -cf data.tar data", folder)
            made = await run(command, stdin=scripts.sql.encode(), seconds=_START_SECONDS)
            if made.code:
                raise _failed(made.code, made.stdout)
            kept.parent.mkdir(mode=0o700, exist_ok=True)
            return (folder / "data.tar").rename(kept).open("rb")

    @asynccontextmanager
    async def _folder(self) -> AsyncIterator[Path]:
        async with temporary_folder() as folder:
            if self._leaves_root and not self.policy.sandboxed:
                folder.parent.chmod(0o711)
                os.chown(folder, NOBODY, NOBODY)
            yield folder

    @property
    def _leaves_root(self) -> bool:
        """The SQL servers refuse to run as root."""
        return os.getuid() == 0 and self.service.kind != "redis"

    def _command(self, script: str, folder: Path) -> Command:
        beside = self.program.resolve().parent
        path = [beside, beside.parent / "bin", beside.parent / "scripts", "/usr/bin", "/bin"]
        env = dict.fromkeys(("HOME", "TMPDIR"), str(folder)) | {"TZ": "UTC", "LC_ALL": "C"}
        env["PATH"] = os.pathsep.join(map(str, path))
        argv = [
            "/bin/sh",
            "-ec",
            f"exec 2>&1\n{script}",
            str(self.program),
            *self._scripts.arguments,
        ]
        if not self.policy.sandboxed:
            as_nobody = [sys.executable, "-I", "-S", "-c", _AS_NOBODY] * self._leaves_root
            return Command([*as_nobody, *argv], folder, env)
        of_a_job = self.policy.confinement(JobFolders(folder, folder, folder))
        confinement = replace(
            of_a_job, writable=(folder,), reachable=(), as_nobody=self._leaves_root
        )
        return Command(argv, folder, env, confinement=confinement)


def _failed(code: int, said: bytes) -> Fault:
    return Fault(f"it exited with {code}:\n{tail(said.decode(errors='replace').strip(), 1500)}")
