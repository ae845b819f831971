"""What is particular to GitHub."""

from datetime import datetime
from typing import Any

from graphlemon.forge import github_checks, github_remarks, graphql
from graphlemon.forge.checks import Check
from graphlemon.forge.common import Forge
from graphlemon.forge.issues import Event, Unvouched
from graphlemon.forge.pulls import PullRequest, best_of
from graphlemon.forge.remarks import Remark
from graphlemon.forge.rights import login_of

# An app has no login here, so it is never taken for the user of the same name.
_EDITS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      lastEditedAt
      userContentEdits(first: 100) {
        pageInfo { hasNextPage }
        nodes { editedAt editor { ... on User { login } } }
      }
    }
  }
}"""


class GitHub(Forge):
    token_that_may_ask = "the token of an account that may write to the repository"
    # Its `type` is not Gitea's: it would keep only issues of a type that is named "issues".
    issues_query = {"per_page": 100}

    async def find(self, branch: str, target: str) -> PullRequest | None:
        # Without the owner, `head` is ignored and every pull request is listed.
        source = f"{self.source.owner}:{branch}"
        found = await self.rest.pages(f"{self.path}/pulls", head=source, state="all", per_page=100)
        # An organisation may own both a repository and forks of it.
        ids = (None, self.source.hosted.id)
        return best_of([one for one in found if (one["head"]["repo"] or {}).get("id") in ids])

    def _head(self, branch: str) -> dict[str, str]:
        if self.fork is None:
            return {"head": branch}
        which = {"head_repo": self.fork.name} if self.fork.owner == self.owner else {}
        return {"head": f"{self.fork.owner}:{branch}", **which}

    async def _shown_to_write(self, number: int, version: str) -> set[str]:
        return await github_remarks.reviewers_who_push(self.rest, self.name, number, version)

    async def log_of(self, check: Check) -> str:
        return await github_checks.log_of(self.rest, self.name, check)

    async def _checks(self, commit: str) -> list[Check]:
        return await github_checks.checks(self.rest, self.name, commit)

    async def _reviewed(self, number: int) -> list[Remark]:
        return await github_remarks.reviewed(self.rest, self.name, number)

    async def _reply_in_thread(self, number: int, remark: Remark, text: str) -> bool:
        return await github_remarks.reply_in_thread(self.rest, self.name, number, remark, text)

    async def _events(self, number: int) -> list[Event]:
        events = []
        for one in await self.rest.pages(f"{self.path}/issues/{number}/events", per_page=100):
            who, when = login_of(one["actor"]), datetime.fromisoformat(one["created_at"])
            if one["event"] == "labeled":
                events.append(Event("labelled", who, when, one["label"]["name"]))
            elif one["event"] == "renamed":
                events.append(Event("renamed", who, when))
        return sorted(events, key=lambda event: event.when)

    async def _require_same_body(self, issue: Any, since: datetime) -> None:
        history = await self._history(issue["number"])
        if not history["lastEditedAt"] or datetime.fromisoformat(history["lastEditedAt"]) < since:
            return
        edits = history["userContentEdits"]
        later = [one for one in edits["nodes"] if datetime.fromisoformat(one["editedAt"]) >= since]
        if edits["pageInfo"]["hasNextPage"] or not later:
            raise Unvouched(
                "it was edited after the label was set, and its history does not say by whom."
            )
        for edit in later:
            deed = "edited the text after the label was set"
            await self._require_writer(login_of(edit["editor"]), deed)

    async def _history(self, number: int) -> Any:
        """Only GraphQL tells of edits."""
        what = f"who edited issue {number}"
        return (await graphql.ask(self.rest, self.name, _EDITS, what, number=number))["issue"]

    async def _ask_rights(self, login: str) -> bool | None:
        # A comment's `author_association` will not do: a MEMBER may have no right to write.
        return login == self.owner or await super()._ask_rights(login)
