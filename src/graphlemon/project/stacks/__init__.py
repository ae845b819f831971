"""A stack is a language's way to install and test a project.

Those that several runners share are modules here. Any other is in its runner's module.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import partial

from graphlemon.workspace import Store

Read = Callable[[str], Awaitable[bytes | None]]
"""Gives the content of a repository's file by its path, or None if there is none."""


class Evidence(IntEnum):
    """Why a stack takes a repository for its own, the strongest first."""

    PROJECT_FILE = auto()
    TEST_FILES_ONLY = auto()
    MAKE_TARGET = auto()
    NO_TESTS_YET = auto()


@dataclass(frozen=True)
class Commands:
    """Shell lines, run from the repository's root. Set-up has the network that installs need."""

    setup: str | None = None
    test: str | None = None
    evidence: Evidence = field(default=Evidence.PROJECT_FILE, compare=False)


@dataclass(frozen=True)
class Tree:
    """The files of one commit. `files` holds their paths from the repository's root."""

    files: frozenset[str]
    read: Read
    _texts: dict[str, str] = field(default_factory=dict, init=False)

    @classmethod
    async def at(cls, store: Store, commit: str) -> "Tree":
        return cls(frozenset(await store.files(commit)), partial(store.read, commit))

    async def text(self, path: str) -> str:
        """The file's text, which is empty if there is no such file."""
        if path not in self._texts:
            content = await self.read(path) if path in self.files else None
            self._texts[path] = (content or b"").decode("utf-8-sig", errors="replace")
        return self._texts[path]

    def within(self, folder: str) -> "Tree":
        """The files in a folder, with paths from there."""
        if not folder:
            return self
        start = f"{folder}/"
        inside = (path.removeprefix(start) for path in self.files if path.startswith(start))
        return Tree(frozenset(inside), lambda path: self.read(start + path))

    def has_folder(self, folder: str) -> bool:
        return not folder or any(path.startswith(f"{folder}/") for path in self.files)

    async def data(self, path: str, parse: Callable[[str], object]) -> dict[str, object]:
        """What `parse` makes of the file's text, or an empty table if it is missing or broken."""
        try:
            return table(parse(await self.text(path)))
        except ValueError:
            return {}  # The set-up will fail on it, with its own tool's message.


def table(data: object, *keys: str) -> dict[str, object]:
    """The table under these nested keys, or an empty one if anything else is there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


@dataclass(frozen=True, eq=False)
class Stack:
    detect: Callable[[Tree], Awaitable[Commands]]
    """An async function. Given a commit's files, it returns the set-up and test commands, or
    `Commands()` if the repository is not of this stack. It is asked about every repository."""
    programs: str
    """A regular expression that finds this stack's programs in a test command of the user's own.
    That command gets the set-up of each stack that it names, or of all if it names none."""
    needs_setup: Callable[[str], bool] | None = None
    """Given such a command, returns whether it gets this set-up, in place of the rule above."""
    priority: int = 50
    """Among stacks with equal evidence, the lowest gives the commands. Python's is 10, Node's 20,
    Go's 30 and Rust's 40. Several set-ups also run in this order."""
    markers: str = ""
    """A regular expression for the whole name, without its folder, of a file that marks a project
    of this stack. A folder with such a file may be a part of the repository, with its own tests."""
