"""The user's repository. We read it, and write only the one branch that they asked for."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from graphlemon.errors import BadInput, Fault
from graphlemon.text import listed
from graphlemon.workspace import file_kinds, filters, lfs, trees
from graphlemon.workspace.branch_names import refs_named
from graphlemon.workspace.disk import has_file, locked, portable_target
from graphlemon.workspace.git import GRAPHLEMON, BareRepository, Git, Identity, complaint, networked

OLDEST_GIT = (2, 38)  # For `merge-tree --write-tree`.


class InTheWay(Fault):
    """A branch is checked out, and moving it would touch work that is not committed."""


@dataclass(frozen=True)
class Repository:
    root: Path
    committer: Identity | None = field(default=None, kw_only=True)
    """The one whom the user's git named when the run began."""
    uncommitted: tuple[str, ...] = field(default=(), kw_only=True)
    """Commits of ours that the run starts from: an empty first one, or changes taken along."""
    copied: tuple[str, ...] = field(default=(), kw_only=True)
    """What the setting `copy` brings into worktrees."""
    stands_for: Path | None = field(default=None, kw_only=True)
    """The user's checkout, if this is a repository of ours that ends at an old commit."""

    @property
    def folder(self) -> Path:
        """Where the user's untracked files are, and the settings' paths start."""
        return self.stands_for or self.root

    @property
    def git(self) -> Git:
        return Git.of_user(self.root)

    @classmethod
    async def find(cls, folder: Path) -> "Repository":
        """The repository that holds `folder`."""
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder. Give the path of a git repository.")
        git = Git.of_user(folder.resolve())
        version = await git.text("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            raise BadInput(f"{version} is too old. Install git 2.38 or newer.")
        found = await git.attempt("rev-parse", "--show-cdup", "--is-inside-work-tree")
        if found.code != 0 and b"not a git repository" not in found.stderr:
            raise BadInput(f"{git.cwd}: git cannot use this repository: {complaint(found)}")
        *up, inside = found.stdout.decode(errors="replace").split() or [""]
        if inside != "true":
            raise BadInput(
                f"{git.cwd} is not in a git repository's checkout. Go to one, or make one here "
                "with `git init` and a first commit."
            )
        return cls(git.cwd.joinpath(*up).resolve())

    async def resolve(self, ref: str = "HEAD") -> str:
        """The commit that `ref` names."""
        if commit := await self._commit(ref):
            await self._require_one_meaning(ref)
            return commit
        if ref == "HEAD":
            raise BadInput(f"{self.root} has no commits yet. Make a first commit.")
        raise BadInput(f"{self.root} has no commit named {ref!r}. Name a branch, tag or commit.")

    async def _require_one_meaning(self, ref: str) -> None:
        name = re.split(r"[~^]|@\{", ref)[0]
        if re.fullmatch(r"HEAD|refs/.*|[0-9a-f]{40,}|", name):
            return
        meanings = [one for one in await self.refs(*refs_named(name)) if one in refs_named(name)]
        if len(meanings) > 1 and len({await self._commit(one) for one in meanings}) > 1:
            raise BadInput(
                f"In {self.root}, {name!r} names several commits. Give one of these in its "
                f"place: {listed(meanings)}."
            )

    async def refs(self, *patterns: str) -> list[str]:
        listing = await self.git.text("for-each-ref", "--format=%(refname)", "--", *patterns)
        return [ref for ref in listing.split("\n") if ref]

    async def head(self) -> str | None:
        """The commit that is checked out; None before the first."""
        return await self._commit("HEAD")

    async def branch_named(self, ref: str = "HEAD") -> str | None:
        """The local branch that `ref` stands for, if it stands for one."""
        if ref == "HEAD":
            name = await self.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
            return name.removeprefix("refs/heads/") or None
        name = ref.removeprefix("refs/heads/")
        exists = await self.git.attempt("show-ref", "--verify", "--quiet", f"refs/heads/{name}")
        return name if exists.code == 0 else None

    async def holds(self, tip: str, commit: str) -> bool:
        """Whether `commit` is in the history of `tip`."""
        return (await self.git.attempt("merge-base", "--is-ancestor", commit, tip)).code == 0

    async def reaches(self, commits: Collection[str]) -> bool:
        """Whether each is in the history of some ref here. A reflog does not count."""
        git = self.git.using(GIT_NO_LAZY_FETCH="1")
        return self.root.is_dir() and await git.reaches("--all", commits)

    async def commits(self, old: str, new: str) -> list[str]:
        """Those in the history of `new` that `old` lacks."""
        return (await self.git.text("rev-list", new, f"^{old}", "--")).split()

    async def subjects(self, old: str, new: str, most: int = 20) -> list[str]:
        options = ("-z", "--format=%s", f"--max-count={most}", "--ignore-missing")
        log = await self.git.output("log", *options, new, f"^{old}", "--")
        return log.decode(errors="replace").split("\0")[:-1]

    async def branch_tip(self, branch: str) -> str | None:
        return await self._commit(f"refs/heads/{branch}")

    async def tips(self, branches: Collection[str]) -> dict[str, str]:
        """The commit of each of these branches that exists."""
        found = await self.ref_tips("refs/heads")
        return {one: tip for one in branches if (tip := found.get(f"refs/heads/{one}"))}

    async def ref_tips(self, pattern: str) -> dict[str, str]:
        listing = await self.git.text("for-each-ref", "--format=%(refname) %(objectname)", pattern)
        return {ref: tip for ref, _, tip in (x.partition(" ") for x in listing.split("\n") if x)}

    async def _commit(self, ref: str) -> str | None:
        if "\0" in ref:
            return None
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        found = await self.git.text(*verify, ref + "^{commit}", ok=(0, 1, 128))
        return found if re.fullmatch("[0-9a-f]+", found) else None

    async def is_partial(self) -> bool:
        keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return bool(await self.git.output("config", "--get-regexp", keys, ok=(0, 1)))

    async def is_dirty(self) -> bool:
        return any(await self.dirty_paths())

    async def changed_submodules(self) -> list[str]:
        """The submodules with edits, or at another commit than `HEAD` names."""
        if not (self.root / ".gitmodules").exists():
            return []
        options = ("--untracked-files=no", "--no-renames", "--ignore-submodules=untracked")
        records = await self.git.records("status", "--porcelain=v2", "-z", *options)
        fields = (record.split(" ", 8) for record in records if record.startswith("1 "))
        return [one[8] for one in fields if one[2].startswith("S")]

    async def dirty_paths(self) -> tuple[set[str], set[str]]:
        """Changed or untracked files, and deleted ones.

        None is ignored, another repository's, a cache, an installation or a link that leads out.
        """
        options = ("--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        records = await self.git.records("status", "--porcelain", "-z", *options)
        files = [(record[:2], record[3:]) for record in records if not record.endswith("/")]
        # A path is listed twice when it is deleted from the index and still on disk.
        present = {path for state, path in files if state != "D " and has_file(self.root, path)}
        gone = {path for _, path in files} - present
        passed_over = {
            path for state, path in files if state == "??" and file_kinds.is_generated(path)
        }
        links = {path for path in present if (self.root / path).is_symlink()}
        passed_over |= {path for path in links if not portable_target(self.root, path)}
        return present - passed_over, gone

    async def signs(self) -> bool:
        query = ("config", "--type=bool", "--default=false", "commit.gpgSign")
        return await self.git.text(*query) == "true"

    async def identity(self, role: Literal["AUTHOR", "COMMITTER"] = "AUTHOR") -> Identity:
        found = await self.git.attempt("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")
        match = re.match(r"(.+) <(.*)> ", found.stdout.decode(errors="replace"))
        return Identity(match[1], match[2]) if match else GRAPHLEMON

    async def deliver(
        self, store: BareRepository, commit: str, branch: str, *, expected: str | None = None
    ) -> None:
        """Put `branch` at `commit`, provided that it is at `expected` (None: absent)."""
        ref = f"refs/heads/{branch}"
        if (await self.git.attempt("check-ref-format", ref)).code != 0:
            raise BadInput(f"{branch!r} cannot be the name of a git branch. Choose another.")
        async with locked(store.path / "delivery.flock") as lock:
            try:
                await lfs.hand_over(store.git, self.git, commit)
                await _move(self.git.holding(lock), store.path, ref, commit, expected)
            except Fault as fault:
                raise Fault(
                    f"Could not deliver the branch {branch} to {self.root}: {fault}\n"
                    f"The work is safe as commit {commit} in {store.path}. To take it, run: "
                    f"git fetch {shlex.quote(str(store.path))} {commit}:refs/heads/NEW-BRANCH"
                ) from fault

    async def advance(
        self, store: BareRepository, commit: str, branch: str, expected: str | None
    ) -> bool:
        """Fast-forwards `branch` from `expected`, in its checkout too if it has one.

        The answer is read from the branch afterwards: whether it holds `commit`.
        """
        if await self.branch_tip(branch) == expected:
            try:
                if checkout := await self._checkout_of(branch):
                    await lfs.hand_over(store.git, self.git, commit)
                    await self.git.fetch(store.path, commit)
                    await _require_own_programs(checkout, expected, commit)
                    await _fast_forward(checkout, commit, branch)
                else:
                    await self.deliver(store, commit, branch, expected=expected)
            except Fault:
                if await self.branch_tip(branch) == expected:
                    raise
        tip = await self.branch_tip(branch)
        return tip is not None and await self.holds(tip, commit)

    async def reset(self, store: BareRepository, commit: str, branch: str, expected: str) -> None:
        """Moves `branch` to a commit that does not follow from `expected`, but no checkout."""
        if checkout := await self._checkout_of(branch):
            raise BadInput(
                f"{branch} was rewritten on the remote, and is checked out in {checkout}. "
                "Bring it up to date there, or check out another branch."
            )
        await self.deliver(store, commit, branch, expected=expected)

    async def _checkout_of(self, branch: str) -> Path | None:
        folder = self.root
        for record in await self.git.records("worktree", "list", "--porcelain", "-z"):
            if record.startswith("worktree "):
                folder = Path(record.removeprefix("worktree "))
            elif record == f"branch refs/heads/{branch}":
                return folder
            elif record == "detached" and await _is_rebasing(folder, branch):
                raise InTheWay(f"{branch} is being rebased in {folder}. Finish or abort that.")
        return None


async def _is_rebasing(folder: Path, branch: str) -> bool:
    if not folder.is_dir():
        return False
    state = Path(await Git.of_user(folder).text("rev-parse", "--absolute-git-dir"))
    names = (file.read_bytes().strip() for file in state.glob("rebase-*/head-name"))
    return f"refs/heads/{branch}".encode() in names


async def _require_own_programs(checkout: Path, tip: str | None, commit: str) -> None:
    """Git would run a changed filter as it checks out the other files, with no sandbox."""
    git = Git.of_user(checkout)
    old = tip or await git.empty_tree()
    changed = [edit.path for edit in await trees.edits(git, old, commit)]
    if programs := await filters.programs_among(git, changed):
        raise InTheWay(
            f"The work changes {listed(programs)}, which your git runs to filter or sign. Read "
            f"that change, and merge it yourself: git -C {shlex.quote(str(checkout))} merge "
            f"--ff-only {commit}"
        )


async def _fast_forward(checkout: Path, commit: str, branch: str) -> None:
    careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    # Stopped part-way, git would leave some of the user's files changed and the branch as it was.
    git = replace(networked(Git.of_user(checkout)), seconds_to_finish=15)
    merged = await git.attempt("merge", "--quiet", *careful, commit)
    if merged.code != 0:
        raise InTheWay(
            f"{branch} is checked out in {checkout}, and git will not move it: "
            f"{complaint(merged)}\nCommit or stash what is in the way, or switch to another branch."
        )


async def _move(git: Git, source: Path, ref: str, commit: str, expected: str | None) -> None:
    tip = await git.text("rev-parse", "--verify", "--quiet", ref, ok=(0, 1)) or None
    if tip == commit:
        return
    if tip != expected:
        raise Fault("it already exists." if expected is None else "it was moved or deleted.")
    if f"branch {ref}" in await git.records("worktree", "list", "--porcelain", "-z"):
        raise Fault("it is checked out.")
    await git.fetch(source, commit)
    patient = ("-c", "core.filesRefLockTimeout=1000")
    update = ("update-ref", "--no-deref", "-m", "graphlemon: deliver", ref, commit, expected or "")
    if (await git.attempt(*patient, *update)).code == 0:
        return
    # A lock that outlasts the wait, and holds nothing or this very commit, is from a delivery of
    # ours that was killed. Any other is not ours to break.
    lock = git.cwd / await git.text("rev-parse", "--git-path", ref + ".lock")
    if lock.is_file() and lock.read_bytes().strip() in (b"", commit.encode()):
        lock.unlink()
    await git.output(*update)
