"""What the rest of graphlemon knows of an agent: a call goes in, a result comes out."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from operator import add
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, Field, JsonValue

from graphlemon.errors import BadInput
from graphlemon.process.confinement import Confinement

ACCOUNT_CHECK = ":account"
"""The path of the call that shows whether a refusal is the account's."""
NO_VALID_ANSWER = "The agent gave no valid answer"
"""How the error begins of a fault that is the model's, and not the machine's."""
# Manifests name tools in these words, whichever program the agent is.
SHELL_TOOL = "Bash"
EDITING_TOOLS = frozenset({"Edit", "Write", "NotebookEdit"})


class AgentCall(BaseModel, frozen=True, extra="forbid"):
    """One question to an agent. Plain data, so that it can travel to another machine."""

    path: str
    """The node's path. Every request carries it in the header `x-graphlemon-node`."""
    prompt: str
    system: str = ""
    model: str | None = None
    effort: str | None = None
    only_models: tuple[str, ...] = ()
    """Those that the user has set, if `model` is one. Then no request may name any other."""
    tools: tuple[str, ...] = ()
    """The tools that it may use, such as `Read` and `Bash`."""
    output_schema: JsonValue = None
    """Any JSON Schema. Without one, the output is the agent's last message."""
    budget_usd: float
    """This call's share. It can be overshot by one request."""
    idle_seconds: float = 600.0
    """How long it may be silent, with no tool at work, before it counts as hung."""
    conversation: str
    """A UUID, which must be new unless `resume` is set."""
    resume: bool = False
    """Continue the conversation, with `prompt` as its next message."""


class Extension(BaseModel, extra="allow"):
    """A hook or an MCP server, as Claude Code's settings have it."""

    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str] = {}


class HookGroup(BaseModel, extra="allow"):
    hooks: list[Extension]


class Extensions(BaseModel):
    hooks: dict[str, list[HookGroup]] = {}
    servers: dict[str, Extension] = Field(default={}, alias="mcpServers")


@dataclass(frozen=True)
class AgentContext:
    """Where, on this machine, a call runs."""

    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    """The whole environment of the agent's shell. The agent program itself gets none of it."""
    confinement: Confinement
    sandboxed: bool
    """Whether its shell is held to `confinement`. Its file tools always are."""
    locks: tuple[int, ...] = ()
    """File descriptors that stay open until the agent's last process has ended."""
    extensions: Extensions = field(default_factory=Extensions)


@dataclass(frozen=True)
class Spent:
    """The running total of one call. It never counts earlier calls of the same conversation.

    The cost is an estimate, which a later report may correct in either direction.
    """

    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(*map(add, astuple(self), astuple(other)))


@dataclass(frozen=True)
class WorktreeTaken:
    """The worktree in which a call has begun."""

    worktree: str


@dataclass(frozen=True)
class Replied:
    """A whole response has come. Cost does not show that, because broken ones are billed too."""


@dataclass(frozen=True)
class Queued:
    """Whether the job is waiting for a worker, which its timeout does not count."""

    waiting: bool


ActivityKind = Literal["say", "tool", "result", "error", "denied", "retry"]


@dataclass(frozen=True)
class Activity:
    """One line of a node's log."""

    kind: ActivityKind
    text: str
    tool: str = ""
    subject: str = ""
    """The command or the file that the tool was called with."""


class Ending(StrEnum):
    DONE = "done"
    FAULT = "fault"
    """It crashed or gave no valid answer, and a retry may help."""
    SERVER_ERROR = "server_error"
    """This request's fault, or the start of an outage. The conversation can be resumed."""
    OUTAGE = "outage"
    """The model is overloaded or out of reach. The conversation can be resumed."""
    HUNG = "hung"
    """It was stopped for its silence. The conversation can be resumed."""
    MOVED = "moved"
    """Its worker is shutting down. The conversation can be resumed on another."""
    REFUSED = "refused"
    """A retry cannot mend it: a bad request, or a script's failed expectation."""
    LIMIT = "limit"
    """A usage or rate limit."""
    MODEL_LIMIT = "model_limit"
    """A usage limit on the model that the call asked for. Other models still answer."""
    MODEL_REFUSED = "model_refused"
    """Even a plain request is refused on this model, though not on the default one."""
    LOGIN = "login"
    CREDIT = "credit"
    ACCOUNT = "account"
    """The provider refuses whatever this account asks, as at a spend limit."""
    BUDGET = "budget"
    """The call's share is used up. The conversation can be resumed with a new one."""
    LOST = "lost"
    """The conversation cannot be resumed. Start a new one, under a new UUID."""


@dataclass(frozen=True)
class AgentResult:
    ending: Ending
    output: JsonValue = None
    error: str = ""
    spent: Spent = Spent()
    model: str | None = None
    denials: tuple[str, ...] = ()
    """The tool calls that were not permitted."""
    resets_at: float | None = None
    """When a limit ends, in seconds since the epoch, if that is known."""


AgentUpdate = Queued | Spent | Activity | WorktreeTaken | Replied
Report = Callable[[AgentUpdate], None]


class NoLogin(BadInput):
    """The agent program has no account to bill."""


class Agent(Protocol):
    """An agent program that is logged in. `programs.py` says which one a run gets."""

    @property
    def billing(self) -> str:
        """What will be billed, such as "your Claude subscription"."""

    @property
    def login_variables(self) -> Mapping[str, str]:
        """The program's own environment, whose secrets must be hidden in what a run shows."""

    async def run(self, call: AgentCall, context: AgentContext, report: Report) -> AgentResult:
        """Runs the call to its end. Cancelling it ends every process that it started."""

    def transcript(self, conversation: str) -> bytes | None:
        """What another machine needs to resume the conversation, if this one has it."""

    def replace_transcript(self, conversation: str, transcript: bytes) -> None:
        """Replaces this machine's copy of the conversation. An empty one only removes it."""
