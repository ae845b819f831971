"""What a forge says of a pull request."""

from dataclasses import dataclass
from typing import Any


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


def best_of(pulls: list[Any]) -> PullRequest | None:
    return max(map(PullRequest.of, pulls), key=lambda one: (one.is_open, one.number), default=None)
