"""What is particular to Gitea."""

import re
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from graphlemon.errors import BadInput
from graphlemon.forge import gitea_checks, gitea_remarks
from graphlemon.forge.checks import Check
from graphlemon.forge.common import Forge
from graphlemon.forge.issues import Event, Unvouched
from graphlemon.forge.pulls import PullRequest, best_of
from graphlemon.forge.remarks import Remark
from graphlemon.forge.rest import Refused, Rest
from graphlemon.forge.rights import WRITING, login_of


class Gitea(Forge):
    token_that_may_ask = "a token with read:organization, of an owner of the organisation"
    issues_query = {"type": "issues", "limit": 50}

    async def find(self, branch: str, target: str) -> PullRequest | None:
        # The list has no filter for a branch, and the look-up misses one that was aimed elsewhere.
        query: dict[str, str | int] = {"state": "all", "sort": "recentupdate", "limit": 50}
        recent = await self.rest.get(f"{self.path}/pulls", **query)
        if found := best_of([one for one in recent if one and self._is_from(one, branch)]):
            return found
        try:
            head = f"{self.fork.name}:{branch}" if self.fork else branch
            path = f"{self.path}/pulls/{quote(target, safe='')}/{quote(head)}"
            return PullRequest.of(await self.rest.get(path))
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    def _is_from(self, pull: Any, branch: str) -> bool:
        """Compares `label`, since Gitea changes `ref` once the branch is deleted."""
        head = pull["head"]
        return bool(head["label"] == branch and head["repo_id"] == self.source.hosted.id)

    def _head(self, branch: str) -> dict[str, str]:
        return {"head": f"{self.fork.owner}:{branch}" if self.fork else branch}

    async def _shown_to_write(self, number: int, version: str) -> set[str]:
        return await gitea_remarks.official_reviewers(self.rest, self.name, number)

    async def require_pull_requests(self) -> None:
        repository = await self.rest.get(self.source.path)
        # A reader passes both the probe and a rehearsed push, since Gitea takes their proposals.
        if not repository["permissions"]["push"]:
            raise BadInput(
                f"The token's account may not write to {self.source.name}. Get it that right, add "
                "a fork of yours as a remote, or use --land branch."
            )
        # It counts as empty, and answers 404, until a queue has dealt with its first push.
        await self._probe_pull_requests(*([404] if repository["empty"] else []))

    async def comment(self, number: int, text: str) -> None:
        """A comment needs write:issue. A review needs only what opened the pull request."""
        try:
            await super().comment(number, text)
        except Refused as refusal:
            review = partial(gitea_remarks.post_review, self.rest, self.name, number, body=text)
            if not ("write:issue" in str(refusal) and await review()):
                raise

    async def log_of(self, check: Check) -> str:
        return await gitea_checks.log_of(self.rest, self.name, check)

    async def _checks(self, commit: str) -> list[Check]:
        return await gitea_checks.checks(self.rest, self.name, commit)

    async def _reviewed(self, number: int) -> list[Remark]:
        return await gitea_remarks.reviewed(self.rest, self.name, number)

    async def _reply_in_thread(self, number: int, remark: Remark, text: str) -> bool:
        return await gitea_remarks.reply_in_thread(self.rest, self.name, number, remark, text)

    async def _events(self, number: int) -> list[Event]:
        events = []
        # Asked for no page, it gives everything. Its pages do not say whether another follows.
        for one in await self.rest.get(f"{self.path}/issues/{number}/timeline") or ():
            who, when = login_of(one["user"]), datetime.fromisoformat(one["created_at"])
            if one["type"] == "label" and one["body"] == "1" and one["label"]:
                events.append(Event("labelled", who, when, one["label"]["name"]))
            elif one["type"] == "change_title":
                events.append(Event("renamed", who, when))
        return events

    async def _require_same_body(self, issue: Any, since: datetime) -> None:
        """The API tells of no edits. But of those who cannot set labels, only the author edits."""
        if await self._may_write(login_of(issue["user"])):
            return
        revisions = await self._revisions(issue["number"])
        if revisions is None:
            if datetime.fromisoformat(issue["updated_at"]) > since:
                raise Unvouched(
                    "it has changed since the label was set, Gitea does not say how, and its "
                    "author is not known to have write access."
                )
        elif any(when >= since for when in revisions):
            raise Unvouched(
                "its text was edited after the label was set, and its author is not known to have "
                "write access."
            )

    async def _revisions(self, number: int) -> list[datetime] | None:
        """Reads the menu on the issue's page, which takes no token. Gives None if it is private."""
        pages = Rest(self.rest.client, self.rest.root.removesuffix("/api/v1"))
        try:
            menu = await pages.get(f"/{self.name}/issues/{number}/content-history/list")
        except Refused:
            return None
        times = [re.search(r'datetime="(.+?)"', one["name"]) for one in menu["results"] or ()]
        return [datetime.fromisoformat(one[1]) for one in times if one] if all(times) else None

    async def _ask_rights(self, login: str) -> bool | None:
        """The usual answer is for admins only, and leaves out teams whose rights are by section."""
        if direct := await super()._ask_rights(login):
            return True
        try:
            teams = await self.rest.get(f"{self.path}/teams")
        except Refused as refusal:
            if refusal.status != 405:
                return None
            # It belongs to a user. Only then are those who can be assigned an issue all writers.
            return login in map(login_of, await self.rest.get(f"{self.path}/assignees"))
        for team in teams:
            if (team["units_map"] or {}).get("repo.code") in WRITING:
                try:
                    await self.rest.get(f"/teams/{team['id']}/members/{quote(login, safe='')}")
                except Refused as refusal:
                    direct = direct if refusal.status == 404 else None
                else:
                    return True
        return direct
