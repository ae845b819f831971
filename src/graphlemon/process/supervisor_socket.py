"""The engine's end of the socket to one supervisor; `supervisor.py` describes the protocol."""

import asyncio
import os
import socket
from weakref import WeakSet

from graphlemon.process.orphans import end_tagged

_sockets: WeakSet[socket.socket] = WeakSet()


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
