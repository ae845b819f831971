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
from graphlemon.forge.repositories import Hosted, look_up
from graphlemon.forge.rest import Refused, Rest

_HEADERS = {
    "github": {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"},
    "gitea": {"Accept": "application/json"},
}


@asynccontextmanager
async def connect(
    address: Address, cache: ReplyCache | None = None, fork: str | None = None
) -> AsyncIterator[Forge]:
    """`fork` names the repository there that has our branches, if that is another."""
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
        host = GitHub if address.kind == "github" else Gitea
        project = await _hosted(rest, address, address.repository)
        ours = await _hosted(rest, address, fork) if fork else project
        yield host(rest, project, None if ours.id == project.id else host(rest, ours))


async def _hosted(rest: Rest, address: Address, name: str) -> Hosted:
    try:
        return await look_up(rest, name)
    except Refused as refusal:
        raise BadInput(
            f"{refusal} Check that the token in {address.variable} is still valid, and may "
            f"see {name}."
        ) from None


async def _require_gitea(anonymous: Rest, host: str) -> None:
    try:
        answer = await anonymous.get("/version")
    except Refused:
        answer = None
    if not (isinstance(answer, dict) and "version" in answer):
        raise BadInput(f"{anonymous.root} does not answer as Gitea does. {how_to_name(host)}")
