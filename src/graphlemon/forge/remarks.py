"""What people say on a pull request."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from graphlemon.forge.shapes import Text

Verdict = Literal["approved", "changes_requested", ""]


class Remark(BaseModel, frozen=True):
    """A comment in the conversation, the body of a submitted review, or a comment on a line."""

    id: str
    thread: str
    """Comments on a line share it with their replies. Any other remark is a thread by itself."""
    author: str
    by_a_writer: bool
    text: str
    url: str
    at: datetime
    path: str | None = None
    line: int | None = None
    """It is the line's number when the comment was made, if the line has changed or gone since."""
    hunk: str = ""
    verdict: Verdict = ""
    """Only a review's body has one."""
    settled: bool = False
    """Whether its thread is resolved, or its review dismissed."""


class Account(BaseModel):
    id: int
    login: str
    type: str = "User"


class Said(BaseModel):
    """What both forges tell of every kind of remark."""

    id: int
    user: Account | None
    body: Text = ""
    html_url: str
    performed_via_github_app: object = None

    def unplaced(self, kind: str, at: datetime) -> Remark:
        """So far `by_a_writer` says only that it is a person's. `Forge.remarks` asks for rights."""
        # Gitea's own accounts, for Actions and for deleted users, have ids below 1.
        is_a_person = self.user is not None and self.user.type == "User" and self.user.id > 0
        return Remark(
            id=f"{kind}-{self.id}",
            thread=f"{kind}-{self.id}",
            author=self.user.login if self.user else "",
            by_a_writer=is_a_person and not self.performed_via_github_app,
            text=self.body,
            url=self.html_url,
            at=at,
        )


class InConversation(Said):
    created_at: AwareDatetime

    def remark(self) -> Remark:
        return self.unplaced("comment", self.created_at)
