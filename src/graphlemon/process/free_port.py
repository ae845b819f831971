"""A free port of the machine's own loopback, for a job that has no loopback to itself."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from graphlemon.process import forwarding, sandbox
from graphlemon.process.confinement import Confinement, Connect
from graphlemon.process.host_sockets import is_another_users, listening_ports


def is_in_use(port: int) -> bool:
    if sandbox.MACOS:
        from graphlemon.process import macos_sandbox  # psutil is slow to import.

        return port in macos_sandbox.listening_ports()
    return port in listening_ports()


class FreePort(forwarding.Forwarder):
    def __init__(self, connect: Connect) -> None:
        super().__init__(Confinement())
        self._to_server = connect

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        def accept(*client: *forwarding.Streams) -> None:
            self._start(self._forward(client))

        listener = await asyncio.start_server(accept, "127.0.0.1", 0)
        try:
            yield listener.sockets[0].getsockname()[1]
        finally:
            listener.close()
            await self._stop()

    async def _forward(self, client: forwarding.Streams) -> None:
        try:
            theirs, ours = (client[1].get_extra_info(one) for one in ("peername", "sockname"))
            is_welcome = theirs and not is_another_users(theirs[1], ours[1])
            if is_welcome and (server := await self._to_server()):
                await forwarding.splice(client, server)
        finally:
            client[1].transport.abort()
