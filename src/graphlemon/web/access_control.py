"""Who may use the dashboard. Any website can make a browser send requests to loopback."""

import re
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphlemon.errors import BadInput
from graphlemon.status.embedding import POLICY
from graphlemon.web.replies import refusal

MOST_BODY_BYTES = 2**20
PAGE_POLICY = (
    f"{POLICY}; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "frame-ancestors 'none'; sandbox"
)
"""For a page that quotes agents: it runs nothing, fetches nothing, and has no origin of ours."""

_OWN = "; ".join(f"{kind}-src 'self'" for kind in ("script", "style", "img", "font", "connect"))
_DASHBOARD_POLICY = f"{POLICY}; {_OWN}; frame-ancestors 'none'"
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_TOKEN = re.compile(r"[\w-]{32,}", re.ASCII)


def token_of(home: Path) -> str:
    """The token outlives a restart, so that open pages and bookmarks do too."""
    file = home / "dashboard.token"
    if not file.exists() or not file.stat().st_size:
        file.touch(0o600)
        file.write_text(secrets.token_urlsafe(32))
    if not _TOKEN.fullmatch(token := file.read_text("utf-8-sig", errors="replace").strip()):
        raise BadInput(f"{file} does not hold a token. Remove it, and a new one is made.")
    return token


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    names: Collection[str]
    """The hosts by which it may be reached, besides loopback."""
    any_address: bool
    """Whether any IP address will do. Unlike a name, one cannot be pointed at us by a stranger."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Content-Security-Policy", _DASHBOARD_POLICY)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self.app)(scope, receive, send_guarded)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            fix = "If that name is yours, give it to `serve --allow-host`."
            return refusal(403, f"The host {host!r:.100} is not this dashboard's. {fix}")
        if (origin := headers.get("origin")) not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, f"A page at {origin!r:.100} may not use this dashboard.")
        if path != "/" and not path.startswith("/static/") and not self._has_token(request):
            how = "Send the one that `serve` prints, as ?token=… or as Authorization: Bearer."
            return refusal(401, f"The token is missing or wrong. {how}", _CHALLENGE)
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return refusal(413, f"The request is over the limit of {MOST_BODY_BYTES:,} bytes.")
        return None

    def _is_ours(self, host: str) -> bool:
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found[1] or found[2]
        if name == "localhost" or name in self.names:
            return True
        with suppress(ValueError):
            return ip_address(name).is_loopback or self.any_address
        return False

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        in_query = request.query_params.get("token", "")
        given = bearer.strip() if scheme.lower() == "bearer" else in_query
        return secrets.compare_digest(given.encode(), self.token.encode())
