"""What the journal holds, as plain records."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from graphlemon.graph.data import Json

# The attempt number of a ruling: what the engine decided about a path without running it, such
# as a skip, the outcome of its checks, or a failure that `on_error` let pass.
RULING = 0


class Status(StrEnum):
    PENDING = "pending"
    QUEUED = "queued"
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    BLOCKED = "blocked"


UNFINISHED = (Status.RUNNING, Status.INTERRUPTED, Status.WAITING)
ENDED = (Status.DONE, Status.FAILED, Status.CANCELLED)


class Cause(StrEnum):
    """Why agents wait, where that can pass with no word about any one run."""

    LIMIT = "limit"
    LOGIN = "login"
    CREDIT = "credit"
    ACCOUNT = "account"
    OUTAGE = "outage"
    DAY = "daily_budget"
    BACKLOG = "backlog_budget"
    TASKS = "tasks"
    """A backlog rests in the queue while its tasks work."""


class Failure(NamedTuple):
    path: str
    error: str


@dataclass
class RunRecord:
    id: str
    kind: str
    title: str
    created_at: float
    scripted: bool
    has_agents: bool = False
    in_fleet: bool = False
    status: str = Status.RUNNING
    epoch: int = 0
    repo: str | None = None
    branch: str | None = None
    commit: str | None = None
    result: Json = None
    failures: list[Failure] = field(default_factory=list)
    waits: list[Failure] = field(default_factory=list)
    parked: str | None = None
    """The `Cause`, if a waiting run has one."""
    ended_at: float | None = None


@dataclass(slots=True)
class NodeRecord:
    run_id: str
    path: str
    attempt: int
    kind: str
    fingerprint: str
    started_at: float
    status: str = Status.RUNNING
    # Set once the result stands. Dependants' fingerprints hold it, so a redo reaches them.
    stamp: str | None = None
    superseded: bool = False
    inputs: Json = None
    output: Json = None
    commit: str | None = None
    failures: list[Failure] = field(default_factory=list)
    error: str | None = None
    rejection: str | None = None
    model: str | None = None
    conversation: str | None = None
    worktree: str | None = None
    cost_usd: float = 0.0
    usage: dict[str, int] | None = None
    ended_at: float | None = None


class Event(NamedTuple):
    run_id: str
    at: float
    type: str
    path: str | None
    data: Json = None
    seq: int | None = None
