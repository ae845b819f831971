"""Package caches, kept so that no run can poison another's.

A repository has one, which only set-up at the user's own commit writes. All else writes to a copy,
which belongs to one pass over one run and to one store: a compiler's cache holds test code.
"""

import asyncio
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.jobs.job_folders import AccessGrant, JobFolders
from graphlemon.jobs.kept_builds import KeptBuilds
from graphlemon.jobs.registries.access import new_file
from graphlemon.jobs.toolchains import UV_PYTHONS
from graphlemon.process.disk_space import mentions_full_disk
from graphlemon.process.temporary import held
from graphlemon.workspace import Store, disk
from graphlemon.workspace.layout import work_folder

COPIES = "run-caches"
"""The folder, beside the worktrees', that holds the copies. Each is locked while it is in use."""
_VARIABLES = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "NPM_CONFIG_CACHE": "npm",
    "BUNDLE_USER_CACHE": "bundler",
    "COMPOSER_CACHE_DIR": "composer",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
}
# These tools keep settings, logins and packages in one folder. So that folder is the job's own,
# and has links to the cache.
_LINKED_FOLDERS = (
    *("cargo/registry", "cargo/git", "cargo/bin", "gradle/wrapper"),
    # Through a link, Gradle does not know the lock files of its other caches, and deletes them.
    *("gradle/caches/modules-2", "gradle/caches/journal-1", "gradle/caches/build-cache-1"),
    *("home/.m2/repository", "home/.m2/wrapper", "home/.nuget/packages", "home/.yarn/berry"),
    *("home/.local/share/pnpm", "home/Library/pnpm"),
)
_LINKED_FILES = (
    *("cargo/.package-cache", "cargo/.package-cache-mutate"),
    *("cargo/.crates.toml", "cargo/.crates2.json"),
)
# A daemon would outlive its job, or serve another's.
_NO_BUILD_SERVERS = {
    "GRADLE_OPTS": "-Dorg.gradle.daemon=false",
    "MSBUILDDISABLENODEREUSE": "1",
    "DOTNET_CLI_USE_MSBUILD_SERVER": "0",
    "UseSharedCompilation": "false",
}
# In each new home, .NET would greet its user, make a certificate and call its makers.
_NO_FIRST_RUN = {
    "DOTNET_NOLOGO": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
}
_IN_THE_WAY = FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def cache_folder(home: Path, owner: Path) -> Path:
    """The folder's date is that of its last use."""
    return work_folder(home) / "caches" / hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]


def baselines_folder(home: Path, mirror: Store) -> Path:
    """No job can read it, since it names the acceptance tests of delivered tasks."""
    return cache_folder(home, mirror.path) / "baselines"


class SharedCache:
    """A repository's cache. What set-up installs may lead into it, as a `.venv` does."""

    def __init__(self, home: Path, store: Store, part: str = "") -> None:
        """Runs with another `part` share nothing of it."""
        self._folder = cache_folder(home, store.readable_paths[-1]) / part
        self.path = self._folder / "base"

    def identity(self) -> int:
        """Makes it if need be. The number is another once the cache has been deleted."""
        with disk.as_fault():
            if not (made := self._folder / "made").exists():
                _make(self.path)
                os.close(os.open(made, os.O_CREAT, 0o600))  # Unlike touch, it keeps a date.
            os.utime(self._folder)
            return made.stat().st_mtime_ns

    def version(self) -> int:
        """It changes with `mark_written`."""
        with suppress(FileNotFoundError):
            return (self._folder / "written").stat().st_mtime_ns
        return 0

    def mark_written(self) -> None:
        (self._folder / "written").touch()

    def has_fetched(self) -> bool:
        """Whether it holds what the tests and checks download, too."""
        return (self.path / "fetched").exists()

    def mark_fetched(self) -> None:
        (self.path / "fetched").touch()
        self.mark_written()

    def delete(self) -> None:
        disk.remove(self._folder / "made")
        disk.remove(self.path)

    def grant(self, folders: JobFolders) -> AccessGrant:
        return _grant(self.path, folders)


@dataclass(eq=False)
class RunCache:
    home: Path
    part: str = ""
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    users: int = 0
    _version: int | None = None
    _filling: asyncio.Lock = field(default_factory=asyncio.Lock)
    _lock: ExitStack = field(default_factory=ExitStack)
    _builds: dict[Path, KeptBuilds] = field(default_factory=dict)

    @property
    def _folder(self) -> Path:
        return work_folder(self.home) / COPIES / self.name

    async def grant(self, folders: JobFolders) -> AccessGrant:
        """First takes in what the repository's cache has gained, which the first time is all."""
        shared = SharedCache(self.home, folders.store, self.part) if folders.store else None
        async with self._filling:
            if self._version != (version := shared.version() if shared else 0):
                await disk.in_thread(self._fill, shared.path if shared and version else None)
                self._version = version
        cache = self._folder / "all"
        # What the scratch home shows of `~/.cache`, tools look for under XDG_CACHE_HOME.
        for shown in (folders.home / ".cache").glob("*"):
            if shown.name not in _VARIABLES.values():
                with disk.as_fault(), suppress(FileExistsError):
                    (cache / shown.name).symlink_to(Path.home().resolve() / ".cache" / shown.name)
        return _grant(cache, folders, *([shared.path] if shared else []))

    async def builds(self, worktree: Path) -> KeptBuilds:
        """They lie beside what jobs are granted, and so go when this cache does."""
        if worktree not in self._builds:
            async with self._filling:
                await disk.in_thread(self._fill, None)
            self._builds[worktree] = KeptBuilds(self._folder / "builds" / worktree.parent.name)
        return self._builds[worktree]

    def _fill(self, source: Path | None) -> None:
        if not self._folder.exists():
            self._folder.mkdir(parents=True)
            self._lock.enter_context(held(self._folder))
            _make(self._folder / "all")
        if source:
            _copy_newer(source, os.open(self._folder / "all", _FOLDER), self._folder / "draft")

    async def delete(self) -> None:
        with self._lock, suppress(Fault):  # Then it is left to `gc`.
            if self._folder.exists():
                await disk.in_thread(disk.remove, self._folder)


