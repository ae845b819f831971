"""Where a repository's lessons are kept. Completion reads this, so it imports little."""

from contextlib import suppress
from pathlib import Path


def main_checkout(repo: str) -> str:
    """One name for a repository and its linked worktrees. `repo` is as runs' records name it."""
    with suppress(OSError, ValueError):  # Only a linked worktree has both of these files.
        link = Path(repo, ".git").read_text().removeprefix("gitdir:").strip()
        own = Path(repo, link)
        common = (own / (own / "commondir").read_text().strip()).resolve()
        return str(common.parent if common.name == ".git" else common)
    return repo


def key_of(repo: str, *, scripted: bool) -> str:
    """A scripted answer must not stand in for a model's."""
    return f"{'scripted-' * scripted}lessons/{main_checkout(repo)}"
