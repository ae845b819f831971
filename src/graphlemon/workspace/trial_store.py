"""A passing store in which to read a repository's history and try merges.

It borrows the repository's objects and none of its settings. So nothing is written there, no
merge driver runs, and a partial clone downloads nothing.
"""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from graphlemon.workspace import layout
from graphlemon.workspace.disk import as_fault
from graphlemon.workspace.git import GRAPHLEMON, Git, terminated
from graphlemon.workspace.repository import Repository

# A squash merge indents the messages that it joins.
_RUN_TRAILER = re.compile(r"^[ \t]*Graphlemon-Run: (\S+)", re.MULTILINE)
_UNSYNCED = ("-c", "core.fsync=none")


@dataclass(frozen=True, eq=False)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    message: str
    runs: frozenset[str]
    """Those that its trailers name."""
    paths: frozenset[str]
    """What it changes. For a merge, what differs from all of its parents. Empty if unknown."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def without_merges(commits: Iterable[Commit]) -> list[Commit]:
    return [one for one in commits if not one.is_merge]


@dataclass(frozen=True)
class Trial:
    tree: str | None
    """None if git cannot tell, as when a partial clone lacks a file."""
    conflicts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class TrialStore:
    git: Git

    async def present(self, commits: Iterable[str]) -> set[str]:
        query = ("cat-file", "--batch-check=%(objectname) %(objecttype)")
        lines = (await self.git.text(*query, stdin=terminated(commits, "\n"))).split("\n")
        return {line.split()[0] for line in lines if line.endswith(" commit")}

    def borrow(self, *stores: Path) -> None:
        """Lets it read the objects of those stores that exist."""
        lenders = (layout.quoted(x / "objects") for x in stores if (x / "objects").is_dir())
        with (self.git.folder / "objects/info/alternates").open("ab") as file:
            file.write(terminated(lenders, "\n"))

    async def log(
        self, tips: Collection[str], without: Iterable[str], *, walk: bool = True
    ) -> dict[str, Commit]:
        """The commits of `tips` that are in the history of none of `without`, the newest first."""
        if not tips:
            return {}
        # No path is empty, so two NULs in a row come only before a commit.
        form = "--format=%x00%x00%H %T %P%x00-%an%n%B"
        query = ("log", form, "-z", "--ignore-missing", "--stdin", *["--no-walk"] * (not walk))
        wanted = terminated([*tips, *(f"^{one}" for one in without)], "\n")
        named = await self.git.attempt(*query, "-c", "--name-only", "--no-renames", stdin=wanted)
        # A partial clone may lack trees, and still has every commit.
        output = await self.git.output(*query, stdin=wanted) if named.code else named.stdout
        listing = os.fsdecode(output)
        commits = {}
        for record in re.split(r"\0\0+(?=[0-9a-f]{40,64} [0-9a-f]{40,64} )", listing)[1:]:
            ids, message, *names = record.split("\0")
            id, tree, *parents = ids.split()
            author, _, message = message.removeprefix("-").partition("\n")
            paths = frozenset(name.removeprefix("\n") for name in names) - {""}
            runs = frozenset(_RUN_TRAILER.findall(message))
            commits[id] = Commit(id, tree, tuple(parents), author, message, runs, paths)
        return commits

    async def holds(self, tip: str, commit: str) -> bool:
        return (await self.git.attempt("merge-base", "--is-ancestor", commit, tip)).code == 0

    async def not_held(self, commits: Collection[str], tips: Iterable[str]) -> set[str]:
        """Those that are in the history of none of `tips`."""
        if not commits:
            return set()
        present = await self.present(commits)
        wanted = terminated([*present, *(f"^{tip}" for tip in tips)], "\n")
        lacking = (await self.git.text("rev-list", "--stdin", stdin=wanted)).split()
        return {*commits} - present.difference(lacking)

    async def merge(self, ours: str, theirs: str) -> Trial:
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        command = (*_UNSYNCED, "merge-tree", *options, "--allow-unrelated-histories")
        done = await self.git.attempt(*command, ours, theirs)
        if done.code not in (0, 1) or not done.stdout:
            return Trial(None)
        tree, *paths = os.fsdecode(done.stdout).split("\0")[:-1]
        # A file that is in a folder's way is named with the side that it comes from.
        aside = f"~(?:{ours}|{theirs})$"
        return Trial(tree, frozenset(re.sub(aside, "", path) for path in paths))

    async def commit(self, tree: str, ours: str, theirs: str, date: int) -> str:
        git = self.git.committing(GRAPHLEMON, GRAPHLEMON, date)
        return await git.text(*_UNSYNCED, "commit-tree", "-p", ours, "-p", theirs, tree)


@asynccontextmanager
async def trial_store(repository: Repository, like: str) -> AsyncIterator[TrialStore]:
    """`like` is a commit id, whose length tells the hash function."""
    theirs = await repository.git.common_folder()
    with as_fault(), tempfile.TemporaryDirectory(prefix="graphlemon-trial-") as name:
        layout.create_mirror(folder := Path(name), like)
        (store := TrialStore(Git.of_store(folder))).borrow(theirs)
        if (theirs / "shallow").exists():
            shutil.copyfile(theirs / "shallow", folder / "shallow")
        yield store
