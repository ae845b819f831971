"""The leaves of a graph as plain data, and what runs them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, NotRequired, Protocol, TypedDict

from pydantic import ConfigDict, Field, with_config

from graphlemon.agents.protocol import AgentCall, Ending, Report
from graphlemon.errors import Fault
from graphlemon.graph.data import Json

NO_LINES = "(?!)"
"""This `wanted_lines` keeps only the two ends of a long output."""


class SetupFailed(Fault):
    """The repository's set-up command failed in a worktree."""

    def __init__(
        self,
        message: str,
        blocked: Sequence[str] = (),
        unanswered: Sequence[str] = (),
        limit: bool = False,
        set_up_output: str = "",
    ) -> None:
        super().__init__(message)
        self.set_up_output = set_up_output
        self.blocked, self.unanswered, self.limit = list(blocked), list(unanswered), limit


@dataclass(frozen=True)
class WorktreeSpec:
    """The files that a job works on: a commit in a store, or with no store the run's folder."""

    store: str | None = None
    commit: str | None = None
    writes: tuple[tuple[str, ...], ...] = ()
    """The job's own globs, then those of the nodes around it. A change must match them all."""
    parent: str | None = None
    """What the job's commit stands on, when `commit` is an earlier try of the same work."""
    message: str = ""
    setup: str | None = None
    """It replaces the setting `setup`. If this one fails, an agent is told, and goes on."""
    worktree: str | None = None
    """The worktree to use if it is free, for a conversation that knows its paths."""


# A fleet's journal holds jobs as JSON, in which this field has always had the key `site`.
_StoredAsSite = Annotated[WorktreeSpec, Field(alias="site")]
_with_stored_keys = with_config(ConfigDict(serialize_by_alias=True))


@_with_stored_keys
@dataclass(frozen=True)
class AgentJob:
    workspace: _StoredAsSite
    call: AgentCall


@dataclass(frozen=True)
class UserText:
    """The parts of a command that the user wrote. The sandbox opens what they name."""

    lines: tuple[str, ...] = ()
    """Shell lines, which count as the setting `test` does."""
    env: tuple[str, ...] = ()
    """Entries `NAME=value`, whose addresses count as those in the setting `env` do."""


class CommandOutput(TypedDict):
    code: int
    stdout: str
    stderr: str
    timed_out: NotRequired[bool]
    # The addresses that a confined command tried in vain, if it failed or was to `collect`.
    blocked: NotRequired[list[str]]
    unanswered: NotRequired[list[str]]
    # What a command with `user_text` left in its scratch home.
    discarded: NotRequired[list[str]]
    # With `collect`: how long it took, and the files in `$GRAPHLEMON_REPORTS`.
    seconds: NotRequired[float]
    reports: NotRequired[list[str]]
    # With `collect` in a worktree: a diff for each tracked file that it or set-up changed, and its
    # new files, without ignored ones and caches.
    rewritten: NotRequired[dict[str, str]]
    set_up_rewritten: NotRequired[dict[str, str]]
    made: NotRequired[list[str]]


@_with_stored_keys
@dataclass(frozen=True)
class CommandJob:
    """Its output is a `CommandOutput`."""

    workspace: _StoredAsSite
    argv: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)
    stdin: str = ""
    confined: bool = False
    """Whether it runs code that an agent wrote."""
    collect: bool = False
    """Whether to return what it leaves behind."""
    user_text: UserText = UserText()
    seconds: float | None = None
    """After this long it is stopped, and its output has `timed_out`. Set-up does not count."""
    wanted_lines: str | None = None
    """If it prints too much, keep the ends and the lines that match this, and let it go on."""
    plain_line: str = ""
    """The shell line as it was written, if `argv` has it among hooks of ours."""
    is_mutant: bool = False
    """Whether its commit is a mutant of the one that is judged, whose builds it may start from."""
    gets_services: bool = False
    """A confined one always does. This is for one that only `sandbox = "off"` leaves unconfined."""


@dataclass(frozen=True)
class RecoveryJob:
    """Its output is the commit with the edits of a job that was cut off, if it had made any.

    It ends as `LOST` if their worktree was deleted before they were saved.
    """

    store: str
    worktree: str | None
    key: str


Job = AgentJob | CommandJob | RecoveryJob


@dataclass(frozen=True)
class JobKey:
    run_id: str
    path: str
    attempt: int

    def __str__(self) -> str:
        return f"{self.run_id}/{self.path}/{self.attempt}"


@dataclass(frozen=True)
class Outcome:
    ending: Ending = Ending.DONE
    output: Json = None
    error: str = ""
    commit: str | None = None
    added_outside: tuple[str, ...] = ()
    """New files that `writes` does not allow. Like `changed_outside`, they are not in `commit`."""
    changed_outside: tuple[str, ...] = ()
    submodules: tuple[str, ...] = ()
    """The submodules that hold any of these files."""
    objection: str | None = None
    """Why `commit` may not be what the job meant."""
    worktree: str | None = None
    model: str | None = None
    denials: tuple[str, ...] = ()
    resets_at: float | None = None


class Executor(Protocol):
    @property
    def sandboxed(self) -> bool:
        """Whether confinement is enforced."""

    @property
    def reuses_worktrees(self) -> bool:
        """Whether a job will find the worktree that the last one set up."""

    def survives(self, key: JobKey) -> bool:
        """Whether a job has outlived the pass that started it. `execute` will then rejoin it."""

    async def execute(self, key: JobKey, job: Job, report: Report) -> Outcome:
        """Runs the job to its end. Cancelling it ends its processes and keeps its edits."""
