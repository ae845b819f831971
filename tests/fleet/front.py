"""What Temporal's development server lacks: a front with mutual TLS that asks for an API key."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager, closing, suppress

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

_EMPTY_MESSAGE = bytes(5)
_PERMISSION_DENIED, _UNAUTHENTICATED = "7", "16"


def certificate(folder, name):
    """One that signs itself, and serves both ends."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    names = ("subjectAltName=DNS:localhost", "basicConstraints=critical,CA:FALSE")
    argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    argv += ["-nodes", "-subj", f"/CN={name}", "-out", cert, "-keyout", key]
    argv += [word for one in names for word in ("-addext", one)]
    subprocess.run(argv, check=True, capture_output=True)
    return cert, key


class Front:
    def __init__(self, temporal, api_key, cert, key):
        self._behind, self._wanted = temporal.address.split(":"), f"Bearer {api_key}"
        self.seen = []
        """The `authorization` of each call, up to the first of a connection that is let in."""
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
        self._tls.load_cert_chain(cert, key)
        self._tls.set_alpn_protocols(["h2"])
        self._tls.verify_mode = ssl.CERT_REQUIRED

    @asynccontextmanager
    async def serving(self):
        server = await asyncio.start_server(self._visit, "127.0.0.1", 0, ssl=self._tls)
        with closing(server):
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _visit(self, reader, writer):
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            if heard := await self._admit(reader, writer):
                back, forth = await asyncio.open_connection(*self._behind)
                forth.write(heard)
                await asyncio.gather(_pour(reader, forth), _pour(back, writer))

    async def _admit(self, reader, writer):
        """All that the client has sent, once it has shown the key."""
        heard, http = b"", H2Connection(H2Configuration(client_side=False, header_encoding="ascii"))
        http.initiate_connection()
        while data := await reader.read(65536):
            heard += data
            for call in http.receive_data(data):
                if isinstance(call, RequestReceived):
                    self.seen.append(dict(call.headers).get("authorization"))
                    if self.seen[-1] == self._wanted:
                        return heard
                    _turn_away(http, call)
                    writer.write(http.data_to_send())
        return None


def _turn_away(http, call):
    headers, stream = dict(call.headers), call.stream_id
    opening = [(":status", "200"), ("content-type", "application/grpc")]
    if given := headers.get("authorization"):  # A careless server quotes it.
        status = [("grpc-status", _UNAUTHENTICATED), ("grpc-message", f"Who is {given}?")]
    elif headers[":path"].endswith("/GetSystemInfo"):  # A server may tell this to anyone.
        http.send_headers(stream, opening)
        http.send_data(stream, _EMPTY_MESSAGE)
        opening, status = [], [("grpc-status", "0")]
    else:
        status = [("grpc-status", _PERMISSION_DENIED), ("grpc-message", "Request unauthorized.")]
    http.send_headers(stream, opening + status, end_stream=True)


async def _pour(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
