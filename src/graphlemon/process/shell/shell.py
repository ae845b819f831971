"""The engine's end of a shell: it starts the sandbox, and starts it again after its end."""

import asyncio
import os
import socket
import sys
import sysconfig
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.errors import Fault
from graphlemon.process.child import Child, spawn
from graphlemon.process.command import CannotStart, Command
from graphlemon.process.confinement import Confinement
from graphlemon.process.limits import LimitExceeded
from graphlemon.process.temporary import held_folder
from graphlemon.process.waiting import readable
from graphlemon.text import listed

PASSED_NAMES = "GRAPHLEMON_PASSED"
"""In the launcher's environment, this lists the other variables there that the command gets."""

_HERE = Path(__file__).resolve().parent
_PYTHON = Path(sys.executable).resolve()
_KILLED = 137
_ENDED = "All else in the shell has ended too. The next command starts afresh."
_BLOCKED = (
    "The sandbox blocked a connection to {}, and that will not change in this run. Do without it: "
    "start a server of your own on localhost, or say in your answer what you could not try."
)


@dataclass(frozen=True)
class _Running:
    child: Child
    control: socket.socket
    stack: AsyncExitStack


class Shell:
    def __init__(self, command: Command, launcher: Path) -> None:
        self.launcher = launcher
        """The program that runs its one argument in this shell."""
        self.failure: Fault | None = None
        """Why the sandbox could not be started, if it could not."""
        self._command = command
        self._running: _Running | None = None
        self._turn = asyncio.Lock()
        self._told: set[Address] = set()
        self._expected = asyncio.Event()

    def expect_commands(self) -> None:
        """Starts the sandbox in the background, so that the first command need not wait for it."""
        self._expected.set()

    async def accept(self, listener: socket.socket) -> None:
        async with asyncio.TaskGroup() as commands:
            commands.create_task(self._start_once_expected())
            while True:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
                task = commands.create_task(self._answer(client))
                task.add_done_callback(lambda _, client=client: client.close())  # type: ignore[misc]

    async def stop(self) -> None:
        if running := self._running:
            self._running = None
            await running.stack.aclose()

    async def _start_once_expected(self) -> None:
        await self._expected.wait()
        try:
            async with self._turn:
                self._running = self._running or await self._start()
        except Fault as fault:
            self.failure = fault

    async def _answer(self, client: socket.socket) -> None:
        with suppress(OSError), ExitStack() as passed:
            await readable(client)
            fds = socket.recv_fds(client, 1, 4)[1]
            for fd in fds:
                os.set_inheritable(fd, False)
                passed.callback(os.close, fd)
            result, far = socket.socketpair()
            with result:
                try:
                    running = await self._send([*fds, passed.enter_context(far).fileno()])
                    passed.close()
                    code, note = await self._outcome(running, result, client)
                except Fault as fault:
                    self.failure, code, note = fault, 126, str(fault)
            passed.close()
            client.send(f"{code} {note and f'{note}{os.linesep}'}".encode(errors="replace"))

    async def _send(self, fds: list[int]) -> _Running:
        async with self._turn:
            if self._running and self._running.child.has_ended:
                await self.stop()
            self._running = running = self._running or await self._start()
            with suppress(OSError):  # It has just ended, which `_outcome` will find.
                socket.send_fds(running.control, [b"."], fds)
                # On macOS, a socket that is closed on its way may arrive dead.
                await asyncio.get_running_loop().sock_recv(running.control, 1)
        return running

    async def _outcome(
        self, running: _Running, result: socket.socket, client: socket.socket
    ) -> tuple[int, str]:
        if await readable(result, client) is client:  # It was killed, as at a timeout.
            return _KILLED, ""
        if code := result.recv(1):
            blocked = running.child.connections().blocked if code[0] else ()
            new = [address for address in blocked if address not in self._told]
            self._told.update(new)
            return code[0], _BLOCKED.format(listed([*map(str, new)], 5)) if new else ""
        with suppress(OSError):
            running.control.shutdown(socket.SHUT_WR)
        try:
            await running.child.wait()
        except LimitExceeded as exceeded:
            return _KILLED, f"{exceeded} Make it use less, or run a smaller part. {_ENDED}"
        return _KILLED, f"The shell was killed. {_ENDED}"

    async def _start(self) -> _Running:
        async with AsyncExitStack() as stack:
            control, far = socket.socketpair()
            with far:
                stack.enter_context(control).setblocking(False)
                command = replace(self._command, stdin=far.fileno())
                child = await stack.enter_async_context(spawn(command))
            stack.callback(control.close)  # First, since only this ends the dispatcher at once.
            if not await asyncio.get_running_loop().sock_recv(control, 1):
                code = await child.wait()
                said = (await child.stderr.read()).decode(errors="replace").strip()
                raise CannotStart.because(command, f"it exited with {code}: {said}")
            return _Running(child, control, stack.pop_all())


@asynccontextmanager
async def serving_shell(
    cwd: Path, env: Mapping[str, str], confinement: Confinement | None, locks: tuple[int, ...] = ()
) -> AsyncIterator[Shell]:
    """However the block ends, all that was started in the shell is gone."""
    dispatcher = _HERE / "dispatcher.py"
    if confinement:
        # The whole prefix may be the user's home, so it is shown only for a framework of macOS.
        prefix = Path(sys.base_prefix)
        is_framework = sys.platform == "darwin" and sysconfig.get_config_var("PYTHONFRAMEWORK")
        libraries = [prefix] if is_framework else [prefix / "lib", prefix / sys.platlibdir]
        needed = (dispatcher, _PYTHON, *libraries)
        confinement = replace(confinement, readable=(*confinement.readable, *needed))
    command = Command((str(_PYTHON), "-I", "-S", str(dispatcher)), cwd, env, locks, confinement)
    with held_folder() as folder, socket.socket(socket.AF_UNIX) as listener:
        # Claude Code takes a shell only if its name is that of one.
        links = {"bash": _HERE / "launcher.sh", "client.py": _HERE / "client.py", "python": _PYTHON}
        for link, target in links.items():
            (folder / link).symlink_to(target)
        listener.bind(f"{folder}/socket")
        listener.listen()
        listener.setblocking(False)
        shell = Shell(command, folder / "bash")
        accepting = asyncio.create_task(shell.accept(listener))
        try:
            yield shell
        finally:
            accepting.cancel()
            try:
                await asyncio.wait([accepting])
            finally:
                await shell.stop()
