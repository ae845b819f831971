"""One worktree, in a slot folder of its store's pool.

    work/       the files, and a `.git` of the agent's, whose config and hooks never run here
    scratch/    for temporary files
    home/       what set-up left in its home, for as long as what it made in `work` is kept
    tools/      $GRAPHLEMON_TOOLS, which only set-up writes, and which is kept as long
    spares/     copies of what set-up made in `work` and jobs alter
    git/        the engine's own git folder, with the user's rules; its objects are the store's
    index       the engine's own
    state.json  what must be known after a kill

Only the first two are for the agent to write.
"""

import json
import os
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphlemon.errors import Fault
from graphlemon.process.command import Disturbed, NoSuchFolder
from graphlemon.process.disk_space import mentions_full_disk
from graphlemon.workspace import agent_index, disk, layout, lfs, trailers, trees
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.file_kinds import CACHES, INSTALLED
from graphlemon.workspace.file_selection import FileSelection, split_by_writes
from graphlemon.workspace.files_of_commit import ExpandedCommit, expand
from graphlemon.workspace.git import GRAPHLEMON, Git, Identity, terminated
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.job_actions import JobActions
from graphlemon.workspace.rewrites import Rewrite, described
from graphlemon.workspace.slot_state import State, unsaved_mark
from graphlemon.workspace.store import Store
from graphlemon.workspace.trees import Change, Edit
from graphlemon.workspace.worktree_files import WorktreeFiles, files_to_copy

_MOST_LEFT_OUT = 50
_GIT_LOST_A_FILE = re.compile("No such file or directory|not a git repository")


@dataclass(frozen=True)
class Snapshot:
    """A job's work. If some is `outside` its `writes`, then `whole` is a commit of all of it."""

    commit: str
    changed: list[str]
    outside: list[Change]
    whole: str | None = None
    submodules: tuple[str, ...] = ()
    """The submodules in which something was changed. Such a change is always `outside`."""
    left_out: dict[str, str] = field(default_factory=dict)
    objection: str | None = None


