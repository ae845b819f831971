"""One worktree, in a slot folder of its store's pool.

    work/       the files, and a `.git` of the agent's, whose config and hooks never run here
    scratch/    for temporary files
    home/       what set-up left in its home, for as long as what it made in `work` is kept
    git/        the engine's own git folder, with the user's rules; its objects are the store's
    index       the engine's own
    state.json  what must be known after a kill

Only the first two are for the agent to write.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from graphlemon.errors import Fault
from graphlemon.process import Disturbed
from graphlemon.process.disk_space import mentions_full_disk
from graphlemon.workspace import (
    agent_index,
    copied_files,
    disk,
    file_kinds,
    layout,
    lfs,
    rewrites,
    trailers,
    trees,
)
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.expanded_commit import ExpandedCommit, expand
from graphlemon.workspace.file_selection import FileSelection
from graphlemon.workspace.git import GRAPHLEMON, Git, Identity, terminated
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.job_actions import JobActions
from graphlemon.workspace.rewrites import Rewrite
from graphlemon.workspace.slot_state import State, mark_saved
from graphlemon.workspace.store import Store
from graphlemon.workspace.trees import Change, Edit
from graphlemon.workspace.worktree_files import WorktreeFiles
from graphlemon.workspace.writes import split_by_writes

_MOST_LEFT_OUT = 50


@dataclass(frozen=True)
class Snapshot:
    """`whole` is a commit of all the work, also what is `outside`, if anything is."""

    commit: str
    changed: list[str]
    outside: list[Change]
    whole: str | None = None
    submodules: tuple[str, ...] = ()
    """Those in which something was changed, which is always `outside`."""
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
        self.kept_home = self._folder / "home"
        self._index = self._folder / "index"
        self._salvage = salvage
        self._state = State()
        self._saved = b""
        self._user = ""
        self._is_ready = False
        self._files = WorktreeFiles(self.path, ExpandedCommit())
        self._sources: dict[str, Path] = {}
        self._git = store.git.holding(lock)

    def _git_on(self, index: Path) -> Git:
        return replace(self._git, cwd=self.path).using(
            GIT_DIR=self._folder / "git",
            GIT_OBJECT_DIRECTORY=self.store.path / "objects",
            GIT_WORK_TREE=self.path,
            GIT_INDEX_FILE=index,
        )

    def _create_git(self) -> None:
        disk.remove(folder := self._folder / "git")
        rules = GitRules(**self._state.rules)
        layout.create_clone(folder, self.store.path, self._state.commit, (), rules, tags=False)

    async def take_over(self) -> None:
        """Learn how the last user left the slot, and save any edits that a kill stranded."""
        await in_thread(self._load)
        if self._state.salvage is None:
            return
        try:
            self._files = WorktreeFiles(self.path, await expand(self._git, self._state.commit))
            await in_thread(self._create_git)
            await self.snapshot(
                parent=self._state.commit,
                writes=["*"],
                message="Save the work of an interrupted node",
                author=GRAPHLEMON,
                pin=self._state.salvage,
            )
            mark_saved(self.store, self._state.salvage)
        except Fault as fault:
            if mentions_full_disk(fault):
                raise  # The edits can be saved once there is room.
            await in_thread(self._set_aside, self.path, "unsaved")

    def require_present(self, error: BaseException | None = None) -> None:
        """No job can write the slot's own files, so only someone else can have deleted those.

        A deletion that has not got that far may already be the cause of an `error` of ours.
        """
        for cause in (error, error and error.__cause__):
            if isinstance(cause, FileNotFoundError) and str(self._folder) in str(cause):
                raise self.deleted() from error
        is_whole = not self._is_ready or all(
            (self._folder / name).exists() for name in ("work", "git/HEAD", "state.json")
        )
        if not (is_whole and os.fstat(self.locks[0]).st_nlink):
            raise self.deleted()

    def deleted(self) -> Disturbed:
        return Disturbed(f"Its worktree, {self.path}, was deleted while it ran.")

    async def release(self) -> None:
        """Say that nothing here is left to save."""
        await self._record(salvage=None)

    async def reset(self, commit: str, rules: GitRules | None = None) -> None:
        """Make the files exactly those of `commit`, with what set-up made and what was provided."""
        self._is_ready = False
        await self._record(salvage=None)
        self._files = WorktreeFiles(self.path, await expand(self._git, commit))
        if rules and asdict(rules) != self._state.rules:  # They bear on how files are checked out.
            self._state.rules = asdict(rules)
            await in_thread(disk.remove, self._index)
        self._state.commit = commit
        await in_thread(self._create_git)
        await in_thread(self._clear)
        await self._restore()
        await self._record(salvage=self._salvage, provided=list(self._sources))
        self._is_ready = True

    async def _restore(self) -> None:
        """Put back the commit's files, once all others have been swept away."""
        check_out = ("read-tree", "--reset", "-u", self._files.commit.tree)
        if (await self._git_on(self._index).attempt(*check_out)).code != 0:
            # The index is only a cache, and a power cut can leave it torn.
            await in_thread(disk.remove, self._index)
            await self._git_on(self._index).output(*check_out)
        await in_thread(self._make_clones)
        if not (expanded := self._files.commit).is_plain:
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
        disk.remove(self._index.with_suffix(".lock"))
        try:
            self._files.sweep(self._state.made, self._index)
        except OSError:
            self._set_aside(self.path, "undeletable")
            self.path.mkdir()

    def _set_aside(self, path: Path, why: str) -> None:
        """For what would block the slot for ever, such as files that a container left as root."""
        path.rename(self._folder / f"{why}-{time.time_ns()}")

    def _make_clones(self) -> None:
        made = self._state.made
        outermost = [name for name in made if made.keys().isdisjoint(disk.parents(name))]
        for path, expanded in {"": self._files.commit, **self._files.commit.submodules}.items():
            (self.path / path).mkdir(parents=True, exist_ok=True)
            if expanded:
                prefix = path and path + "/"
                own = [name.removeprefix(prefix) for name in outermost if name.startswith(prefix)]
                hide = [
                    *file_kinds.CACHES,
                    *file_kinds.INSTALLED,
                    *map(layout.literal_pattern, own),
                ]
                clone = self.path / path / ".git"
                rules = GitRules() if path else GitRules(**self._state.rules)
                layout.create_clone(
                    clone, self.store.path, expanded.commit, hide, rules, tags=not path
                )
        # With its date, from which git knows which entries are too young to trust.
        shutil.copy2(self._index, self.path / ".git/index")
        for name, source in self._sources.items():
            copied_files.copy_in(self.path, source, name)

    async def hand_to(self, user: str) -> None:
        """Of what set-up made, a new user gets only what no agent has made or changed."""
        state, self._user = self._state, user
        if state.user == user or not (state.made or state.setup):
            return
        if state.is_trusted and await in_thread(self._files.renew, state.made, state.set_up_at):
            await self._record(user=user)
            return
        await self.drop_setup()
        await self._record(salvage=self._salvage, is_contested=bool(state.user))

    @property
    def is_contested(self) -> bool:
        return self._state.is_contested

    async def needs_setup(self, command: str, *, keep: bool = False) -> bool:
        """Whether to run `command` now. If so, what the last one made is gone, unless we `keep` it.

        It is needed again when it, a dependency file or a file that it rewrote has changed, or
        someone altered what it made. Ask before any work is done here.
        """
        if (
            self._state.setup == self._setup_digest(command)
            and self._knows_rewrites()
            and await in_thread(self._files.intact, self._state.made)
        ):
            return False
        had_made = bool(self._state.made)
        await self._forget_setup()
        if not keep:
            await in_thread(disk.remove, self.kept_home)
        if had_made and not keep:
            await self._sweep()
        return True

    async def drop_setup(self) -> None:
        """Leave only the commit's files, and those that were provided."""
        await self._forget_setup()
        await in_thread(disk.remove, self.kept_home)
        await self._sweep()

    async def clear_scratch(self) -> None:
        await in_thread(self._clear_scratch)

    async def _forget_setup(self) -> None:
        await self._record(salvage=None, setup=None, made={}, rewritten=None, is_trusted=False)

    async def _sweep(self) -> None:
        await in_thread(self._clear)
        await self._restore()

    async def mark_set_up(self, command: str, *, trusted: bool = False) -> None:
        """Keep what `command` made, through resets and out of commits; undo its other changes."""
        self._state.made = await in_thread(self._files.inventory, self._sources)
        self._state.rewritten, _ = await self._effects()
        await in_thread(self._files.sweep, self._state.made, self._index)
        await self._restore()
        await self._record(
            salvage=self._salvage,
            setup=self._setup_digest(command),
            is_trusted=trusted,
            set_up_at=(self.path / ".git/index").stat().st_ctime_ns,  # It has just been written.
            user=self._user,
        )

    async def has_dependencies_of(self, commit: str) -> bool:
        return (await expand(self._git, commit)).dependencies == self._files.commit.dependencies

    def _knows_rewrites(self) -> bool:
        """Whether each file that set-up rewrote is now as set-up found it, or as it left it."""
        known = self._state.rewritten
        return known is not None and all(
            self._entry(path) in (old, new) or path not in self._files.tracked
            for path, (old, new, _) in known.items()
        )

    def _entry(self, path: str) -> str:
        return " ".join(self._files.tracked.get(path, ()))

    @property
    def set_up_rewritten(self) -> dict[str, str]:
        """The diff of each file of this commit that set-up changes."""
        known = self._state.rewritten or {}
        return {path: diff for path, (old, _, diff) in known.items() if self._entry(path) == old}

    async def effects(self) -> tuple[dict[str, str], list[str]]:
        """The diff of each tracked file that has changed, and the new files that could be work."""
        rewritten, new = await self._effects()
        return {path: one.diff for path, one in rewritten.items()}, sorted(new)

    async def _effects(self) -> tuple[dict[str, Rewrite], set[str]]:
        base = self._files.commit
        with trees.temporary_index(self._folder) as index:
            git = self._git_on(index)
            found = await self._survey(git, index)
            if not (found.changed or found.gone):
                return {}, found.new
            await in_thread(self._files.make_writable, found.changed)
            await trees.stage(git, present=found.changed, gone=found.gone)
            edits = await in_thread(self._real, await trees.edits(git, base.tree, None), base)
        return await rewrites.described(self._git, edits), found.new

    def _setup_digest(self, command: str) -> str:
        # Installed scripts name the worktree's own path, so they break when the home moves.
        facts = [command, str(self.path), *self._files.commit.dependencies]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def provide(self, source_root: Path, names: Sequence[str]) -> None:
        """Copy in files or folders such as `.env`, if they exist. They are never committed."""
        self._sources |= copied_files.sources(source_root, names)
        with disk.as_fault():
            # Record first, or a kill would let a secret be salvaged as work.
            if self._state.provided != list(self._sources):
                self._state.provided = list(self._sources)
                self._save()
            for name, source in self._sources.items():
                copied_files.copy_in(self.path, source, name)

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
            return await trees.commit_tree(self._git, tree, [parent], message, author, now)

        base = (
            self._files.commit if parent == self._state.commit else await expand(self._git, parent)
        )
        with trees.temporary_index(self._folder) as index:
            git = self._git_on(index)
            work = await self._survey(git, index)
            told = await agent_index.staged(git, self._files.commit, self._index)
            await work.settle(git, told, actions := actions or JobActions(), writes)
            await trees.stage(git, present=work.new | work.changed, gone=work.gone)
            left_out = dict(sorted(work.left_out.items())[:_MOST_LEFT_OUT])
            if with_trailers:
                message += trailers.written(trailers.LEFT_OUT, left_out)
                message += trailers.written(trailers.FORCED, work.forced)
                message += trailers.written(trailers.WRITTEN, filter(actions.wrote, work.new))
            staged = await trees.edits(git, base.tree, None)
            edits = await in_thread(self._real, staged, base)
            inside, outside = split_by_writes(edits, writes, *within, submodules=base.submodules)

            async def tree_of(chosen: list[Edit]) -> str:
                if chosen == staged and base.is_plain:
                    return await self._with_pointers(await git.text("write-tree"), chosen)
                tree = await trees.edited_tree(self._git, parent, chosen)
                return await self._with_pointers(tree, chosen)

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

    async def _with_pointers(self, tree: str, edits: list[Edit]) -> str:
        paths = [*self._files.tracked, *(edit.path for edit in edits)]
        if not lfs.attributes_files(paths):
            return tree
        pointers = await lfs.as_pointers(self._git, self.path, tree, edits)
        return await trees.edited_tree(self._git, tree, pointers) if pointers else tree

    async def _survey(self, git: Git, index: Path) -> FileSelection:
        await in_thread(shutil.copy2, self._index, index)
        return await FileSelection.of(git, self._files, self._state.made, self._state.provided)

    def _real(self, staged: list[Edit], base: ExpandedCommit) -> list[Edit]:
        """Without line endings normalised in untouched files, or a pointer that git put back."""
        edits = []
        for edit in staged:
            given = self._files.tracked.get(edit.path)
            rehashed = given and given.mode == edit.new.mode and given != edit.new
            if given and rehashed and self._files.is_untouched(edit.path):
                edit = replace(edit, new=given)
            if edit.new not in (edit.old, base.pointers.get(edit.path)):
                edits.append(edit)
        return edits

    async def _record(self, **facts: Any) -> None:
        self._state = replace(self._state, **facts)
        await in_thread(self._save)

    def _save(self) -> None:
        content = json.dumps(vars(self._state)).encode()
        if content != self._saved:
            disk.write_durably(self._folder / "state.json", content, staging=self._folder)
            self._saved = content

    def _clear_scratch(self) -> None:
        self._discard(self.scratch)
        self.scratch.mkdir(mode=0o700)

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
            self._state = State(**json.loads(self._saved))
