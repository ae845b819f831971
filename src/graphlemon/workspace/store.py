"""A store: a private bare repository that holds all that the engine commits."""

import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from graphlemon.workspace import exchange, layout, mirroring, trees
from graphlemon.workspace.disk import in_thread, locked, parents, portable_target
from graphlemon.workspace.git import GRAPHLEMON, BareRepository, Identity
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.trees import Change

# Work that began in an empty repository shares no commit with what else has reached it.
_MERGE = ("merge-tree", "--allow-unrelated-histories")


@dataclass(frozen=True)
class Merged:
    """With `conflicts`, `commit` holds their markers and `rest` is still to be merged."""

    commit: str
    conflicts: list[str]
    rest: list[str]


@dataclass(frozen=True)
class Store(BareRepository):
    """Every commit made here is on disk, and reachable from its `pin`, before it is returned.

    A pin is any string. Its first segment, the run id, groups the refs.
    """

    @property
    def readable_paths(self) -> list[Path]:
        """What git must be able to read in one of this store's worktrees."""
        return [self.path, *layout.lenders(self.path)]

    @property
    def pool_path(self) -> Path:
        """The folder of this store's worktrees."""
        return layout.work_folder(self.home) / "worktrees" / self.path.parent.name / self.path.name

    @property
    def pools_lock(self) -> Path:
        """It is held for the instant in which a slot of the home is taken, or any pool emptied."""
        return self.home / "locks" / "pools"

    @property
    def use_lock(self) -> Path:
        """It lies outside the mirror, which it outlives. Its date is that of the last use."""
        return self.home / "locks" / self.path.name

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Keeps `gc` from a mirror and its sealed stores, whose newest objects have no pin yet."""
        async with locked(self.use_lock, shared=True) as lock:
            os.utime(lock)
            yield

    @property
    def home(self) -> Path:
        return self.path.parent.parent

    @classmethod
    async def mirror(cls, home: Path, repository: Repository, commit: str, *, pin: str) -> "Store":
        """The repository's mirror, now holding `commit`, its history and the tags in it.

        It takes in nothing else: another branch may hold a task's Benchmark.
        """
        async with cls.opened(home, repository, like=commit) as store:
            await store.take(repository, commit, pin=pin)
        return store

    @classmethod
    async def unborn(cls, home: Path, repository: Repository, *, pin: str) -> tuple["Store", str]:
        """The mirror of a repository that has no commit, and an empty commit to start from."""
        tree = await repository.git.empty_tree()
        async with cls.opened(home, repository, like=tree) as store:
            await store.git.output("mktree")
            now = int(time.time())
            commit = await trees.commit_tree(store.git, tree, [], "Start", GRAPHLEMON, now)
            return store, await store.pin(commit, pin)

    @classmethod
    def mirror_at(cls, home: Path, root: Path, id_length: int) -> "Store":
        name = layout.safe_name(root.name, key=f"{root}:{id_length}", length=16)
        return cls(home.resolve() / "stores" / name)

    @classmethod
    @asynccontextmanager
    async def opened(
        cls, home: Path, repository: Repository, *, like: str
    ) -> AsyncIterator["Store"]:
        """`like` is any id of the repository's, whose length tells its hash function."""
        store = cls.mirror_at(home, repository.root, len(like))
        async with store.in_use():
            async with locked(store.path / "store.flock"):
                await in_thread(layout.create_mirror, store.path, like)
            yield store

    async def take(self, repository: Repository, commit: str, *, pin: str) -> None:
        await mirroring.take_history(self.path, repository, commit)
        await self._pin(commit, pin)
        await mirroring.take_contents(self.git, repository.root, commit)

    async def sealed(self, name: str) -> "Store":
        """A second store that sees this one's commits, while this one never sees its own."""
        store = self.sealed_at(name)
        async with locked(store.path / "store.flock"):
            await in_thread(layout.create_sealed, store.path, self.path)
        return store

    def sealed_at(self, name: str) -> "Store":
        return Store(self.home / "sealed" / layout.safe_name(name, key=self.path.name, length=16))

    async def take_dirty(self, repository: Repository, base: str, *, pin: str) -> str:
        """`base` with the user's changed and untracked files as they are on disk."""
        present, gone = await repository.dirty_paths()
        with trees.temporary_index(self.path) as index:
            ours = self.git.using(GIT_INDEX_FILE=index)
            # Their git reads the files, because their settings say how one becomes a blob.
            theirs = repository.git.using(
                GIT_INDEX_FILE=index, GIT_OBJECT_DIRECTORY=self.path / "objects"
            )
            await ours.output("read-tree", base)
            await trees.stage(theirs, present=present, gone=gone)
            for name in (one for one in present if (repository.root / one).is_symlink()):
                if target := portable_target(repository.root, name):
                    blob = await ours.write_blob(os.fsencode(target))
                    await ours.output("update-index", "--cacheinfo", f"120000,{blob},{name}")
            tree = await ours.text("write-tree")
        if tree == await self.tree(base):
            return await self.pin(base, pin)
        date = await trees.latest_date(self.git, base)
        author = await repository.identity()
        message = "Take along uncommitted changes"
        commit = await trees.commit_tree(self.git, tree, [base], message, author, date)
        await mirroring.take_contents(self.git, repository.root, commit)
        return await self.pin(commit, pin)

    async def pin(self, commit: str, pin: str) -> str:
        if exchange.of(self.path):
            await exchange.require_no_secret(self.git, pin.partition("/")[0], commit)
        return await self._pin(commit, pin)

    async def _pin(self, commit: str, pin: str) -> str:
        await in_thread(layout.write_ref, self.path, layout.ref_name(pin), commit)
        if url := exchange.of(self.path):
            await exchange.Client(self.path, url).send(pin, commit)
        return commit

    def pinned(self, pin: str) -> str | None:
        """The commit last kept under `pin`."""
        return layout.read_ref(self.path, layout.ref_name(pin))

    async def _commit(
        self, tree: str, parents: list[str], message: str, author: Identity, pin: str, *sources: str
    ) -> str:
        """It is dated by its parents and `sources`, so a redo makes the same commit."""
        date = await trees.latest_date(self.git, *parents, *sources)
        made = await trees.commit_tree(self.git, tree, parents, message, author, date)
        return await self.pin(made, pin)

    async def changes(self, old: str, new: str) -> list[Change]:
        return [edit.change for edit in await trees.edits(self.git, old, new)]

    async def diff(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        patch = await self.git.output("diff-tree", "-p", "-M", old, new, "--", *paths)
        return patch.decode(errors="replace")

    async def read(self, commit: str, path: str) -> bytes | None:
        """A file's content; None if there is no file at `path`."""
        if {"", ".", ".."} & set(path.split("/")):
            return None
        entry = (await trees.entries(self.git, commit, path)).get(path)
        if entry is None or entry.mode == trees.GITLINK:
            return None
        return await self.git.output("cat-file", "blob", entry.object_id)

    async def read_text(self, commit: str, path: str) -> str:
        """It is empty if there is no file at `path`."""
        return (await self.read(commit, path) or b"").decode(errors="replace")

    async def files(self, commit: str) -> list[str]:
        listed = await trees.entries(self.git, commit)
        return [path for path, entry in listed.items() if entry.mode != trees.GITLINK]

    async def tree(self, commit: str) -> str:
        return await self.git.text("rev-parse", "--verify", commit + "^{tree}")

    async def log_subjects(self, commit: str, n: int) -> list[str]:
        log = await self.git.output("log", "-z", "--format=%s", f"--max-count={n}", commit, "--")
        return log.decode(errors="replace").split("\0")[:-1]

    async def conflict_markers(self, commit: str, paths: Sequence[str]) -> list[str]:
        """The `paths` that still hold markers. A row of `=` alone may be a heading."""
        search = ("grep", "-lzE", "^(<{7,}|[|]{7,}|>{7,}) ", commit, "--", *paths)
        found = await self.git.records(*search, ok=(0, 1)) if paths else []
        return [record.removeprefix(commit + ":") for record in found]

    async def mentions(self, commit: str, text: str) -> bool:
        """Whether any file holds this line of text."""
        query = ("grep", "-qF", "-f", "-", commit, "--")
        return (await self.git.attempt(*query, stdin=text.encode(errors="replace"))).code == 0

    async def merge(self, commits: Sequence[str], *, pin: str) -> Merged:
        """Fold `commits` in order, up to the first conflict. The same ones give the same commit."""
        heads = list(dict.fromkeys(commits))
        if len(heads) > 1:
            independent = set((await self.git.text("merge-base", "--independent", *heads)).split())
            heads = [head for head in heads if head in independent]
        merged, *rest = heads
        date = await trees.latest_date(self.git, *heads) if rest else 0
        conflicts: list[str] = []
        # A marker names the ancestor, and the length of a short id varies with the store's size.
        git = self.git.using(
            GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.abbrev", GIT_CONFIG_VALUE_0="no"
        )
        while rest and not conflicts:
            pair = [merged, rest.pop(0)]
            options = ("--write-tree", "-z", "--name-only", "--no-messages")
            tree, *conflicts = await git.records(*_MERGE, *options, *pair, ok=(0, 1))
            message = "Merge parallel work"
            merged = await trees.commit_tree(self.git, tree, pair, message, GRAPHLEMON, date)
        return Merged(await self.pin(merged, pin), conflicts, rest)

    async def ancestor(self, commits: Sequence[str]) -> str:
        """The merge base of two commits, or the empty tree if they have none."""
        return await self.git.text("merge-base", *commits, ok=(0, 1)) or await self.git.empty_tree()

    async def mend_merge(self, conflicted: str, resolved: str, *, pin: str) -> str:
        """A merge of the same parents as `conflicted`, with the files of `resolved`."""
        pair = (await self.git.text("rev-parse", conflicted + "^@")).split()
        message = "Merge parallel work, resolving its conflicts"
        return await self._commit(resolved + "^{tree}", pair, message, GRAPHLEMON, pin, conflicted)

    async def as_if_merged(self, commit: str, others: Sequence[str], *, pin: str) -> str:
        """A commit with the files of `commit`, from which a merge takes `others` for known."""
        message = "Count copied commits as merged"
        return await self._commit(commit + "^{tree}", [commit, *others], message, GRAPHLEMON, pin)

    async def added(self, old: str, new: str) -> list[str]:
        return [one.path for one in await self.changes(old, new) if one.status == "A"]

    async def overlay(
        self,
        onto: str,
        source: str,
        paths: Sequence[str],
        *,
        message: str,
        author: Identity,
        pin: str,
    ) -> str:
        """A commit on `onto` with these files or folders as they are in `source`, or are not."""
        chosen = {path.removesuffix("/") for path in paths}
        wanted = [
            edit
            for edit in await trees.edits(self.git, onto, source)
            if not chosen.isdisjoint([edit.path, *parents(edit.path)])
        ]
        return await self.edited(onto, wanted, source, message=message, author=author, pin=pin)

    async def copy_from(
        self, other: "Store", onto: str, source: str, paths: Collection[str], *, pin: str
    ) -> str:
        """As `overlay`, for a `source` that only `other` has. Nothing else of it comes along."""
        wanted = [one for one in await trees.edits(other.git, onto, source) if one.path in paths]
        for edit in wanted:
            if edit.new.mode not in (trees.ABSENT, trees.GITLINK):
                content = await other.git.output("cat-file", "blob", edit.new.object_id)
                await self.git.write_blob(content)
        message = "Copy from another store"
        return await self.edited(onto, wanted, message=message, author=GRAPHLEMON, pin=pin)

    async def moved(
        self, commit: str, moves: Mapping[str, str], edit: Callable[[bytes], bytes], *, pin: str
    ) -> str:
        """A commit on `commit` with each of these files edited, and at its new path."""
        edits = []
        for path, entry in (await trees.entries(self.git, commit, *moves)).items():
            content = edit(await self.git.output("cat-file", "blob", entry.object_id))
            new = entry._replace(object_id=await self.git.write_blob(content))
            gone = trees.Entry(trees.ABSENT, "0" * len(entry.object_id))
            edits += [trees.Edit(path, entry, gone), trees.Edit(moves[path], gone, new)]
        return await self.edited(commit, edits, message="Move files", author=GRAPHLEMON, pin=pin)

    async def with_files(
        self, onto: str, files: Mapping[str, str], *, message: str, author: Identity, pin: str
    ) -> str:
        """A commit on `onto` in which these files have these texts."""
        edits = []
        for path, text in files.items():
            blob = trees.Entry("100644", await self.git.write_blob(text.encode(errors="replace")))
            edits.append(trees.Edit(path, blob, blob))
        return await self.edited(onto, edits, message=message, author=author, pin=pin)

    async def edited(
        self,
        onto: str,
        edits: Sequence[trees.Edit],
        *sources: str,
        message: str,
        author: Identity,
        pin: str,
    ) -> str:
        """A commit on `onto` with these edits. It is no older than the commits they come from."""
        tree = await trees.edited_tree(self.git, onto, edits)
        return await self._commit(tree, [onto], message, author, pin, *sources)

    async def squash(
        self, commit: str, parent: str | None, *, message: str, author: Identity, pin: str
    ) -> str:
        """One commit on `parent` with the files of `commit`."""
        under = [parent] if parent else []
        return await self._commit(commit + "^{tree}", under, message, author, pin, commit)
