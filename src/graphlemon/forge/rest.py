"""JSON over HTTP with one server: paging, rate limits, and a token that goes nowhere else."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
from socksio import SOCKSError

from graphlemon.bounded_reads import MB, decoded
from graphlemon.errors import BadInput, Fault
from graphlemon.forge.reply_cache import Kept, ReplyCache
from graphlemon.text import duration, head, printable

MOST_WAITING = 180.0
"""Seconds that one request may spend waiting out rate limits."""
MOST_PAGES = 50
MOST_REPLY_BYTES = 32 * MB
MOST_REPLY_SECONDS = 120.0
MOST_LOG_BYTES = MB // 4
_MOST_TRIES = 4
_MOST_REDIRECTS = 3


class Refused(BadInput):
    """The forge understood, and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(Fault):
    def __init__(self, root: str, seconds: float) -> None:
        super().__init__(f"{root} limits your requests. Try again in {duration(seconds)}.")
        self.seconds = seconds


@dataclass(frozen=True)
class Rest:
    client: httpx.AsyncClient
    root: str
    token: str = field(default="", repr=False)
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    cache: ReplyCache | None = None

    async def get(self, path: str, **query: str | int) -> Any:
        return self._data(await self._read(httpx.URL(self.root + path, params=query)))

    async def send(self, method: str, path: str, **fields: object) -> Any:
        return self._data(await self._ask(method, httpx.URL(self.root + path), fields))

    async def pages(self, path: str, within: str = "", /, **query: str | int) -> list[Any]:
        """`within` is the key of the list, if each page is an object."""
        url, items = httpx.URL(self.root + path, params=query), []
        for number in range(1, MOST_PAGES + 1):
            response = await self._read(url)
            items += (page := self._data(response)[within] if within else self._data(response))
            if "next" in response.links:
                # Behind a proxy, a forge may call itself by another name than ours for it.
                url = url.copy_with(raw_path=url.join(response.links["next"]["url"]).raw_path)
            elif self.cache and len(page) == query.get("per_page"):
                # A full page keeps its ETag when it gains a successor.
                url = url.copy_set_param("page", number + 1)
            else:
                return items
        raise BadInput(f"{self.root}{path} has more than {MOST_PAGES} pages, which is the limit.")

    async def tail(self, path: str) -> str:
        """The end of a text of any length, or nothing if it cannot be had."""
        self._spare_the_reserve()
        url = httpx.URL(self.root + path)
        with suppress(httpx.HTTPError, SOCKSError, TimeoutError):
            async with asyncio.timeout(MOST_REPLY_SECONDS):
                for _ in range(_MOST_REDIRECTS + 1):
                    headers = self._authorization if self._is_ours(url) else {}
                    async with self.client.stream("GET", url, headers=headers) as coming:
                        if not coming.next_request:
                            return await self._end_of(coming)
                    url = coming.next_request.url
        return ""

    async def _end_of(self, coming: httpx.Response) -> str:
        if not coming.is_success:
            if self._is_ours(coming.url) and (wait := _rate_limit(await _whole(coming), 0)):
                raise RateLimited(self.root, wait)
            return ""
        if "html" in coming.headers.get("content-type", ""):  # It asks us to sign in.
            return ""
        end, size = bytearray(), 0
        async for piece in coming.aiter_bytes():
            end += piece
            size += len(piece)
            del end[:-MOST_LOG_BYTES]
        # Half a line could hold half a secret, which nothing would recognise.
        whole_lines = end[end.find(b"\n", 0, -1) + 1 :] if size > len(end) else end
        return self._hidden(decoded(bytes(whole_lines), "replace"))

    async def _read(self, url: httpx.URL) -> httpx.Response:
        if not self.cache:
            return await self._ask("GET", url)
        kept = self.cache.find(self.token, str(url))
        if kept and kept.refused_until:
            raise Refused(403, kept.content.decode())
        try:
            response = await self._ask("GET", url, etag=kept.version if kept else "")
        except Refused as refusal:
            if refusal.status == 403:
                self.cache.keep_refusal(self.token, str(url), str(refusal))
            raise
        if kept and response.status_code == 304:
            link, asked = {"link": kept.link}, response.request
            return httpx.Response(200, headers=link, content=kept.content, request=asked)
        etag, links = response.headers.get("etag", ""), response.headers.get("link", "")
        self.cache.keep(self.token, str(url), Kept(etag, response.content, links))
        return response

    async def _ask(
        self, method: str, url: httpx.URL, body: object = None, etag: str = ""
    ) -> httpx.Response:
        """Only a read is tried again after a fault: a write may have happened all the same."""
        self._spare_the_reserve()
        waited = 0.0
        for tries in range(_MOST_TRIES):
            try:
                response = await self._follow(method, url, body, etag)
            except (httpx.HTTPError, SOCKSError) as error:  # httpx lets a proxy's bad reply pass.
                cause, wait = self._quoted(str(error) or type(error).__name__), None
            else:
                if self.cache:
                    self.cache.note_limit(self.token, self.root, response.headers)
                if response.is_success or (etag and response.status_code == 304):
                    return response
                cause, wait = self._complaint(response), _rate_limit(response, tries)
                if wait is None and not response.is_server_error:
                    raise Refused(response.status_code, f"{method} {url} was refused ({cause}).")
            last = tries + 1 == _MOST_TRIES
            if wait is None:
                if last or method != "GET":
                    break
                wait = 0.25 * 2**tries
            elif last or waited + wait > MOST_WAITING:
                raise RateLimited(self.root, wait)
            waited += wait
            await self.sleep(wait)
        raise Fault(f"{self.root} is not answering ({cause}). Try again when it is back.")

    async def _follow(self, method: str, url: httpx.URL, body: object, etag: str) -> httpx.Response:
        headers = self._authorization | ({"If-None-Match": etag} if etag else {})
        for _ in range(_MOST_REDIRECTS + 1):
            if not self._is_ours(url):
                raise BadInput(
                    f"{self.root} points to another server, {_origin(url)}, which will not be "
                    "given your token. If the forge has moved, change the remote's URL."
                )
            async with self.client.stream(method, url, json=body, headers=headers) as coming:
                response = await _whole(coming)
            if not (response.next_request and response.next_request.method == method):
                break
            url = response.next_request.url
        return response

    @property
    def _authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def _is_ours(self, url: httpx.URL) -> bool:
        return _origin(url) == _origin(httpx.URL(self.root))

    def _spare_the_reserve(self) -> None:
        if self.cache and (wait := self.cache.wait(self.token, self.root)):
            raise RateLimited(self.root, wait)

    def _data(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise Fault(
                f"{response.url} did not answer in JSON. Check that {self.root} is a forge's API."
            ) from None

    def _complaint(self, response: httpx.Response) -> str:
        try:
            said = response.json()
            details = (
                one.get("message") if isinstance(one, dict) else one
                for one in said.get("errors") or ()
            )
            words = ": ".join(map(str, filter(None, (said.get("message"), *details))))
        except (ValueError, AttributeError, RecursionError):
            words = ""
        return f"{response.status_code}: {self._quoted(words or response.reason_phrase)}"

    def _quoted(self, words: str) -> str:
        return printable(head(self._hidden(words), 400))

    def _hidden(self, words: str) -> str:
        return words.replace(self.token, "[hidden]") if self.token else words


async def _whole(coming: httpx.Response) -> httpx.Response:
    """The client's own timeout is for each piece, and it has no limit on size."""
    content, deadline = bytearray(), time.monotonic() + MOST_REPLY_SECONDS
    async for piece in coming.aiter_bytes():
        content += piece
        if len(content) > MOST_REPLY_BYTES:
            raise Fault(
                f"The reply from {coming.url} is over the limit of {MOST_REPLY_BYTES // MB} MB. "
                "Check that this is a forge's API."
            )
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout(f"its reply took over {duration(MOST_REPLY_SECONDS)}")
    coming.headers.pop("content-encoding", None)  # It has been unpacked.
    response = httpx.Response(
        coming.status_code, headers=coming.headers, content=bytes(content), request=coming.request
    )
    response.next_request = coming.next_request
    return response


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _rate_limit(response: httpx.Response, tries: int) -> float | None:
    """The wait that GitHub's manual asks for, or None if this is no rate limit."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60.0 * 2.0**tries
    return None
