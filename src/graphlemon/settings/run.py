"""The settings that a run freezes at its start."""

import posixpath
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from graphlemon.addresses import Address
from graphlemon.limits import Limits
from graphlemon.settings.models import Models
from graphlemon.settings.tables import Table, validated

MOST_PROCESSES = 8192

FORGE_TOKENS = {
    "github": ("GH_TOKEN", "GITHUB_TOKEN"),
    "enterprise": ("GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    "gitea": ("GITEA_TOKEN",),
}
"""The variables that may hold each kind of forge's token. The first that is set counts."""
FORGE_VARIABLES = tuple(sorted({name for names in FORGE_TOKENS.values() for name in names}))

ServiceKind = Literal["postgres", "mysql", "redis"]


class ForgeHost(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["github", "gitea"]
    api: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+(/[\w./~%-]*)?$")


class Service(Table):
    """A database server, of which each job gets a private, empty one."""

    kind: ServiceKind
    port: int | None = Field(default=None, ge=1024, le=65535)
    user: str | None = None
    password: str | None = None
    database: str | None = None
    root_password: str | None = None
    """MySQL has the user root beside `user`."""
    optional: bool = False
    """Whether a run goes on without it, on a machine that lacks its programs."""


class Part(Table):
    """A folder with commands of its own, which run there."""

    folder: str
    setup: str | None = None
    test: str | None = None
    checks: list[str] | None = None

    @field_validator("folder")
    @classmethod
    def _is_inside(cls, folder: str) -> str:
        plain = posixpath.normpath(folder)
        if plain.split("/")[0] in ("", ".."):
            raise ValueError("it must be a folder of the repository, from its root")
        return "" if plain == "." else plain


class CommitMessages(Table):
    """Each rule that is given replaces the one that was learnt. A length of 0 is no limit."""

    conventional: bool | None = None
    types: list[str] | None = None
    subject_case: Literal["", "lower", "upper"] | None = None
    header_length: int | None = Field(default=None, ge=0)
    line_length: int | None = Field(default=None, ge=0)
    sign_off: bool | None = None


class Settings(Table, Limits):
    """What a run freezes at its start."""

    setup: str | None = None
    """A shell line that prepares a fresh worktree. By default it is learnt, or suits `test`."""
    test: str | None = None
    """A shell line that runs the test suite. By default it is learnt from CI and other files."""
    checks: list[str] | None = None
    """Shell lines, such as a linter's, that a change may not make worse. By default, learnt."""
    parts: list[Part] | None = None
    """Folders with a `setup`, `test` and `checks` of their own, as in [{folder = "web", ...}]."""
    format: list[str] | None = None
    """Shell lines that format the code. Only their edits of changed files are kept."""
    commit_messages: CommitMessages | None = None
    """[Rules](repositories.md#commit-messages) to use over those found, as in {sign_off = true}."""
    services: list[Service] | None = None
    """The servers that each job gets, as in [{kind = "redis"}]. By default they are found."""
    ci_env: dict[str, str] | None = None
    """Variables that the project's CI sets. Unlike `env`, their addresses open nothing."""
    test_timeout: float = Field(default=1800.0, gt=0, allow_inf_nan=False)
    """Seconds after which a task's set-up, test command or check is stopped, and has failed."""
    test_concurrency: int | None = Field(default=None, ge=1)
    """How many of a run's test commands may go at once. By default, as many as is safe."""
    mutation_seconds: float = Field(default=300.0, ge=0, allow_inf_nan=False)
    """Seconds for each pass of trying mutants of a change against its tests. 0 tries none."""
    copied: list[str] = Field(default=[], alias="copy")
    """Untracked files, such as ".env", to copy into each worktree. They are never committed."""
    env: list[str] = []
    """Variables for agents and tests: "NAME" passes yours on, and "NAME=value" sets one."""
    risky_paths: list[str] = []
    """Paths, as in .gitignore, where a change is reviewed by a jury."""
    read_corrections: bool = True
    """Whether a task first has an agent read people's new corrections for [lessons](lessons.md)."""

    models: Models = Models()
    """The [model and effort](settings.md#models) of each role, as in {coder = "sonnet"}."""
    idle_timeout: float = Field(default=600.0, gt=0, allow_inf_nan=False)
    """Seconds of silence, with no tool at work, after which an agent is restarted."""
    claude: str | None = None
    """The path of a Claude Code binary to use instead of the pinned one."""

    sandbox: Literal["auto", "required", "off"] = "auto"
    """With "off", agents and their code run with your rights. Otherwise no sandbox means no run."""
    network: bool | list[str] = True
    """What agents and tests reach beside registries, as in "localhost:5432". false cuts off all."""
    read_paths: list[str] = []
    """Files and folders, such as "~/datasets", that agents and tests may read besides their own."""
    write_paths: list[str] = []
    """Those that they may also change. All tasks share them."""
    max_memory_gb: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The memory that a command or an agent's shell may use: by default 75% of the machine's."""
    max_processes: int = Field(default=MOST_PROCESSES, ge=16)
    """How many processes and threads it may have at once."""
    max_disk_gb: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """How much it may write: by default half of the free space, at least 2 GB and at most 50."""
    repository_hooks: bool = False
    """Whether agents run the repository's own Claude Code hooks and MCP servers."""

    remote: str | None = None
    """The git remote for `--land pr` and `--issue`. By default it is origin, or the only one."""
    upstream: str | None = None
    """The remote that has the issues and takes pull requests, if `remote` is a fork of it."""
    tend: bool = True
    """Whether the service [follows](tending.md) pull requests, revising and replying in public."""
    tend_revisions: int = Field(default=5, ge=0)
    """How many revisions it may make of one pull request before it asks you."""
    tend_budget: float = Field(default=30.0, ge=0, allow_inf_nan=False)
    """The dollars that it may spend on one pull request before it asks you."""
    forges: dict[str, ForgeHost] = {}
    """The `kind` and `api` address of each forge, by host. Only the home's file may set this."""

    @field_validator("network")
    @classmethod
    def _holds_addresses(cls, network: bool | list[str]) -> bool | list[str]:
        for entry in network if isinstance(network, list) else ():
            Address.parse(entry)
        return network

    @property
    def commands(self) -> list[str]:
        """The shell lines that the user has given. The sandbox opens what they name."""
        places = [self, *(self.parts or ())]
        lines = [x for one in places for x in (one.setup, one.test, *(one.checks or ()))]
        return [*filter(None, lines), *(self.format or ())]

    def with_remotes_of(self, earlier: "Settings") -> "Settings":
        """For work on an earlier task, whose pull request stays where it is, fork or none."""
        if not (self.upstream or earlier.upstream):
            return self
        return self.model_copy(update={"remote": earlier.remote, "upstream": earlier.upstream})

    def overridden(self, flags: Mapping[str, object]) -> "Settings":
        """These settings with the flags that were given (not None) on top."""
        given = {name: value for name, value in flags.items() if value is not None}
        return validated(Settings, self.model_dump() | given)
