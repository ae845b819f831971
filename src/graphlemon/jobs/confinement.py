"""What agents, and the code that they write, may see: the policy that the sandbox enforces."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from graphlemon.addresses import WEB_PORTS, Address, addresses_in
from graphlemon.jobs import editable_installs, offline, toolchains, variables
from graphlemon.jobs.configured_addresses import addresses_allowed, addresses_handed_in
from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.protocol import UserText
from graphlemon.jobs.toolchains import UNDER_HOME, is_inside
from graphlemon.process.confinement import Confinement, Limits
from graphlemon.process.host_sockets import unix_sockets
from graphlemon.process.temporary import temporary_root
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from graphlemon.workspace.git import GRAPHLEMON
from graphlemon.workspace.layout import work_folder

# Tests commit in repositories of their own, and count on the user having a name.
_GIT_IDENTITY = f"[user]\nname = {GRAPHLEMON.name}\nemail = {GRAPHLEMON.email}\n"

_LOGINS_IN_HOME = (
    *(".claude", ".anthropic", ".codex", ".gemini", ".aws", ".azure", ".docker", ".kube"),
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".git-credential-cache", ".cache/git", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".gem/credentials", ".local/share/fish", "Library/Application Support/tea"),
)
_LOGINS_IN_CONFIG = ("anthropic", "claude", "gcloud", "gh", "hub", "glab-cli", "tea", "git", "fish")
_FLEET_LOGINS = (".postgresql", ".config/temporalio", "Library/Application Support/temporalio")
_LOGINS_MOVED_BY = (
    *("CLAUDE_CONFIG_DIR", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "NETRC"),
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "KUBECONFIG"),
    *("DOCKER_CONFIG", "GNUPGHOME", "SSH_AUTH_SOCK"),
    *("PGPASSFILE", "PGSSLKEY", "TEMPORAL_CONFIG_FILE", "TEMPORAL_TLS_CLIENT_KEY_PATH"),
)


@dataclass(frozen=True)
class Policy:
    home: Path
    settings: Settings
    sandboxed: bool
    folder: Path
    """The user's folder. Jobs without a store run there, and the settings' paths start there."""
    checkouts: tuple[Path, ...] = ()
    """The user's repository. It has their untracked files, and maybe a delivered Benchmark."""
    withheld: tuple[Path, ...] = ()
    """Other files that give the Benchmark away."""
    user_text: UserText = field(default_factory=UserText)
    in_past: bool = False
    """Whether the run works at an old commit, and all that came later is kept from it."""

    def opening(self, text: UserText) -> "Policy":
        """The policy for one command. Most name nothing, and share what this one has found."""
        names_any = toolchains.named_in(text.lines) or addresses_in("\n".join(text.env))
        return replace(self, user_text=text) if names_any else self

    def confinement(self, folders: JobFolders) -> Confinement:
        """This is the same for a command, for an agent's shell, and for its file tools."""
        settings, grants = self.settings, folders.grants
        read = [setting_path(self.folder, name) for name in settings.read_paths]
        write = [setting_path(self.folder, name) for name in settings.write_paths]
        named = _real(*read, *write)
        readable = (
            folders.cwd,
            *(folders.store.readable_paths if folders.store else ()),
            *([folders.tools] if folders.tools else []),
            *self._toolchains,
            *(path for one in grants for path in one.readable),
        )
        # A socket takes connections through a read-only mount too.
        ours = [*self._ours, *named]
        sockets = (path for path in _real(*unix_sockets()) if not is_inside(path, ours))
        hidden = (*self._closed, *self._secret, *(path for one in grants for path in one.hidden))
        reachable = (
            *(address for one in grants for address in one.reachable),
            *self.named_addresses,
        )
        hidden = tuple(path for path in (*hidden, *sockets) if path not in named)
        if self.in_past:
            hidden += tuple(self._closed)
        if self._is_offline(folders):
            reachable = offline.services_among(self.named_addresses, grants)
            hidden += tuple(offline.wheel_folders(grants))
            read, write = [*read, *write], []  # Or one side could leave its work for another.
        return Confinement(
            # The user's own folder is only read.
            writable=(
                *([folders.cwd] if folders.store else []),
                *(folders.scratch, folders.temporary, *write),
                *(path for one in grants for path in one.writable),
            ),
            readable=(*readable, *read),
            hidden=hidden,
            reachable=() if settings.network is False else reachable,
            proxy=next((one.proxy for one in grants if one.proxy), None),
            limits=Limits(settings.max_memory_gb, settings.max_processes, settings.max_disk_gb),
            served={port: connect for one in grants for port, connect in one.served.items()},
        )

    def environment(self, folders: JobFolders) -> dict[str, str]:
        """The whole environment of a confined command, and of an agent's shell."""
        environ = {
            **self._inherited,
            **{name: value for one in folders.grants for name, value in one.variables.items()},
            "HOME": str(folders.home),
            "TMPDIR": str(folders.temporary),
            "GRAPHLEMON_SLOT": str(folders.slot),
            "TAR_OPTIONS": "--no-same-owner",  # Root's tar would try, and a job has no such right.
            **self._passed,
        }
        if folders.tools:
            environ["GRAPHLEMON_TOOLS"] = str(folders.tools)
            environ |= toolchains.gem_variables(folders.tools, environ)
            environ["PATH"] = f"{folders.tools / 'bin'}{os.pathsep}{environ['PATH']}"
        ports = (
            one.port not in (None, *WEB_PORTS) or one.is_loopback for one in self.named_addresses
        )
        if not self.sandboxed or (self.settings.network is not False and any(ports)):
            environ[variables.SHARES_SERVICES] = "1"
        environ |= self.redirections(folders, environ)
        if self._is_offline(folders):
            environ |= offline.variables(folders.grants, environ)
        # What set-up installed outranks what the user has, as it does in their own shell. Without
        # a set-up of its own, a pooled worktree may still hold an earlier run's.
        for name in ("node_modules/.bin", ".venv/bin") if folders.set_up else ():
            if (programs := folders.cwd / name).is_dir():
                environ["PATH"] = f"{programs}{os.pathsep}{environ['PATH']}"
                environ |= {"VIRTUAL_ENV": str(programs.parent)} if name == ".venv/bin" else {}
        return environ

    def redirections(self, folders: JobFolders, environ: Mapping[str, str]) -> dict[str, str]:
        """Search paths in which the worktree comes before the user's checkout."""
        links = self._checkout_links if folders.store else {}
        return editable_installs.redirected(links, folders.cwd, environ)

    def prepare(self, folders: JobFolders) -> None:
        """Makes the scratch home, before any agent's code can put links there."""
        folders.home.mkdir(parents=True, exist_ok=True)
        for name, target in self._home_links.items():
            if os.path.exists(target):  # noqa: PTH110
                with suppress(FileExistsError):
                    (folders.home / name).parent.mkdir(parents=True, exist_ok=True)
                    (folders.home / name).symlink_to(target.resolve())
        with suppress(FileExistsError), (folders.home / ".gitconfig").open("x") as file:
            file.write(_GIT_IDENTITY)

    def _is_offline(self, folders: JobFolders) -> bool:
        return self.in_past and not folders.is_base_setup

    @cached_property
    def named_addresses(self) -> list[Address]:
        """Those that the user has opened. `ci_env` opens none."""
        handed_in = addresses_handed_in(self.settings, self.folder)
        handed_in += addresses_in("\n".join(self.user_text.env))
        return [*addresses_allowed(self.settings), *(one for one in handed_in if one.is_loopback)]

    @cached_property
    def _checkout_links(self) -> editable_installs.Links:
        return editable_installs.checkout_links(
            self._closed, os.environ | self._passed, self._lines
        )

    @cached_property
    def _ours(self) -> list[Path]:
        return [self.home, work_folder(self.home), temporary_root()]

    @cached_property
    def _secret(self) -> list[Path]:
        """These paths are hidden even inside a toolchain, or a folder that the settings add."""
        return _real(*self._ours, *self.withheld, *credential_paths())

    @cached_property
    def _closed(self) -> list[Path]:
        """These paths are hidden but for the toolchains in them."""
        return _real(*self.checkouts)

    @cached_property
    def _toolchains(self) -> list[Path]:
        harmless = variables.inherited(self._closed, sandboxed=True)
        needed = toolchains.needed(harmless | self._passed, self._lines, self._closed)
        needed.update(toolchains.in_home(Path(name)) for name in UNDER_HOME)
        if self.in_past:  # The checkout's own scripts are today's. A worktree has those of then.
            needed = {path for path in needed if not self._is_own_code(path)}
        # No toolchain is a folder that holds one of these.
        wider = [*_real(Path.home(), self.home, *map(Path, toolchains.SHARED)), *self._closed]
        return [
            path
            for path in sorted(filter(os.path.exists, needed))
            for real in _real(path)
            if not (is_inside(real, self._secret) or any(is_inside(one, [real]) for one in wider))
            if real.parts[1] not in ("dev", "proc")
            if real.is_dir() or real.is_file()
        ]

    def _is_own_code(self, path: Path) -> bool:
        [real] = _real(path)
        inside = [one for one in (real, *real.parents) if is_inside(one.parent, self._closed)]
        return bool(inside) and not any(map(toolchains.is_installation, inside))

    @cached_property
    def _home_links(self) -> dict[Path, Path]:
        """The links of a scratch home, each with its target in the real one. They open nothing."""
        home = Path.home()
        named = toolchains.named_in(self._lines)
        for name in (*self.settings.read_paths, *self.settings.write_paths):
            named.append(setting_path(self.folder, name))
        inside = (path.relative_to(home) for path in named if home in path.parents)
        names = [*map(Path, UNDER_HOME), *inside]
        # A program finds its installation from the folder that it was called in, so link that.
        tops = {name.parent.parent if name.parent.name == "bin" else name for name in names}
        wanted = {name if name.parts else Path("bin") for name in tops}
        outermost = (name for name in sorted(wanted) if wanted.isdisjoint(name.parents))
        return {name: toolchains.in_home(name) for name in outermost}

    @cached_property
    def _inherited(self) -> dict[str, str]:
        return variables.inherited(self._closed, sandboxed=self.sandboxed)

    @cached_property
    def _passed(self) -> dict[str, str]:
        return variables.passed(self.settings)

    @property
    def _lines(self) -> list[str]:
        settings = self.settings
        values = (shlex.quote(value) for name, value in self._passed.items() if name != "PATH")
        return [*settings.commands, *values, *self.user_text.lines]


