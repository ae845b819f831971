"""Where a node runs: its path, the names that it sees, its commit and its rights."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from graphlemon import paths
from graphlemon.engine.admission import Admission
from graphlemon.engine.call_functions import find_function
from graphlemon.engine.results import Result, Stopped, digest
from graphlemon.engine.size import Size
from graphlemon.engine.slots import Priority
from graphlemon.graph.data import Json
from graphlemon.graph.models import Node
from graphlemon.jobs.protocol import Executor
from graphlemon.journal import NodeRecord, RunJournal
from graphlemon.library import Library
from graphlemon.process.disk_space import DiskSpace
from graphlemon.settings.models import Role

Asker = Callable[[str, str, Json], Awaitable[Json]]
"""Puts a question to a person at once, given its path, text and the answer's schema."""


class Interpreter(Protocol):
    """Kinds and modifiers run their children through this, since the interpreter imports them."""

    async def __call__(self, scope: "Scope", node: Node, *, retries_only: bool = False) -> Result:
        """With `retries_only`, the node's other modifiers are left to the caller."""


@dataclass
class Run:
    """What all the nodes of one run share."""

    journal: RunJournal
    executor: Executor
    admission: Admission
    base: str | None
    run_node: Interpreter
    can_confine: Callable[[], Awaitable[bool]]
    """Whether the sandbox is on and works. A graph of commands starts without a trial of it."""
    tests: asyncio.Semaphore
    """Each run of a test suite holds this, since it may need a database to itself."""
    asker: Asker | None = None
    disk_space: DiskSpace = field(default_factory=DiskSpace)
    size: Size = field(default_factory=Size)
    merges: dict[frozenset[str], NodeRecord] = field(default_factory=dict)
    merging: dict[frozenset[str], asyncio.Lock] = field(default_factory=dict)
    unmerged: dict[frozenset[str], Stopped] = field(default_factory=dict)
    visited: set[str] = field(default_factory=set)
    """The paths that this pass has reached."""
    by_user: dict[str, bool] = field(default_factory=dict)
    """For each commit that this pass has met, whether it is free of agents' changes."""

    @property
    def id(self) -> str:
        return self.journal.run.id


@dataclass(frozen=True, slots=True)
class Rights:
    """Limits that enclosing nodes put on everything inside them."""

    writes: tuple[tuple[str, ...], ...] = ()
    tools: frozenset[str] | None = None
    confined: bool = False
    """Whether commands are confined on any commit, as in a station or a drawn graph."""
    rewritten: frozenset[str] = frozenset()
    """Files that running the tests changes. Outside `writes` that is undone, and is no fault."""


class Advice(NamedTuple):
    """What an agent is told after its node's own prompt and inputs."""

    words: str
    inputs: dict[str, Json]


@dataclass(frozen=True)
class Scope:
    run: Run
    library: Library
    path: str = ""
    names: Mapping[str, Json] = field(default_factory=dict)
    visible: Mapping[str, Result] = field(default_factory=dict)
    """The results of the nodes that may be read from here."""
    user_inputs: Mapping[str, Json] | None = field(default_factory=dict)
    """The `inputs` that the user wrote. It is None in a drawn graph, where no text is theirs."""
    lineage: str = ""
    """A digest of all that came in from outside. It is part of every fingerprint."""
    store: str | None = None
    commit: str | None = None
    parent: str | None = None
    """The commit that the node was given, while `commit` holds its rejected work."""
    rights: Rights = Rights()
    folder: Path | None = None
    setup: str | None = None
    """A set-up command that replaces the one in the settings."""
    priority: Priority = ()
    role: Role | None = None
    """That of the nearest node around this place that names one."""
    seat: int | None = None
    """For a juror, its place in the jury."""
    first_item: int = 0
    """The number in the path of a fan-out's first item. `index` counts from 0 all the same."""
    depth: int = 0
    """How many graphs are around this place."""
    adviser: Callable[["Scope"], Advice | None] | None = None
    """It is asked for each agent. Its answer is in no fingerprint, so must follow from those."""

    def but(self, **changes: object) -> Self:
        """`dataclasses.replace`, at a fifth of its cost. Every node makes several of these."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def child(self, name: str) -> Self:
        return self.but(path=paths.child(self.path, name), parent=None)

    def at(self, path: str) -> Self:
        return self.but(path=path)

    def on(self, commit: str | None) -> Self:
        return self.but(commit=commit)

    def after(self, *causes: Json) -> Self:
        """Makes results here depend on `causes`: if those change, they are redone."""
        return self.but(lineage=digest(self.lineage, *causes))

    def behind(self, place: int) -> Self:
        """Queues the leaves here behind those of siblings with a lower place."""
        return self.but(priority=(*self.priority, place))

    def seeing(self, **names: Json) -> Self:
        """Adds names. The caller says with `after` what they came from."""
        return self.but(names={**self.names, **names})

    def function(self, target: str) -> Callable[..., Json]:
        """The function that `call: target` names. The factory adds its own to these."""
        return find_function(target, self.folder)

    def fingerprint(self, definition: Json) -> str:
        return digest(self.lineage, definition, self.commit)
