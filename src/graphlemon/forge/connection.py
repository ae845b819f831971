"""Reaching the repository at an address."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from graphlemon.errors import BadInput
from graphlemon.forge.address import Address, how_to_name
from graphlemon.forge.common import Forge
from graphlemon.forge.gitea import Gitea
from graphlemon.forge.github import GitHub
from graphlemon.forge.reply_cache import ReplyCache
from graphlemon.forge.rest import Refused, Rest

_HEADERS = {
    "github": {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"},
    "gitea": {"Accept": "application/json"},
}


@asynccontextmanager
async def connect(address: Address, cache: ReplyCache | None = None) -> AsyncIterator[Forge]:
    token, headers = address.token(), {"User-Agent": "graphlemon", **_HEADERS[address.kind]}
    try:
        client = httpx.AsyncClient(headers=headers, timeout=30)
    except (ValueError, httpx.InvalidURL):  # Its own words could quote the proxy's password.
        raise BadInput(
            f"{address.host} cannot be reached through the proxy in ALL_PROXY, HTTPS_PROXY or "
            "HTTP_PROXY. Write each as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT, "
            "and NO_PROXY as a list of hosts."
        ) from None
    async with client:
        if address.guessed:
            await _require_gitea(Rest(client, address.api), address.host)
        rest = Rest(client, address.api, token, cache=cache)
        try:
            found = await rest.get(f"/repos/{address.repository}")
        except Refused as refusal:
            raise BadInput(
                f"{refusal} Check that the token in {address.variable} is still valid, and may "
                f"see {address.repository}."
            ) from None
        # The name that it has now, which after a rename is not the remote's.
        host = GitHub if address.kind == "github" else Gitea
        identity = f"{httpx.URL(address.api).netloc.decode()}/{found['id']}"
        yield host(rest, found["full_name"], identity, found["default_branch"])


async def _require_gitea(anonymous: Rest, host: str) -> None:
    try:
        answer = await anonymous.get("/version")
    except Refused:
        answer = None
    if not (isinstance(answer, dict) and "version" in answer):
        raise BadInput(f"{anonymous.root} does not answer as Gitea does. {how_to_name(host)}")
