"""The engine's end of `supervisor.py`, which describes the protocol."""

import asyncio
import atexit
import fcntl
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakSet

from graphlemon.process.orphans import end_tagged

_sockets: WeakSet[socket.socket] = WeakSet()


class ForkServer:
    """It spares each child the start of a new interpreter.

    It is started on first use and again if it died. It belongs to no event loop or thread.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._disown)

    def fork_supervisor(self, fds: Sequence[int]) -> None:
        """Hand copies of these descriptors to a new supervisor."""
        with self._lock:
            try:
                self._send(fds)
            except ConnectionError:
                # The server acknowledges before it forks, so nothing can run twice.
                self._stop()
                self._send(fds)

    def _send(self, fds: Sequence[int]) -> None:
        self._running = self._running or _start()
        _, control = self._running
        socket.send_fds(control, [b"."], fds)
        if not control.recv(1):
            raise ConnectionError("graphlemon's fork server exited")

    def _stop(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.kill()  # It holds no state, and its supervisors do not need it.
            process.wait()

    def _disown(self) -> None:
        self._lock = threading.Lock()
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.poll()  # Finds that it is not our child, and so does not warn of a leak.


def _start() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    ours.setblocking(True)
    theirs.setblocking(True)
    with theirs:
        # Clear of the standard streams, even where the engine was started with those closed.
        fd = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 3)
    try:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("supervisor.py"), str(fd)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[fd],
            cwd="/",
            start_new_session=True,  # Out of reach of Ctrl-C, and of a kill of the engine's group.
        )
    finally:
        os.close(fd)
    return process, ours


fork_supervisor = ForkServer().fork_supervisor


def _close_sockets() -> None:
    # A fork of the engine (multiprocessing) that kept these open would hide the engine's death.
    for end in _sockets:
        end.close()


os.register_at_fork(after_in_child=_close_sockets)


class SupervisorSocket(asyncio.Protocol):
    """A protocol, not a task, because a closing event loop cancels every task at once."""

    _transport: asyncio.Transport

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.answered = asyncio.Event()
        self.gone = asyncio.Event()
        self._received = b""
        self._requested = False

    async def connect(self, end: socket.socket) -> None:
        _sockets.add(end)
        loop = asyncio.get_running_loop()
        self._transport, _ = await loop.create_unix_connection(lambda: self, sock=end)

    def request(self, message: bytes) -> None:
        self._requested = True
        self._transport.write(message)

    def reply(self, word: str) -> str | None:
        """The rest of the supervisor's line that starts with this word, if it has sent one."""
        for line in self._received.decode(errors="replace").splitlines():
            first, _, rest = line.partition(" ")
            if first == word:
                return rest
        return None

    async def stop(self) -> None:
        """End the tree. Cancellation is put off until it is gone."""
        try:
            self._transport.write_eof()
        except OSError:
            self._transport.close()
        cancelled = None
        while not self.gone.is_set():
            try:
                await self.gone.wait()
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            raise cancelled

    def data_received(self, data: bytes) -> None:
        self._received += data
        if self.reply("started") is not None:
            self.answered.set()

    def connection_lost(self, exc: Exception | None) -> None:
        try:
            if self._requested and self.reply("exited") is None and self.reply("failed") is None:
                end_tagged(self.tag)  # The supervisor was killed, so its job falls to us.
        finally:
            self.answered.set()
            self.gone.set()
