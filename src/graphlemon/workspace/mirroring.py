"""Copies history, submodules and LFS contents from the user's repository, and nowhere else."""

import shlex
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphlemon.errors import BadInput, Fault
from graphlemon.text import listed
from graphlemon.workspace import layout, lfs, partial_clones, trees
from graphlemon.workspace.disk import in_thread, locked
from graphlemon.workspace.files_of_commit import submodule_ref
from graphlemon.workspace.git import FETCH, Git, complaint, terminated
from graphlemon.workspace.repository import Repository

_Lack = tuple[list[Path], str]
"""Paths that the repository lacks, and the command that fetches them."""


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


async def take_history(store: Path, repository: Repository, commit: str) -> None:
    """Copies the commit with its history, and the tags in that."""
    async with locked(store / "store.flock") as lock:
        reached = await _tags(repository, f"--merged={commit}")
        await _copy(store, repository, commit, reached.values(), lock)
        earlier = layout.read_tags(store).items() - reached.items()
        unchanged = earlier & (await _tags(repository)).items() if earlier else set()
        await in_thread(layout.write_tags, store, dict(unchanged) | reached)


async def _tags(repository: Repository, *only: str) -> dict[str, str]:
    shape = "--format=%(refname) %(objectname)"
    listing = await repository.git.text("for-each-ref", shape, *only, "refs/tags")
    return dict(line.split(" ") for line in listing.split("\n") if line)


async def _copy(
    store: Path, repository: Repository, commit: str, tags: Collection[str], lock: int
) -> None:
    # A fetch would take it that the store has all files of the commits that it has.
    if partial_clones.mark(store).exists() or await repository.is_partial():
        await partial_clones.copy(Git.of_store(store).holding(lock), repository, commit, tags)
        return
    # Whoever left this held our lock, and so is gone.
    (store / "shallow.lock").unlink(missing_ok=True)
    # A repository that was shallow may have been deepened since.
    depth = "--unshallow" if (store / "shallow").exists() else "--update-shallow"
    git = Git.of_user(store).using(GIT_DIR=store).holding(lock)
    wanted = terminated({commit, *tags}, "\n")
    fetched = await git.attempt(*FETCH, depth, str(repository.root), stdin=wanted)
    if fetched.code != 0:
        raise Fault(f"Could not copy the history of {repository.root}: {complaint(fetched)}")


async def take_contents(git: Git, root: Path, commit: str) -> None:
    """Raises BadInput, with the commands that fetch it, if the repository lacks anything."""
    folder = await Git.of_user(root).text("rev-parse", "--absolute-git-dir")
    lacks = [lack async for lack in _take(git, _Source(root, Path(folder)), commit)]
    if lacks:
        names = [str(path.relative_to(root)) for paths, _ in lacks for path in paths]
        raise BadInput(
            f"{root} lacks submodules or LFS files of commit {commit[:10]}: {listed(names)}. "
            "graphlemon downloads neither. To fetch them, run:"
            + "".join(f"\n  {command}" for _, command in lacks)
        )


async def _take(git: Git, source: _Source, commit: str) -> AsyncIterator[_Lack]:
    files = await trees.entries(git, commit)
    if absent := await lfs.take(git, source.git, commit, files):
        every_file = ("--include=", "--exclude=")
        command = source.command("lfs", "fetch", *every_file, await source.remote(), commit)
        yield [source.checkout / path for path in absent], command
    links = trees.gitlinks(files)
    settings = await _gitmodules(git, commit) if links else {}
    names = {value: name for (name, key), value in settings.items() if key == "path"}
    for path, linked in links.items():
        name = names.get(path)
        copies = [copy async for copy in source.submodules_at(path, name)]
        if holders := [copy for copy in copies if await copy.has(linked)]:
            if not layout.read_ref(git.folder, submodule_ref(linked)):
                async with locked(git.folder / "store.flock") as lock:
                    await _copy(git.folder, Repository(holders[0].git_folder), linked, (), lock)
                await in_thread(layout.write_ref, git.folder, submodule_ref(linked), linked)
            async for lack in _take(git, holders[0], linked):
                yield lack
        elif name:  # Git too leaves a submodule empty if it has no name, or is not to be updated.
            default = f"--default={settings.get((name, 'update'), '')}"
            if await source.git.text("config", default, f"submodule.{name}.update") != "none":
                yield [source.checkout / path], await _command(source, commit, path, linked, copies)


async def _command(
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
