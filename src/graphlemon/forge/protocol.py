"""What the factory asks of a forge."""

from dataclasses import dataclass
from typing import Protocol

from graphlemon.errors import BadInput


class Unvouched(BadInput):
    """An issue's label does not stand for a writer's approval of its present text."""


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


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    body: str
    is_open: bool


class Forge(Protocol):
    """One repository on a forge."""

    @property
    def identity(self) -> str:
        """It stays the same if the repository is renamed or handed over."""

    @property
    def default_branch(self) -> str: ...

    async def issue(self, number: int, label: str | None = None) -> Issue:
        """With a `label`, raises Unvouched unless a writer set it and no outsider edited since."""

    async def labelled(self, label: str) -> dict[int, str]:
        """When each open issue with the label last changed, by number, oldest first."""

    async def require_pull_requests(self) -> None:
        """Refuses if the token could not open one."""

    async def find(self, branch: str, target: str) -> PullRequest | None:
        """The branch's pull request, even if it was closed, or aimed at another target since."""

    async def open(self, branch: str, target: str, title: str, body: str) -> PullRequest:
        """A new pull request, or else the one that the branch turns out to have."""

    async def describe(self, number: int, body: str) -> None:
        """Replaces a pull request's body."""
