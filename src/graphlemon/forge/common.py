"""What GitHub and Gitea have in common, since Gitea's API copies GitHub's."""

import asyncio
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.forge.checks import Check, worst_of_each
from graphlemon.forge.issues import Issues
from graphlemon.forge.pulls import PullRequest
from graphlemon.forge.remarks import InConversation, Remark
from graphlemon.forge.rest import Refused
from graphlemon.forge.shapes import each, parsed

_PUSH_DELAYS = (0.5, 1, 2, 4, 8)


class _Branch(BaseModel):
    commit: str = Field(
        validation_alias=AliasChoices(AliasPath("commit", "sha"), AliasPath("commit", "id"))
    )


@dataclass(frozen=True)
class Forge(Issues):
    """One repository on a forge, with its pull requests."""

    fork: "Forge | None" = None
    """The repository that has our branches, if this one only takes their pull requests."""

    @property
    def source(self) -> "Forge":
        """The repository that has our branches."""
        return self.fork or self

    @abstractmethod
    async def find(self, branch: str, target: str) -> PullRequest | None:
        """The branch's pull request, even if it was closed, or aimed at another target since."""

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

    async def tip(self, branch: str) -> str | None:
        """Its commit, if there is such a branch. Unlike git, this can ask conditionally."""
        try:
            found = await self.rest.get(f"{self.path}/branches/{quote(branch, safe='')}")
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None
        return parsed(_Branch, found).commit

    async def checks(self, commit: str) -> list[Check]:
        """The latest of each name, of those that the token may read."""
        worst = worst_of_each(await self._checks(commit), lambda one: one.name)
        return [worst[name] for name in sorted(worst)]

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
