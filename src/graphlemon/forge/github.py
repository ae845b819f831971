"""What is particular to GitHub."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from graphlemon.errors import Fault
from graphlemon.forge.common import Event, Forge, PullRequest, Unvouched, best_of, login_of
from graphlemon.text import head, printable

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

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    async def find(self, branch: str, target: str) -> PullRequest | None:
        # Without the owner, `head` is ignored and every pull request is listed.
        source = f"{self.owner}:{branch}"
        found = await self.rest.pages(f"{self.path}/pulls", head=source, state="all", per_page=100)
        return best_of(found)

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
        """Only GraphQL tells of edits, and it reports its errors with status 200."""
        graphql = replace(self.rest, root=self.rest.root.removesuffix("/v3"))
        variables = {"owner": self.owner, "name": self.name.partition("/")[2], "number": number}
        answer = await graphql.send("POST", "/graphql", query=_EDITS, variables=variables)
        if errors := answer.get("errors"):
            said = printable(head(errors[0]["message"], 400))
            raise Fault(f"{graphql.root} did not tell who edited issue {number} ({said}).")
        return answer["data"]["repository"]["issue"]

    async def _ask_rights(self, login: str) -> bool | None:
        # A comment's `author_association` will not do: a MEMBER may have no right to write.
        return login == self.owner or await super()._ask_rights(login)
