"""What GitHub and Gitea have in common, since Gitea's API copies GitHub's."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import quote

import httpx

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.forge.checks import Check, one_of_each_name
from graphlemon.forge.markdown import as_shown
from graphlemon.forge.remarks import InConversation, Remark
from graphlemon.forge.repositories import Hosted
from graphlemon.forge.rest import Refused, Rest
from graphlemon.forge.shapes import each

WRITING = ("write", "admin", "owner")
_PUSH_DELAYS = (0.5, 1, 2, 4, 8)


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


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    body: str
    is_open: bool
    is_merged: bool
    head: str = ""
    """Its commit."""
    base: str = ""
    """The branch that it goes into now."""
    merge_commit: str | None = None
    may_conflict: bool = False
    """Gitea also says so of a draft, and while it checks. Only git can tell for sure."""

    @classmethod
    def of(cls, data: Any) -> "PullRequest":
        is_open, is_merged = data["state"] == "open", bool(data.get("merged_at"))
        return cls(
            number=data["number"],
            url=data["html_url"],
            body=data["body"] or "",
            is_open=is_open,
            is_merged=is_merged,
            head=data["head"]["sha"],
            base=data["base"]["ref"],
            # Until the merge, GitHub gives a trial's commit here.
            merge_commit=data.get("merge_commit_sha") if is_merged else None,
            may_conflict=is_open and data.get("mergeable") is False,
        )


class Event(NamedTuple):
    kind: Literal["labelled", "renamed"]
    who: str
    when: datetime
    label: str = ""


@dataclass(frozen=True)
class Forge(ABC):
    """One repository on a forge."""

    token_that_may_ask: ClassVar[str]
    issues_query: ClassVar[Mapping[str, str | int]]

    rest: Rest
    hosted: Hosted
    fork: "Forge | None" = None
    """The repository that has our branches, if this one only takes their pull requests."""
    _rights: dict[str, bool | None] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.hosted.full_name

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @property
    def source(self) -> "Forge":
        """The repository that has our branches."""
        return self.fork or self

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    def origin_of(self, number: int) -> str:
        """What the journal remembers an issue by, so that it is taken only once."""
        # The id stays the same if the repository is renamed or handed over.
        return f"issue/{httpx.URL(self.rest.root).netloc.decode()}/{self.hosted.id}/{number}"

    @abstractmethod
    async def find(self, branch: str, target: str) -> PullRequest | None:
        """The branch's pull request, even if it was closed, or aimed at another target since."""

    @abstractmethod
    async def _events(self, number: int) -> list[Event]:
        """The oldest event comes first."""

    @abstractmethod
    async def _require_same_body(self, issue: Any, since: datetime) -> None:
        """Raises Unvouched unless only writers can have edited it."""

    @abstractmethod
    async def log_of(self, check: Check) -> str:
        """The end of its job's log, or failing that whatever the check says of itself."""

    @abstractmethod
    async def _checks(self, commit: str) -> list[Check]:
        """Without those that a re-run has replaced."""

    @abstractmethod
    async def _reviewed(self, number: int) -> list[Remark]:
        """The bodies of submitted reviews, and their comments on lines."""

    @abstractmethod
    async def _reply_in_thread(self, number: int, remark: Remark, text: str) -> bool:
        """Gives False, and posts nothing, if the thread cannot take a reply now."""

    @abstractmethod
    async def _shown_to_write(self, number: int, version: str) -> set[str]:
        """Reviewers whom the forge marks as writers. The answer may stand while `version` does."""

    @abstractmethod
    def _head(self, branch: str) -> dict[str, str]:
        """The fields that name our branch in a new pull request."""

    async def is_used_by_itself(self) -> bool:
        """Whether a fork is a place of work, and more than a way to send pull requests."""
        try:
            pulls = await self.rest.get(f"{self.path}/pulls", state="all")
        except Refused as refusal:
            if refusal.status != 404:  # It takes none.
                raise
            pulls = []
        return bool(pulls or self.hosted.open_issues_count)

    async def pull(self, number: int) -> PullRequest:
        return PullRequest.of(await self.rest.get(f"{self.path}/pulls/{number}"))

    async def checks(self, commit: str) -> list[Check]:
        """The latest of each name, of those that the token may read."""
        return one_of_each_name(await self._checks(commit))

    async def remarks(self, number: int) -> list[Remark]:
        """The oldest comes first."""
        said = await self.rest.pages(f"{self.path}/issues/{number}/comments", per_page=100)
        found = [one.remark() for one in each(InConversation, said)] + await self._reviewed(number)
        remarks = {}  # By id, since a list that grows while it is read repeats an item.
        heard = await self._heard(number, found)
        for one in sorted(found, key=lambda one: one.at):
            by_a_writer = one.by_a_writer and one.author in heard
            remarks[one.id] = one.model_copy(update={"by_a_writer": by_a_writer})
        return list(remarks.values())

    async def _heard(self, number: int, remarks: list[Remark]) -> set[str]:
        """Those who may write here, or to the fork, where they could change the branch anyway."""
        heard, unknown = set[str](), set[str]()
        for login in dict.fromkeys(one.author for one in remarks if one.by_a_writer):
            may = await self._may_write(login)
            if may or await self.source._may_write(login):
                heard.add(login)
            elif may is None:
                unknown.add(login)
        if unknown:  # A contributor's token may not ask about rights.
            version = " ".join(one.id for one in remarks)
            heard |= unknown & await self._shown_to_write(number, version)
        return heard

    async def reply(self, number: int, remark: Remark, text: str) -> None:
        """Posts in the remark's thread if it is on a line, and otherwise in the conversation."""
        if remark.path is None:
            await self.comment(number, text)
        elif not await self._reply_in_thread(number, remark, text):
            await self.comment(number, f"In reply to {remark.url}\n\n{text}")

    async def comment(self, number: int, text: str) -> None:
        await self.rest.send("POST", f"{self.path}/issues/{number}/comments", body=text)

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

    async def require_pull_requests(self) -> None:
        """Refuses if the token could not open one."""
        await self._probe_pull_requests()

    async def _probe_pull_requests(self, *harmless: int) -> None:
        if self.fork and not self.fork.hosted.is_fork_of(self.hosted):
            raise BadInput(
                f"{self.fork.name} is not a fork of {self.name}, so no pull request can go from "
                "it to there. Check the settings `remote` and `upstream`."
            )
        # No endpoint tells a token's rights. They are checked before a request's fields are, and
        # a request with no fields can open nothing.
        try:
            await self.rest.send("POST", f"{self.path}/pulls")
        except Refused as refusal:
            if refusal.status not in (400, 422, *harmless):
                raise BadInput(
                    f"No pull request can be opened on {self.name}: {refusal} Check that the "
                    "repository takes them, and that the token may write them."
                ) from None

    async def open(self, branch: str, target: str, title: str, body: str) -> PullRequest:
        """A new pull request, or else the one that the branch turns out to have."""
        fields = {**self._head(branch), "base": target, "title": title, "body": body}
        send = partial(self.rest.send, "POST", f"{self.path}/pulls", **fields)
        try:
            for delay in _PUSH_DELAYS:
                try:
                    return PullRequest.of(await send())
                except Refused as refused:  # Gitea learns of a pushed branch from a queue.
                    if refused.status != 404:
                        raise
                await asyncio.sleep(delay)
            return PullRequest.of(await send())
        except GraphlemonError:
            # Either it is a duplicate (GitHub's 422, Gitea's 409), or only the answer was lost.
            if found := await self.find(branch, target):
                return found
            raise

    async def describe(self, number: int, body: str) -> None:
        await self.rest.send("PATCH", f"{self.path}/pulls/{number}", body=body)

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

    async def _may_write(self, login: str) -> bool | None:
        if login and login not in self._rights:
            self._rights[login] = await self._ask_rights(login)
        return self._rights.get(login, False)

    async def _ask_rights(self, login: str) -> bool | None:
        """Gives None if the token may not ask."""
        path = f"{self.path}/collaborators/{quote(login, safe='')}/permission"
        try:
            return (await self.rest.get(path))["permission"] in WRITING
        except Refused as refusal:
            if refusal.status not in (403, 404):
                raise
            return None if refusal.status == 403 else False


def login_of(user: Any) -> str:
    """It is empty for a user who no longer exists."""
    return str((user or {}).get("login", ""))


def best_of(pulls: list[Any]) -> PullRequest | None:
    return max(map(PullRequest.of, pulls), key=lambda one: (one.is_open, one.number), default=None)


def _bears(issue: Any, label: str) -> bool:
    return any(one["name"].lower() == label.lower() for one in issue["labels"] or ())
