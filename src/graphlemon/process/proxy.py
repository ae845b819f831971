"""A sandbox's way out on macOS, where rules cannot name a host: an HTTP proxy for one job."""

import asyncio
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from graphlemon.addresses import Address
from graphlemon.process import forwarding
from graphlemon.process.confinement import Confinement

# Yarn 2 and later reads only its own, and npm's own beat a project's .npmrc.
_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"),
    *("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "npm_config_proxy", "npm_config_https_proxy"),
)


class Proxy(forwarding.Forwarder):
    def __init__(self, confinement: Confinement) -> None:
        super().__init__(confinement)
        self._login = f"job:{secrets.token_hex(16)}"  # Other jobs share this loopback.

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[dict[str, str]]:
        """Gives the variables that send programs here."""
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        url = f"http://{self._login}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        direct = dict.fromkeys(("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1")
        try:
            yield dict.fromkeys(_VARIABLES, url) | direct | {"NODE_USE_ENV_PROXY": "1"}
        finally:
            server.close()
            await self._stop()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = self._start(self._answer((reader, writer)))
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _answer(self, inner: forwarding.Streams) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            try:
                status = await self._forward(inner)
            except (ValueError, asyncio.LimitOverrunError):
                status = HTTPStatus.BAD_REQUEST
            if status:
                inner[1].write(
                    f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n"
                    'Proxy-Authenticate: Basic realm="job"\r\nContent-Length: 0\r\n\r\n'.encode()
                )

    async def _forward(self, inner: forwarding.Streams) -> HTTPStatus | None:
        """Carries one request or tunnel to its end, or says why not."""
        first, *fields = (await inner[0].readuntil(b"\r\n\r\n"))[:-4].split(b"\r\n")
        method, target, version = first.split()
        if not any(field.endswith(b64encode(self._login.encode())) for field in fields):
            return HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
        address = Address.parse(target.decode())
        if not address.port or "*" in address.host:
            return HTTPStatus.BAD_REQUEST
        if not self._allows(address):
            self._note_failure(address)
            return HTTPStatus.FORBIDDEN
        if not (outer := await self._connect(address)):
            return HTTPStatus.BAD_GATEWAY
        if method == b"CONNECT":
            inner[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:  # The connection must close, since the client's next request may be for another host.
            start = b"%b /%b %b" % (method, b"".join(target.split(b"/", 3)[3:]), version)
            kept = (one for one in fields if not one.lower().startswith((b"proxy-", b"connection")))
            outer[1].write(b"\r\n".join([start, *kept, b"Connection: close\r\n\r\n"]))
        await forwarding.splice(inner, outer)
        return None
