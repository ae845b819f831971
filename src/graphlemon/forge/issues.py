"""A repository's issues, and whether a writer stands behind one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple

import httpx
from pydantic import AwareDatetime, BaseModel

from graphlemon.errors import BadInput
from graphlemon.forge.markdown import as_shown
from graphlemon.forge.rest import Refused
from graphlemon.forge.rights import Rights, login_of
from graphlemon.forge.shapes import Text, parsed


class Unvouched(BadInput):
    """An issue's label does not stand for a writer's approval of its present text."""


def why_not_taken(error: BadInput) -> str:
    to_vouch = "To have it taken, a writer reads it, removes the label and sets it again."
    return f"{error} {to_vouch}" if isinstance(error, Unvouched) else str(error)


@dataclass(frozen=True)
class Comment:
    author: str
    text: str


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    is_open: bool
    by_a_writer: bool
    comments: tuple[Comment, ...]
    """It has only those by people who may write to the repository."""
    left_out: int
    """How many other comments there are."""

    @property
    def words(self) -> str:
        """What a task's agents are given of it."""
        comments = (f"{one.author}, a maintainer, commented:\n{one.text}" for one in self.comments)
        parts = (as_shown(part).strip() for part in (self.body, *comments))
        return "\n\n".join(filter(None, (self.title, *parts)))


class Opening(BaseModel):
    """How an issue or a pull request begins, without what was said on it later."""

    title: Text
    body: Text = ""
    created_at: AwareDatetime
    pull_request: object = None

    @property
    def is_pull(self) -> bool:
        return bool(self.pull_request)


class Event(NamedTuple):
    kind: Literal["labelled", "renamed"]
    who: str
    when: datetime
    label: str = ""


class Issues(Rights, ABC):
    token_that_may_ask: ClassVar[str]
    issues_query: ClassVar[Mapping[str, str | int]]

    def origin_of(self, number: int) -> str:
        """What the journal remembers an issue by, so that it is taken only once."""
        # The id stays the same if the repository is renamed or handed over.
        return f"issue/{httpx.URL(self.rest.root).netloc.decode()}/{self.hosted.id}/{number}"

    @abstractmethod
    async def _events(self, number: int) -> list[Event]:
        """The oldest event comes first."""

    @abstractmethod
    async def _require_same_body(self, issue: Any, since: datetime) -> None:
        """Raises Unvouched unless only writers can have edited it."""

    async def issue(self, number: int, label: str | None = None) -> Issue:
        """With a `label`, raises Unvouched unless a writer set it and no outsider edited since."""
        try:
            found = await self.rest.get(f"{self.path}/issues/{number}")
        except Refused as refusal:
            if refusal.status not in (404, 410):
                raise
            raise BadInput(f"{self.name} has no issue {number}. Check the number.") from None
        if found.get("pull_request"):
            raise BadInput(f"#{number} of {self.name} is a pull request. --issue takes an issue.")
        if label is not None:  # After the text was read, so that no edit in it can be missed.
            await self._require_vouched(found, label)
        said = await self.rest.pages(f"{self.path}/issues/{number}/comments", per_page=100)
        comments = (Comment(login_of(one["user"]), one["body"] or "") for one in said)
        kept = [comment for comment in comments if await self._may_write(comment.author)]
        return Issue(
            title=found["title"],
            body=found.get("body") or "",
            is_open=found["state"] == "open",
            by_a_writer=bool(await self._may_write(login_of(found["user"]))),
            comments=tuple(kept),
            left_out=len(said) - len(kept),
        )

    async def opening(self, number: int) -> Opening | None:
        """None if nothing has this number."""
        try:
            return parsed(Opening, await self.rest.get(f"{self.path}/issues/{number}"))
        except Refused as refusal:
            if refusal.status not in (404, 410):
                raise
            return None

    async def labelled(self, label: str) -> dict[int, str]:
        """When each open issue with the label last changed, by number, oldest first."""
        query = {"labels": label, "state": "open", **self.issues_query}
        # Gitea ignores a label that it does not know.
        found = await self.rest.pages(f"{self.path}/issues", **query)
        return {
            one["number"]: one["updated_at"]
            for one in sorted(found, key=lambda one: one["number"])
            if _bears(one, label) and not one.get("pull_request")
        }

    async def _require_vouched(self, issue: Any, label: str) -> None:
        events = await self._events(issue["number"])
        sets = [at for at, one in enumerate(events) if one.label.lower() == label.lower()]
        if not (sets and _bears(issue, label) and issue["state"] == "open"):
            raise Unvouched("it is not open with a label that someone is known to have set.")
        labelling, *later = events[sets[-1] :]
        await self._require_writer(labelling.who, "set the label")
        for event in later:
            if event.kind == "renamed":
                await self._require_writer(event.who, "changed the title after the label was set")
        await self._require_same_body(issue, labelling.when)

    async def _require_writer(self, login: str, deed: str) -> None:
        may = await self._may_write(login)
        if may is None:
            raise Unvouched(
                f"{login} {deed}, and the token may not ask whether they have write access. "
                f"Use {self.token_that_may_ask}."
            )
        if not may:
            raise Unvouched(f"{login or 'an app or deleted user'} {deed}, without write access.")


def _bears(issue: Any, label: str) -> bool:
    return any(one["name"].lower() == label.lower() for one in issue["labels"] or ())
