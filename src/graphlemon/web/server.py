"""The dashboard's server, which runs for the length of a block on the caller's event loop."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, nullcontext
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.journal import Owned
from graphlemon.status.details import NotFound
from graphlemon.status.embedding import STATIC
from graphlemon.web.access_control import MOST_BODY_BYTES, Guard, token_of
from graphlemon.web.replies import Readers, refusal
from graphlemon.web.routes import ROUTES

_STATUSES = {NotFound: 404, Owned: 409, BadInput: 400, ClientDisconnect: 400}
_GRACE_SECONDS = 2


@asynccontextmanager
async def dashboard(
    home: Path, host: str, port: int, names: Sequence[str] = ()
) -> AsyncIterator[str]:
    """Gives its address, with the token. `names` are further hosts by which it may be reached."""
    token = token_of(home)
    with _listening(host, port) as listener, closing(Readers(home)) as readers:
        bound, port = listener.getsockname()[:2]
        app, address = _app(readers), ip_address(bound)
        ours = {name.lower() for name in (host, *names)}
        config = uvicorn.Config(
            Guard(app, token, ours, any_address=not address.is_loopback),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # Its lines would hold the token.
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # The service handles signals, so uvicorn must not.
        server.capture_signals = nullcontext  # type: ignore[method-assign, assignment]
        serving = asyncio.create_task(server.serve([listener]))
        name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        try:
            yield f"http://{name}:{port}/?token={token}"
        finally:
            app.state.closing.set()
            server.should_exit = True
            await serving


def _listening(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            said = f"Port {port} on {host} is in use. Choose another --port; 0 takes a free one."
        else:
            said = f"The dashboard cannot listen on {host!r:.80}, port {port}: {error}. "
            said += "Check --host and --port."
        raise BadInput(said) from None
    # asyncio would see to this, but only for a socket that names its protocol.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _app(readers: Readers) -> Starlette:
    index = Route("/", lambda _: FileResponse(STATIC / "index.html"))
    static = Mount("/static", StaticFiles(directory=STATIC))
    troubles = HTTPException, GraphlemonError, OSError, ClientDisconnect
    app = Starlette(
        routes=[index, static, *ROUTES],
        exception_handlers=dict.fromkeys(troubles, _refused),
        max_body_size=MOST_BODY_BYTES,
    )
    app.state.readers, app.state.closing = readers, asyncio.Event()
    return app


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}.", error.headers)
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
    return refusal(status, str(error))