class Worktree:
    def __init__(self, store: Store, slot: int, lock: int, salvage: str | None) -> None:
        self.store = store
        self.slot = slot
        self.locks: tuple[int, ...] = (lock,)
        self._folder = store.pool_path / str(slot)
        self.path = self._folder / "work"
        self.scratch = self._folder / "scratch"
        self.index = self._folder / "index"
        self.salvage = salvage
        self.state = State()
        self._saved = b""
        self._is_ready = False
        self.files = WorktreeFiles(self.path, ExpandedCommit())
        self.sources: dict[str, Path] = {}
        self.git = store.git.holding(lock)

    def _git_on(self, index: Path) -> Git:
        return replace(self.git, cwd=self.path).using(
            GIT_DIR=self._folder / "git",
            GIT_OBJECT_DIRECTORY=self.store.path / "objects",
            GIT_WORK_TREE=self.path,
            GIT_INDEX_FILE=index,
        )

    def _create_git(self) -> None:
        disk.remove(folder := self._folder / "git")
        commit, rules = self.state.commit, self.state.rules
        layout.create_clone(folder, self.store.path, commit, (), rules, tags=False)

    async def take_over(self) -> None:
        """Learn how the last user left the slot, and save any edits that a kill stranded."""
        await in_thread(self._load)
        if self.state.salvage is None:
            return
        try:
            self.files = WorktreeFiles(self.path, await expand(self.git, self.state.commit))
            await in_thread(self._create_git)
            await self.snapshot(
                parent=self.state.commit,
                writes=["*"],
                message="Save the work of an interrupted node",
                author=GRAPHLEMON,
                pin=self.state.salvage,
            )
            unsaved_mark(self.store, self.state.salvage).unlink(missing_ok=True)
        except Fault as fault:
            if mentions_full_disk(fault):
                raise  # The edits can be saved once there is room.
            await in_thread(self._set_aside, self.path, "unsaved")

    def require_present(self, error: BaseException | None = None) -> None:
        """Raises `Disturbed` if the worktree is gone, or `error` shows that it is being deleted.

        No job can write the slot's own files, so only someone else can have deleted those.
        """
        names = ("work", "git/HEAD", "state.json") if self._is_ready else ()
        is_whole = all((self._folder / name).exists() for name in names)
        if self._misses_a_file(error) or not (is_whole and os.fstat(self.locks[0]).st_nlink):
            raise Disturbed(f"Its worktree, {self.path}, was deleted while it ran.") from error

    def _misses_a_file(self, error: BaseException | None) -> bool:
        causes = (error, error and error.__cause__)
        missing = [str(one) for one in causes if isinstance(one, FileNotFoundError)]
        # Once the worktree is ready, such a fault may be the job's own doing.
        if isinstance(error, Fault) and not self._is_ready:
            if isinstance(error, NoSuchFolder):
                return error.folder.is_relative_to(self._folder)
            if _GIT_LOST_A_FILE.search(str(error)):
                missing.append(str(error))
        return any(str(self._folder) in text for text in missing)

    async def release(self) -> None:
        """Say that nothing here is left to save."""
        await self.record(salvage=None)

    async def reset(self, commit: str, rules: GitRules | None = None) -> None:
        """Makes the files those of `commit`, with what set-up made and what was provided."""
        self._is_ready = False
        await self.record(salvage=None)
        self.files = WorktreeFiles(self.path, await expand(self.git, commit))
        if rules and rules != self.state.rules:  # They bear on how files are checked out.
            self.state.rules = rules
            await in_thread(disk.remove, self.index)
        self.state.commit = commit
        await in_thread(self._create_git)
        await self.sweep()
        await self.record(salvage=self.salvage, provided=list(self.sources))
        self._is_ready = True

    async def sweep(self) -> None:
        """Leaves only the commit's files, what set-up made and what was provided."""
        await in_thread(self._clear)
        await self.restore()

    async def restore(self) -> None:
        """Puts back the commit's files, once all others have been swept away."""
        check_out = ("read-tree", "--reset", "-u", self.files.commit.tree)
        if (await self._git_on(self.index).attempt(*check_out)).code != 0:
            # The index is only a cache, and a power cut can leave it torn.
            await in_thread(disk.remove, self.index)
            await self._git_on(self.index).output(*check_out)
        await in_thread(self._make_clones)
        if not (expanded := self.files.commit).is_plain:
            for path, one in {"": expanded, **expanded.submodules}.items():
                if one:
                    await self._index_clone(self.path / path, one)

    async def _index_clone(self, folder: Path, expanded: ExpandedCommit) -> None:
        """An agent's git must see the commit's gitlinks and pointers, and no change in them."""
        git = self._git_on(folder / ".git/index")
        await git.output("read-tree", "--reset", expanded.commit)
        if names := terminated(expanded.pointers):
            await git.output("update-index", "--skip-worktree", "-z", "--stdin", stdin=names)

    def _clear(self) -> None:
        disk.remove(self.index.with_suffix(".lock"))
        try:
            self.files.sweep(self.state.made, self.index)
        except OSError:
            self._set_aside(self.path, "undeletable")
            self.path.mkdir()

    def _set_aside(self, path: Path, why: str) -> None:
        """Moves away what would block the slot for ever, such as files left by a container."""
        path.rename(self._folder / f"{why}-{time.time_ns()}")

    def _make_clones(self) -> None:
        made = self.state.made
        outermost = [name for name in made if made.keys().isdisjoint(disk.parents(name))]
        for path, expanded in {"": self.files.commit, **self.files.commit.submodules}.items():
            (self.path / path).mkdir(parents=True, exist_ok=True)
            if expanded:
                prefix = path and path + "/"
                own = [name.removeprefix(prefix) for name in outermost if name.startswith(prefix)]
                hide = [*CACHES, *INSTALLED, *map(layout.literal_pattern, own)]
                clone = self.path / path / ".git"
                rules = GitRules() if path else self.state.rules
                layout.create_clone(
                    clone, self.store.path, expanded.commit, hide, rules, tags=not path
                )
        # With its date, from which git knows which entries are too young to trust.
        shutil.copy2(self.index, self.path / ".git/index")
        for name, source in self.sources.items():
            self.files.copy_in(source, name)

    async def clear_scratch(self) -> None:
        def clear() -> None:
            self._discard(self.scratch)
            self.scratch.mkdir(mode=0o700)

        await in_thread(clear)

    async def effects(self) -> tuple[dict[str, Rewrite], set[str]]:
        """The tracked files that have changed, and the new files that could be work."""
        base = self.files.commit
        with trees.temporary_index(self._folder) as index:
            git = self._git_on(index)
            found = await self._survey(git, index)
            if not (found.changed or found.gone):
                return {}, found.new
            await in_thread(self.files.make_writable, found.changed)
            await trees.stage(git, present=found.changed, gone=found.gone)
            edits = await in_thread(self._real_edits, await trees.edits(git, base.tree, None), base)
        return await described(self.git, edits), found.new

    def provide(self, source_root: Path, names: Sequence[str]) -> None:
        """Copy in files or folders such as `.env`, if they exist. They are never committed."""
        self.sources |= files_to_copy(source_root, names)
        with disk.as_fault():
            # Record first, or a kill would let a secret be salvaged as work.
            if self.state.provided != list(self.sources):
                self.state.provided = list(self.sources)
                self._save()
            for name, source in self.sources.items():
                self.files.copy_in(source, name)

    async def leave_out(self, names: Sequence[str]) -> None:
        """Keeps these untracked files or folders out of this job's commit."""
        await self.record(provided=[*self.state.provided, *names])
        for name in names:
            await in_thread(self.files.exclude, name)

    async def snapshot(
        self,
        *,
        parent: str,
        writes: Sequence[str],
        message: str,
        author: Identity,
        pin: str,
        within: Sequence[Sequence[str]] = (),
        actions: JobActions | None = None,
        with_trailers: bool = False,
    ) -> Snapshot:
        """Commit on `parent` the files on disk that differ from it and match `writes`.

        `within` holds the `writes` of enclosing nodes, each of which must match too.
        """
        self.require_present()  # Or the commit would delete every file.

        async def commit(tree: str) -> str:
            now = int(time.time())
            return await trees.commit_tree(self.git, tree, [parent], message, author, now)

        base = self.files.commit if parent == self.state.commit else await expand(self.git, parent)
        with trees.temporary_index(self._folder) as index:
            git = self._git_on(index)
            work = await self._survey(git, index)
            told = await agent_index.staged(git, self.files.commit, self.index)
            await work.settle(git, told, actions := actions or JobActions(), writes)
            await trees.stage(git, present=work.new | work.changed, gone=work.gone)
            left_out = dict(sorted(work.left_out.items())[:_MOST_LEFT_OUT])
            if with_trailers:
                message += trailers.written(trailers.LEFT_OUT, left_out)
                message += trailers.written(trailers.FORCED, work.forced)
                message += trailers.written(trailers.WRITTEN, filter(actions.wrote, work.new))
            staged = await trees.edits(git, base.tree, None)
            edits = await in_thread(self._real_edits, staged, base)
            inside, outside = split_by_writes(edits, writes, *within, submodules=base.submodules)

            async def tree_of(chosen: list[Edit]) -> str:
                if chosen == staged and base.is_plain:
                    tree = await git.text("write-tree")
                else:
                    tree = await trees.edited_tree(self.git, parent, chosen)
                if not lfs.attributes_files([*self.files.tracked, *(one.path for one in chosen)]):
                    return tree
                return await lfs.with_pointers(self.git, self.path, tree, chosen)

            made, whole = parent, None
            if outside:
                whole = await self.store.pin(await commit(await tree_of(edits)), pin + "/:whole")
            if inside:
                made = await self.store.pin(await commit(await tree_of(inside)), pin)
        paths = [edit.path for edit in inside]
        entered = {folder for edit in outside for folder in disk.parents(edit.path)}
        submodules = tuple(sorted(entered & base.submodules.keys()))
        refused = [edit.change for edit in outside]
        return Snapshot(made, paths, refused, whole, submodules, left_out, work.objection(paths))

    async def _survey(self, git: Git, index: Path) -> FileSelection:
        await in_thread(shutil.copy2, self.index, index)
        return await FileSelection.of(git, self.files, self.state.made, self.state.provided)

    def _real_edits(self, staged: list[Edit], base: ExpandedCommit) -> list[Edit]:
        """Drops edits that only normalise an untouched file's line endings or restore a pointer."""
        edits = []
        for edit in staged:
            given = self.files.tracked.get(edit.path)
            rehashed = given and given.mode == edit.new.mode and given != edit.new
            if given and rehashed and self.files.is_untouched(edit.path):
                edit = replace(edit, new=given)
            if edit.new not in (edit.old, base.pointers.get(edit.path)):
                edits.append(edit)
        return edits

    async def record(self, **facts: Any) -> None:
        self.state = replace(self.state, **facts)
        await in_thread(self._save)

    def _save(self) -> None:
        content = json.dumps(self.state, default=vars).encode()
        if content != self._saved:
            disk.write_durably(self._folder / "state.json", content, staging=self._folder)
            self._saved = content

    def _discard(self, leftover: Path) -> None:
        try:
            disk.remove(leftover)
        except OSError:
            self._set_aside(leftover, "undeletable")

    def _load(self) -> None:
        for draft in list(self._folder.glob("draft-*")):
            self._discard(draft)
        disk.make_folder(self.path)
        if (state := self._folder / "state.json").exists():
            self._saved = state.read_bytes()
            self.state = State.parse(self._saved)
