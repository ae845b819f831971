"""What agents, and the code that they write, may see: the policy that the sandboxes enforce."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphlemon.agents.fence import is_withheld, temporary_root
from graphlemon.agents.protocol import Fence
from graphlemon.jobs import toolchains
from graphlemon.jobs.credentials import credential_paths
from graphlemon.jobs.editable import Leads
from graphlemon.process import Confinement
from graphlemon.settings import Settings
from graphlemon.workspace import Repository, Store

REGISTRIES = (
    "pypi.org",
    "files.pythonhosted.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "proxy.golang.org",
    "sum.golang.org",
    "crates.io",
    "*.crates.io",
)

# Each is set even where it follows from another, since the user's own would now be read-only.
_CACHES = {
    "XDG_CACHE_HOME": "all",
    "PIP_CACHE_DIR": "all/pip",
    "UV_CACHE_DIR": "all/uv",
    "npm_config_cache": "all/npm",
    "NPM_CONFIG_CACHE": "all/npm",
    "GOCACHE": "all/go-build",
    "GOPATH": "all/go",
    "GOMODCACHE": "all/go/pkg/mod",
    "CARGO_HOME": "cargo",
}


@dataclass(frozen=True)
class Area:
    """The folders of one job."""

    cwd: Path
    scratch: Path
    temporary: Path
    """Its path is short, so that a test can make a Unix socket there."""
    store: Store | None = None
    slot: int = 0
    locks: tuple[int, ...] = ()
    set_up: bool = False


@dataclass(frozen=True)
class Policy:
    home: Path
    settings: Settings
    sandboxed: bool
    checkouts: tuple[Path, ...] = ()
    """The user's repository. It has their untracked files, and maybe a delivered Benchmark."""
    withheld: tuple[Path, ...] = ()
    """Other files that give the Benchmark away."""

    def fence(self, area: Area) -> Fence:
        network = self.settings.network
        extra = tuple(network) if isinstance(network, list) else ()
        return Fence(
            hidden=(*self._closed, *self._secret),
            readable=self._readable(area),
            writable=self._writable(area),
            domains=() if network is False else REGISTRIES + extra,
            sandbox=self.sandboxed,
        )

    def confinement(self, area: Area) -> Confinement | None:
        if not self.sandboxed:
            return None
        # The user's own folder is only read.
        return self.fence(area).confinement(area.cwd, writable=area.store is not None)

    def variables(self, area: Area) -> dict[str, str]:
        """What agents' shells and confined commands get on top of the user's environment."""
        cache = self._cache(area)
        # A `.venv` outlives the scratch home, and so must an interpreter that uv fetched for it.
        pythons = {"UV_PYTHON_INSTALL_DIR": str(cache / "all/pythons")}
        has_pythons = pythons.keys() & os.environ or (Path.home() / toolchains.UV_PYTHONS).exists()
        return {
            **({} if has_pythons else pythons),
            **{name: str(cache / folder) for name, folder in _CACHES.items()},
            "HOME": str(area.scratch / "home"),
            "TMPDIR": str(area.temporary),
            "GRAPHLEMON_SLOT": str(area.slot),
            **self._passed,
            "PATH": self._path,
            **self.redirections(area, os.environ | self._passed | {"PATH": self._path}),
        }

    def redirections(self, area: Area, environ: Mapping[str, str]) -> dict[str, str]:
        """Search paths in which the worktree comes before the user's checkout."""
        return self._leads.into(area.cwd, environ) if area.store else {}

    def environment(self, area: Area) -> dict[str, str]:
        """A confined command's whole environment."""
        kept = {name: value for name, value in os.environ.items() if not is_withheld(name)}
        return kept | self.variables(area)

    def furnish(self, area: Area) -> None:
        """Makes the scratch home and the caches, before any agent's code can put links there."""
        for folder in (area.scratch / "home", *self._writable(area)):
            folder.mkdir(parents=True, exist_ok=True)
        os.utime(self._cache(area))
        links = {area.scratch / "home" / name: target for name, target in self._borrowed.items()}
        links[self._cache(area) / "cargo/config.toml"] = _cargo_config()
        for link, target in links.items():
            if os.path.exists(target):  # noqa: PTH110
                with suppress(FileExistsError):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(target.resolve())

    def _readable(self, area: Area) -> tuple[Path, ...]:
        return (*(area.store.readable_paths if area.store else ()), *self._toolchains)

    def _writable(self, area: Area) -> tuple[Path, ...]:
        # Cargo's is a mount of its own, so that nobody can swap it for a link before we furnish it.
        cache = self._cache(area)
        return (area.scratch, area.temporary, cache / "all", cache / "cargo")

    def _cache(self, area: Area) -> Path:
        # One per store: a compiler's cache holds test code, so a sealed store cannot share one.
        return cache_folder(self.home, area.store.path if area.store else area.cwd)

    @cached_property
    def _leads(self) -> Leads:
        return Leads.find(_real(*self.checkouts), os.environ | self._passed, self._lines)

    @cached_property
    def _secret(self) -> list[Path]:
        """Hidden without exception."""
        return _real(self.home, temporary_root(), *self.withheld, *credential_paths())

    @cached_property
    def _closed(self) -> list[Path]:
        """Hidden but for the toolchains in them. The runtime folder has the keyring's socket."""
        return _real(Path("/tmp"), Path(f"/run/user/{os.getuid()}"), *self.checkouts)

    @cached_property
    def _toolchains(self) -> list[Path]:
        needed = toolchains.needed(os.environ | self._passed, self._lines, _real(*self.checkouts))
        needed.update(_real(*self._borrowed.values(), _cargo_config()))
        shown: list[Path] = []
        for path in sorted(one for one in needed if _is_in(one, self._closed)):
            holds_more = any(other.is_relative_to(path) for other in (self.home, *self._closed))
            if os.path.exists(path) and not (  # noqa: PTH110
                holds_more or _is_in(path, self._secret + shown)
            ):
                shown.append(path)
        return shown

    @cached_property
    def _borrowed(self) -> dict[Path, Path]:
        """The links of a scratch home, each with its target in the real one."""
        home = Path.home()
        named = [path for path in toolchains.named_in(self._lines) if path.is_relative_to(home)]
        names = [*map(Path, toolchains.UNDER_HOME), *(path.relative_to(home) for path in named)]
        # A program finds its installation from the folder that it was called in, so link that.
        tops = {name.parent.parent if name.parent.name == "bin" else name for name in names}
        wanted = {name if name.parts else Path("bin") for name in tops}
        return {
            name: toolchains.in_home(name)
            for name in sorted(wanted)
            if wanted.isdisjoint(name.parents)
        }

    @cached_property
    def _path(self) -> str:
        """A link in a closed folder is not there in the sandbox, so PATH names its target."""
        entries = os.get_exec_path(os.environ | self._passed)
        return os.pathsep.join(
            os.path.realpath(entry) if _is_in(Path(entry), self._closed) else entry
            for entry in entries
        )

    @cached_property
    def _passed(self) -> dict[str, str]:
        entries = (entry.partition("=") for entry in self.settings.env)
        return {
            name: value if given else os.environ[name]
            for name, given, value in entries
            if given or name in os.environ
        }

    @property
    def _lines(self) -> list[str]:
        settings = self.settings
        values = (shlex.quote(value) for name, value in self._passed.items() if name != "PATH")
        return [settings.setup or "", settings.test or "", *settings.checks, *values]


def cache_folder(home: Path, owner: Path) -> Path:
    """Its date is that of its last use."""
    return home / "caches" / hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]


async def checkouts_of(repository: Repository) -> tuple[Path, ...]:
    """Every folder that holds the repository's files or its objects."""
    common = await repository.git.text("rev-parse", "--path-format=absolute", "--git-common-dir")
    records = await repository.git.records("worktree", "list", "--porcelain", "-z")
    linked = (one.removeprefix("worktree ") for one in records if one.startswith("worktree "))
    return (repository.root, Path(common), *map(Path, linked))


def _cargo_config() -> Path:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    older = home / "config"  # Cargo prefers it, if it is there.
    return older if os.path.isfile(older) else home / "config.toml"  # noqa: PTH113


def _is_in(path: Path, folders: list[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _real(*paths: Path) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
