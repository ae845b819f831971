"""Takes a commit's submodules and LFS contents from the user's repository, and nowhere else."""

import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.text import listed
from graphlemon.workspace import layout, lfs, trees
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.expanded_commit import submodule_ref
from graphlemon.workspace.git import Git

Fetch = Callable[[Path, str], Awaitable[None]]
"""Copies a commit into the store from a git folder."""


@dataclass(frozen=True)
class _Source:
    """The user's repository, or one of its submodules, which need not be checked out."""

    checkout: Path
    git_folder: Path

    @property
    def git(self) -> Git:
        return Git.of_user(self.git_folder).using(GIT_DIR=self.git_folder)

    async def submodules_at(self, path: str, name: str | None) -> AsyncIterator["_Source"]:
        """A linked worktree has its own copies, or else can do with the main checkout's."""
        common = await self.git.common_folder()
        candidates = [self.checkout / path / ".git"]
        if name and ".." not in name.split("/"):
            candidates += [Path(f"{one}/modules/{name}") for one in (self.git_folder, common)]
        for candidate in dict.fromkeys(filter(Path.exists, candidates)):
            query = ("rev-parse", "--resolve-git-dir", str(candidate))
            if folder := await self.git.text(*query, ok=(0, 128)):
                yield _Source(self.checkout / path, Path(folder))

    async def has(self, commit: str) -> bool:
        return (await self.git.attempt("cat-file", "-e", commit)).code == 0

    async def remote(self) -> str:
        remotes = (await self.git.text("remote")).split()
        return remotes[0] if remotes and "origin" not in remotes else "origin"

    def command(self, *args: str) -> str:
        folder = self.checkout if (self.checkout / ".git").exists() else self.git_folder
        return shlex.join(["git", "-C", str(folder), *args])


@dataclass(frozen=True)
class _Lack:
    paths: Sequence[Path]
    command: str


async def take_contents(git: Git, root: Path, commit: str, fetch: Fetch) -> None:
    """Raises BadInput, with the commands that fetch it, if the repository lacks anything."""
    folder = await Git.of_user(root).text("rev-parse", "--absolute-git-dir")
    lacks = [lack async for lack in _take(git, _Source(root, Path(folder)), commit, fetch)]
    if lacks:
        names = [str(path.relative_to(root)) for lack in lacks for path in lack.paths]
        raise BadInput(
            f"{root} lacks submodules or LFS files of commit {commit[:10]}: {listed(names)}. "
            "graphlemon downloads neither. To fetch them, run:"
            + "".join(f"\n  {lack.command}" for lack in lacks)
        )


async def _take(git: Git, source: _Source, commit: str, fetch: Fetch) -> AsyncIterator[_Lack]:
    files = await trees.entries(git, commit)
    if absent := await lfs.take(git, source.git, commit, files):
        every_file = ("--include=", "--exclude=")
        command = source.command("lfs", "fetch", *every_file, await source.remote(), commit)
        yield _Lack([source.checkout / path for path in absent], command)
    links = trees.gitlinks(files)
    settings = await _gitmodules(git, commit) if links else {}
    names = {value: name for (name, key), value in settings.items() if key == "path"}
    for path, linked in links.items():
        name = names.get(path)
        copies = [copy async for copy in source.submodules_at(path, name)]
        if holders := [copy for copy in copies if await copy.has(linked)]:
            if not layout.read_ref(git.folder, submodule_ref(linked)):
                await fetch(holders[0].git_folder, linked)
                await in_thread(layout.write_ref, git.folder, submodule_ref(linked), linked)
            async for lack in _take(git, holders[0], linked, fetch):
                yield lack
        elif name:  # Git too leaves a submodule empty if it has no name, or is not to be updated.
            default = f"--default={settings.get((name, 'update'), '')}"
            if await source.git.text("config", default, f"submodule.{name}.update") != "none":
                command = await _fetching(source, commit, path, linked, copies)
                yield _Lack([source.checkout / path], command)


async def _fetching(
    source: _Source, commit: str, path: str, linked: str, copies: Sequence[_Source]
) -> str:
    """The command that gets a submodule's commit."""
    if copies:
        return copies[0].command("fetch", await copies[0].remote(), linked)
    update = source.command("submodule", "update", "--init", "--recursive", "--", path)
    if await source.git.output("ls-files", "--", path):
        return update
    there, back = source.command("switch", "--detach", commit), source.command("checkout", "-")
    return f"{there} && {update} && {back}"


async def _gitmodules(git: Git, commit: str) -> dict[tuple[str, str], str]:
    """Each setting, by submodule and key."""
    query = ("config", "-z", f"--blob={commit}:.gitmodules", "--get-regexp", r"^submodule\.")
    settings = {}
    for record in await git.records(*query, ok=(0, 1, 128)):
        full_key, _, value = record.partition("\n")
        name, _, key = full_key.removeprefix("submodule.").rpartition(".")
        settings[name, key] = value
    return settings