class RunCaches:
    """The caches of one pass over a run."""

    def __init__(self, home: Path, part: str = "") -> None:
        self._home, self._part = home, part
        self._current: dict[tuple[str | None, str], RunCache] = {}

    @asynccontextmanager
    async def used(self, store: str | None, group: str) -> AsyncIterator[RunCache]:
        """The cache that a group of jobs shares. It is not on disk until one needs it."""
        cache = self._current.setdefault((store, group), RunCache(self._home, self._part))
        cache.users += 1
        try:
            yield cache
        finally:
            cache.users -= 1
            if not cache.users and cache not in self._current.values():
                await cache.delete()

    def retire(self, cache: RunCache) -> None:
        """Later jobs get a new one, and this goes with the last job that has it."""
        self._current = {key: one for key, one in self._current.items() if one is not cache}

    async def delete(self) -> None:
        while self._current:
            await self._current.popitem()[1].delete()


def _make(cache: Path) -> None:
    for name in _LINKED_FOLDERS:
        (cache / name).mkdir(parents=True, exist_ok=True)


def _grant(cache: Path, folders: JobFolders, *readable: Path) -> AccessGrant:
    with disk.as_fault():
        for name in (*_LINKED_FOLDERS, *_LINKED_FILES):
            if link := new_file(folders.scratch, name):
                link.symlink_to(cache / name)
    variables = {name: str(cache / folder) for name, folder in _VARIABLES.items()}
    variables |= _NO_BUILD_SERVERS | _NO_FIRST_RUN
    variables["CARGO_HOME"] = str(folders.scratch / "cargo")
    variables["GRADLE_USER_HOME"] = str(folders.scratch / "gradle")
    variables["UV_LINK_MODE"] = "copy"  # Through a hard link, a worktree would write to the cache.
    variables["BUNDLE_GLOBAL_GEM_CACHE"] = "true"  # Otherwise each worktree fetches every gem.
    # In the home an environment would be lost, and in the cache it would lead to the original.
    variables |= {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "PIPENV_VENV_IN_PROJECT": "1"}
    if len(str(folders.home).split()) == 1:  # Java ignores HOME, and mvn splits this at spaces.
        variables["MAVEN_OPTS"] = f"-Duser.home={folders.home}"
        # A project's CI often has MAVEN_OPTS of its own, which displace those.
        with disk.as_fault():
            if startup := new_file(folders.scratch, "home/.mavenrc"):
                startup.write_bytes(b'MAVEN_OPTS="-Duser.home=$HOME $MAVEN_OPTS"\n')
    # A `.venv` outlives the scratch home, and so must an interpreter that uv fetched for it.
    if not ("UV_PYTHON_INSTALL_DIR" in os.environ or (Path.home() / UV_PYTHONS).exists()):
        variables["UV_PYTHON_INSTALL_DIR"] = str(cache / "pythons")
    return AccessGrant(variables, readable=readable, writable=(cache,))


def _copy_newer(source: Path, target: int, draft: Path) -> None:
    """Closes `target`. Agents' code may be at work in it, so no path there is ever followed."""
    try:
        for entry in list(source.iterdir()):
            # Set-up may delete as we copy, and a job may have put anything in the way.
            with suppress(*_IN_THE_WAY):
                _copy_entry(entry, target, draft)
    finally:
        os.close(target)


def _copy_entry(entry: Path, target: int, draft: Path) -> None:
    theirs, ours = entry.lstat(), None
    with suppress(FileNotFoundError):
        ours = os.lstat(entry.name, dir_fd=target)
    if ours and stat.S_ISDIR(ours.st_mode):
        if stat.S_ISDIR(theirs.st_mode):
            _copy_newer(entry, os.open(entry.name, _FOLDER, dir_fd=target), draft)
    elif not ours or ours.st_mtime_ns < theirs.st_mtime_ns:
        disk.remove(draft)
        if stat.S_ISDIR(theirs.st_mode):
            try:
                shutil.copytree(entry, draft, symlinks=True)
            except shutil.Error as error:  # It has copied the rest, and a cache may lack things.
                if mentions_full_disk(Fault(str(error))):
                    raise
            disk.make_folder(draft)  # Go's are read-only, and such a folder cannot be moved.
        elif stat.S_ISREG(theirs.st_mode) or stat.S_ISLNK(theirs.st_mode):
            shutil.copy2(entry, draft, follow_symlinks=False)
        os.rename(draft, entry.name, dst_dir_fd=target)
