"""Settings: flags, then the repository's file, then the home's file, then defaults."""

import ast
import inspect
import os
import posixpath
import re
import tomllib
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeVar

from cronsim import CronSim, CronSimError
from platformdirs import user_data_path
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
)

from graphlemon.addresses import Address
from graphlemon.bounded_reads import TooDeep, parse_toml, read_text
from graphlemon.errors import BadInput, did_you_mean
from graphlemon.limits import LIMITS, Limits
from graphlemon.text import require_text

REPOSITORY_FOLDER = ".graphlemon"
MOST_PROCESSES = 8192

FORGE_TOKENS = {
    "github": ("GH_TOKEN", "GITHUB_TOKEN"),
    "enterprise": ("GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    "gitea": ("GITEA_TOKEN",),
}
"""The variables that may hold each kind of forge's token. The first that is set counts."""
FORGE_VARIABLES = tuple(sorted({name for names in FORGE_TOKENS.values() for name in names}))

# A URL of `notify` holds a secret, and a value of `env` may.
_PRIVATE = re.compile(r"""(://|["'][A-Za-z_]\w*=)[^\s"']+""")
_FLEET = (
    'It takes database = "postgresql://USER@HOST/NAME", temporal = "HOST:7233" and '
    'exchange = "GIT URL".'
)
_WANTED = {
    "notify": 'It must be a list of Apprise URLs, as in ["ntfys://TOPIC"]',
    "env": 'It must be a list, as in ["NAME", "OTHER=value"]',
    "network": 'It must be true, false or a list such as ["localhost:5432", "*.example.com"]',
    "services": 'It must be a list, as in [{kind = "postgres", port = 5433}, {kind = "redis"}]. '
    'A kind may also be "mysql", and take a user, password and database',
    "ci_env": 'It must be a table of texts, as in {DB_PORT = "5433"}',
    "parts": "Each takes a folder inside the repository, and any of setup, test and checks",
    "forges": 'Each host takes kind = "github" or "gitea", and perhaps api = "https://HOST/PATH"',
}

Land = Literal["branch", "merge", "auto", "pr"]


class ForgeHost(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["github", "gitea"]
    api: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+(/[\w./~%-]*)?$")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, serialize_by_alias=True)

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Each field's docstring. Pydantic would read them on import, at 20 ms for each command."""
        body = ast.parse(inspect.getsource(cls)).body[0].body  # type: ignore[attr-defined]
        return {name: limit.metadata["description"] for name, limit in LIMITS.items()} | {
            ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(after.value))
            for field, after in pairwise(body)
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
        }


T = TypeVar("T", bound=_Table)
ServiceKind = Literal["postgres", "mysql", "redis"]


class Service(_Table):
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


class Part(_Table):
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


class CommitMessages(_Table):
    """Each rule that is given replaces the one that was learnt. A length of 0 is no limit."""

    conventional: bool | None = None
    types: list[str] | None = None
    subject_case: Literal["", "lower", "upper"] | None = None
    header_length: int | None = Field(default=None, ge=0)
    line_length: int | None = Field(default=None, ge=0)
    sign_off: bool | None = None


class Settings(_Table, Limits):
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
        return _validated(Settings, self.model_dump() | given)


class _Feed(_Table):
    """Something that fills the service's queue."""

    repo: str
    base: str | None = None
    priority: int = 0
    approve_plan: bool = False

    @field_validator("repo")
    @classmethod
    def _is_a_full_path(cls, repo: str) -> str:
        if not repo.startswith(("/", "~/")):
            raise ValueError("it must be the path of a clone, starting with / or ~/")
        return repo


class Intake(_Feed):
    label: str = "graphlemon"
    land: Land = "pr"

    @field_validator("label")
    @classmethod
    def _is_one_label(cls, label: str) -> str:
        if not label.strip() or "," in label:
            raise ValueError("it must be the name of one label, with no comma")
        return label


class Schedule(_Feed, Limits):
    """Only the limits that it sets count, and the rest come from the repository's settings."""

    name: str
    cron: str
    task: str | None = None
    land: Land = "branch"
    setup: str | None = None
    test: str | None = None
    graph: str | None = None
    inputs: dict[str, JsonValue] = {}
    script: str | None = None

    @field_validator("name")
    @classmethod
    def _fits_an_id(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise ValueError("it starts each run's id, so use up to 40 letters, digits, _ and -")
        return name

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str) -> str:
        how = 'Write minute, hour, day, month and weekday, as in "30 2 * * mon-fri"'
        if len(cron.split()) != 5:
            raise ValueError(f"{cron!r} does not have five fields. {how}")
        try:
            next(CronSim(cron, datetime.now()))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{cron!r}: {str(error) or 'That day never comes'}. {how}") from None
        return cron

    def model_post_init(self, _: object) -> None:
        if (self.task is None) == (self.graph is None):
            raise ValueError("give it either a `task` or a `graph`")
        for_tasks = {"land", "base", "setup", "test", "approve_plan"}
        kind, unfit = ("graphs", {"inputs"}) if self.graph is None else ("tasks", for_tasks)
        if given := unfit & self.model_fields_set:
            raise ValueError(f"'{min(given)}' is for {kind}. Leave it out")


class Fleet(_Table):
    database: str = Field(pattern=r"^postgres(ql)?://")
    temporal: str = Field(pattern=r"^[^/\s]+:\d+$")
    exchange: str = Field(pattern=r"^[^-\s]")
    lost_after: float = Field(default=30.0, ge=2, allow_inf_nan=False)

    @field_validator("exchange")
    @classmethod
    def _holds_no_password(cls, url: str) -> str:
        if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", url):
            raise ValueError("agents can read this URL, so keep its login in a credential helper")
        return url


class HomeSettings(_Table):
    """What holds across all runs. Only the home's file sets these, and no run freezes them."""

    daily_budget: float = Field(default=100.0, ge=0, allow_inf_nan=False)
    """The dollars that all runs together may spend from one local midnight to the next."""
    max_agents: int | None = Field(default=None, ge=1)
    """How many agents may go at once across all runs: 16, or a run's `jobs` if that is more."""
    max_tasks: int = Field(default=4, ge=1)
    """How many runs the service has in progress at once."""
    keep_days: float = Field(default=14.0, ge=0, allow_inf_nan=False)
    """Days for which a stopped run keeps logs and transcripts, and a delivered one its commits."""
    history_days: float = Field(default=180.0, ge=2, allow_inf_nan=False)
    """Days for which a delivered run keeps the summary that `show`, `report` and `revise` read."""
    cache_gb: float = Field(default=10.0, ge=0, allow_inf_nan=False)
    """The gigabytes that idle worktrees and package caches may take."""
    fleet: Fleet | None = None
    """The `database`, `temporal` and `exchange` of a [fleet](fleet.md)."""
    intake: list[Intake] = []
    """Repositories whose labelled issues the service takes as tasks."""
    schedule: list[Schedule] = []
    """Tasks and graphs that the service submits at set times."""
    notify: list[str] = []
    """Apprise URLs that are told when a run is done, has failed or waits for you."""

    @field_validator("schedule")
    @classmethod
    def _have_distinct_names(cls, schedules: list[Schedule]) -> list[Schedule]:
        names = [one.name for one in schedules]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two are named '{twice[0]}'. Rename one")
        return schedules


def home_folder() -> Path:
    """Where all state lives."""
    chosen = os.environ.get("GRAPHLEMON_HOME")
    return (Path(chosen).expanduser() if chosen else user_data_path("graphlemon")).resolve()


def project_root(folder: Path) -> Path:
    """The folder whose `.graphlemon/` applies: the repository's root, if there is one."""
    folder = folder.resolve()
    require_text(str(folder), "The name of the folder")
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)


