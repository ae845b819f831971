"""What a change to a repository must pass, and where each part of that was learnt.

Runs store these models, so a field may be added but never renamed.
"""

import shlex
from collections.abc import Collection, Iterable
from typing import Literal, Self

from pydantic import BaseModel

from graphlemon.project.statements import all_of, apart, grouped, in_turn
from graphlemon.settings import Part, Settings
from graphlemon.text import head

Role = Literal["setup", "test", "check", "format"]
SETTINGS = "your settings"
AGENT = "an agent"


class Step(BaseModel, frozen=True):
    role: Role
    line: str
    source: str
    """The file that it was learnt from, with the job or script, or else `SETTINGS` or `AGENT`."""
    folder: str = ""
    """The part of the repository in which it runs. The root is empty."""
    in_ci: bool = False
    """Whether the project's CI runs it."""
    serves: Literal["tests", "checks", "all"] = "tests"
    """What needs this step of set-up. If only checks do, its failure shows in them alone."""
    calls: tuple[str, ...] = ()
    """The commands behind its scripts, targets and environments, as lines from the root."""

    @property
    def from_root(self) -> str:
        """The shell line that runs it from the repository's root."""
        return in_folder(self.folder, self.line)

    def for_checks(self) -> Self:
        return self if self.serves == "all" else self.model_copy(update={"serves": "checks"})


class NotRun(BaseModel, frozen=True):
    """Something that the repository's CI runs, and that no gate does."""

    what: str
    source: str
    why: str
    """A clause, as in "it needs a secret"."""

    @classmethod
    def of(cls, line: str, source: str, why: str) -> Self:
        """One for a shell line, which is cut to a length that a report can show."""
        return cls(what=f"`{head(' '.join(line.split()), 80)}`", source=source, why=why)

    def __str__(self) -> str:
        return f"{self.what} ({self.source}): {self.why}"


class Project(BaseModel, frozen=True):
    steps: tuple[Step, ...] = ()
    not_run: tuple[NotRun, ...] = ()
    fingerprint: str = ""
    """The digest of the files and rules that it comes from. What an agent adds holds that long."""
    agent_said: str | None = None
    """An agent's account, if one has tried to do better than the rules."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """The steps that the user has given."""
        root = Part(folder="", **settings.model_dump(include={"setup", "test", "checks"}))
        given: list[tuple[Role, str | None, str]] = []
        for part in [root, *(settings.parts or ())]:
            given += [("setup", part.setup, part.folder), ("test", part.test, part.folder)]
            given += [("check", line, part.folder) for line in part.checks or ()]
        given += [("format", line, "") for line in settings.format or ()]
        steps = (Step(role=a, line=b, folder=c, source=SETTINGS) for a, b, c in given if b)
        return cls(steps=tuple(steps))

    def having(self, role: Role) -> list[Step]:
        return [step for step in self.steps if step.role == role]

    def lines(self, role: Role) -> list[str]:
        """Each step of a role, as a line that runs from the repository's root."""
        return [step.from_root for step in self.having(role)]

    def replacing(self, role: Role, steps: Iterable[Step]) -> Self:
        others = (step for step in self.steps if step.role != role)
        return self.model_copy(update={"steps": (*others, *steps)})

    def with_setup_of_tests(self, steps: Iterable[Step]) -> Self:
        """The set-up of tools and of checks stays."""
        setup = self.having("setup")
        first, last = ([x for x in setup if x.serves == what] for what in ("all", "checks"))
        return self.replacing("setup", [*first, *steps, *last])

    def is_from(self, source: str, role: Role) -> bool:
        return any(step.source == source for step in self.having(role))

    @property
    def setup(self) -> str:
        """One line that prepares a worktree for all the other steps."""
        steps = self.having("setup")
        return in_turn(
            f"{apart(x.from_root)} || true" if x.serves == "checks" else x.from_root for x in steps
        )

    @property
    def setup_of_tests(self) -> str:
        """The part of `setup` that installs the project and its dependencies."""
        return in_turn(x.from_root for x in self.having("setup") if x.serves == "tests")

    @property
    def test(self) -> str:
        """One line that runs every part's tests, whether or not an earlier part's have passed."""
        return all_of(self.lines("test"))

    def test_in(self, folders: Collection[str]) -> str:
        """The line for the parts whose runners start in these folders, or else `test`."""
        tests = self.having("test")
        holders = [
            [x for x in tests if x.folder == one or is_below(one, x.folder)] for one in folders
        ]
        # A runner that names no folder may be any part's.
        if not (all(folders) and all(holders)):
            return self.test
        return all_of(step.from_root for step in tests if any(step in some for some in holders))

    def test_of_changes(self, base: str) -> str:
        """For a repository of several parts, a line that tests those that differ from `base`."""
        tests = self.having("test")
        if len(folders := {step.folder for step in tests}) < 2:
            return ""
        lines = []
        for step in tests:
            inner = (f":!{one}" for one in sorted(folders) if is_below(one, step.folder))
            paths = shlex.join([step.folder or ".", *inner])
            edited = f"git diff --name-only {base} -- {paths}"
            added = f"git ls-files -o --exclude-standard -x .venv -x node_modules -- {paths}"
            lines.append(f'[ -z "$({edited}; {added})" ] || {{ {step.from_root}\n}}')
        return all_of(lines)


def in_folder(folder: str, line: str) -> str:
    place = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    return f"cd {place} && {grouped(line)}" if folder else line


def is_below(folder: str, outer: str) -> bool:
    return folder != outer and (not outer or folder.startswith(f"{outer}/"))