def setting_path(folder: Path, name: str) -> Path:
    """The path that an entry of `read_paths` or `write_paths` means for the project in `folder`."""
    return folder / os.path.expanduser(name)  # noqa: PTH111  Path's own raises for an unknown user.


async def checkouts_of(repository: Repository) -> tuple[Path, ...]:
    """Every folder that holds the repository's files or its objects."""
    records = await repository.git.records("worktree", "list", "--porcelain", "-z")
    linked = (one.removeprefix("worktree ") for one in records if one.startswith("worktree "))
    return (repository.root, await repository.git.common_folder(), *map(Path, linked))


def _real(*paths: Path) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))


def credential_paths() -> list[Path]:
    """Where logins are kept, as far as that can be known."""
    home = Path.home()
    configs = {home / ".config", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")}
    dotfiles = []  # They all count, since keys are exported in `.zshrc` and typed into histories.
    with suppress(OSError):
        found = sorted(home.glob(".*"))
        dotfiles = [file for file in found if file.name not in UNDER_HOME and file.is_file()]
    return [
        *(home / name for name in _LOGINS_IN_HOME + _FLEET_LOGINS),
        *(config / name for config in sorted(configs) for name in _LOGINS_IN_CONFIG),
        *(Path(os.environ[name]) for name in _LOGINS_MOVED_BY if os.getenv(name, "")[:1] == "/"),
        *dotfiles,
    ]