def run_folder(home: Path, run_id: str) -> Path:
    return home / "runs" / run_id


def load_settings(home: Path, project: Path, flags: Mapping[str, object]) -> Settings:
    users, projects = home / "config.toml", project / REPOSITORY_FOLDER / "config.toml"
    (values, _), (overrides, misplaced) = _split(users), _split(projects)
    if overrides.pop("forges", None):
        raise BadInput(f"{projects}: 'forges' says where your tokens go. Move it to {users}.")
    if misplaced:
        raise BadInput(f"{projects}: '{min(misplaced)}' holds for all runs. Move it to {users}.")
    return Settings.model_validate(values | overrides).overridden(flags)


def load_home_settings(home: Path) -> HomeSettings:
    return HomeSettings.model_validate(_split(home / "config.toml")[1])


def load_fleet(home: Path) -> Fleet | None:
    """Every command needs this, so a mistake in another setting must not stand in its way."""
    file = home / "config.toml"
    return _validated(HomeSettings, {"fleet": _read(file).get("fleet")}, file).fleet


def _split(file: Path) -> tuple[dict[str, object], dict[str, object]]:
    """A file's checked values: those of a run, and those of the home."""
    runs = _read(file)
    homes = {name: runs.pop(name) for name in HomeSettings.model_fields if name in runs}
    _validated(Settings, runs, file)
    _validated(HomeSettings, homes, file)
    return runs, homes


def _read(file: Path) -> dict[str, object]:
    try:
        text = read_text(file)
        return parse_toml(text)
    except TooDeep as error:
        raise BadInput(f"{file}: {error}. Flatten them.") from None
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except tomllib.TOMLDecodeError as error:
        # Quoted, the line shows what an editor hides, such as a no-break space.
        numbers = re.findall(r"at line (\d+)", str(error))
        line = text.split("\n")[int(numbers[0]) - 1 if numbers else -1][:200]
        line = _PRIVATE.sub(r"\1…", line)
        raise BadInput(f'{file}: {error}: {line!r}. Write TOML, as in: test = "make"') from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{file}: {error}. It must be a TOML file in UTF-8.") from None


def _validated(model: type[T], values: Mapping[str, object], file: Path | None = None) -> T:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fields = Settings.model_fields | HomeSettings.model_fields
        names = [field.alias or name for name, field in fields.items()]
        problems: dict[str, str] = {}
        for problem in error.errors():
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden" and name not in names:
                hint = did_you_mean(name, names) or f" The settings are: {', '.join(names)}."
                cause = f"there is no setting '{name}'.{hint}"
            elif name in ("notify", "env"):  # Without the value, which may hold a secret.
                cause = f"'{name}' cannot be that. {_WANTED[name]}."
            elif name in ("intake", "schedule") and isinstance(values[name], list):
                place = zip((" number {}", ", '{}'"), problem["loc"][1:], strict=False)
                where = (form.format(at + 1 if isinstance(at, int) else at) for form, at in place)
                why = problem["msg"].removeprefix("Value error, ")
                cause = f"[[{name}]]{''.join(where)}: {why}."
            elif name == "fleet":  # Without the value, which may hold a password.
                key = "".join(f" '{part}'" for part in problem["loc"][1:])
                cause = f"[fleet]{key}: {problem['msg'].removeprefix('Value error, ')}. {_FLEET}"
            else:
                spelt = f"'{name}'" if file else f"--{name.replace('_', '-')}"
                wanted = _WANTED.get(name) or problem["msg"].replace("Input should", "It must")
                cause = f"{spelt} cannot be {values[name]!r:.80}. {wanted}."
            problems.setdefault(name, f"{file}: {cause}" if file else cause)
        raise BadInput("\n".join(problems.values())) from None
