"""What CI says of a commit."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Literal, TypeVar

from pydantic import BaseModel

from graphlemon.forge.rest import Refused
from graphlemon.text import head

State = Literal["pending", "passed", "failed"]
MOST_SUMMARY_CHARACTERS = 4000
WORST_LAST = ("passed", "pending", "failed")

log = logging.getLogger(__name__)
Item = TypeVar("Item")


class Check(BaseModel, frozen=True):
    """One that was cancelled or skipped, or that waits for approval, is not given at all."""

    name: str
    state: State
    url: str = ""
    """It is for people. Whoever set the status chose it, so it is never fetched."""
    summary: str = ""
    commit: str = ""
    source: Literal["status", "check_run", "actions"] = "status"
    id: int = 0
    """A re-run has a new one."""
    at: datetime | None = None
    """When it got its verdict."""


def summary_of(*parts: str) -> str:
    return head("\n\n".join(filter(None, parts)), MOST_SUMMARY_CHARACTERS)


def worst_of_each(checks: Iterable[Check], name: Callable[[Check], str]) -> dict[str, Check]:
    """Two workflows or events may run a job of one name, and a pass must not hide a failure."""
    return {name(one): one for one in sorted(checks, key=lambda one: WORST_LAST.index(one.state))}


async def if_allowed(reading: Awaitable[list[Item]], what: str) -> list[Item] | None:
    try:
        return await reading
    except Refused as refusal:
        if refusal.status not in (403, 404):
            raise
        warn_once(f"The token may not read {what}. docs/forges.md lists the rights for that.")
        return None


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)
