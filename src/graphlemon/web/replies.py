"""Answers in JSON, made away from the event loop, which is also the service's."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.responses import Response

from graphlemon.graph.data import Json
from graphlemon.journal import Journal

R = TypeVar("R")

_THREADS = 6


def encoded(data: Json) -> str:
    # In ASCII, since a file's name may hold a lone surrogate.
    return json.dumps(data, separators=(",", ":"))


def reply(data: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return Response(encoded(data), status, headers, "application/json")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply({"error": message}, status, headers)


class Readers:
    """A journal is one connection, so each is lent to one thread at a time."""

    def __init__(self, home: Path) -> None:
        self._home, self._limiter = home, CapacityLimiter(_THREADS)
        self._idle: list[Journal] = []

    async def run(self, work: Callable[[Journal], R]) -> R:
        def lend() -> R:
            try:
                journal = self._idle.pop()
            except IndexError:
                journal = Journal(self._home)
            try:
                return work(journal)
            finally:
                self._idle.append(journal)

        return await to_thread.run_sync(lend, limiter=self._limiter, abandon_on_cancel=True)

    def close(self) -> None:
        with ExitStack() as closing:
            while self._idle:
                closing.push(self._idle.pop())
