"""The commits that reach the target: a branch's own where they can be, and else their copies."""

import time
from collections.abc import Sequence
from dataclasses import replace

from graphlemon.engine.results import digest
from graphlemon.factory.merging.combining import Combiner, Link
from graphlemon.factory.merging.records import Target
from graphlemon.factory.scope import TaskScope
from graphlemon.workspace import Identity, signing
from graphlemon.workspace.signing import Commit

_FIELDS = ("%H", "%T", "%P", "%an", "%ae", "%ad", "%B")


class Replayer:
    def __init__(self, scope: TaskScope, target: Target, tip: str | None, made: Combiner) -> None:
        self._scope, self._store, self._combiner = scope, scope.mirror, made
        self._names = {one.tip: one.branch for one in target.queue}
        self._into, self._tip = target.branch, tip
        self._committer = scope.repository.committer or scope.author
        self._written: dict[str | None, str | None] = {}

    async def commit_of(self, link: Link) -> str | None:
        """A commit on the target's tip with the files of `link`."""
        pending = []
        while link.before and link.commit not in self._written:
            pending.append(link)
            link = link.before
        onto = self._written.setdefault(link.commit, self._tip)
        for one in reversed(pending):
            # Signatures and dates differ each time, and a redo must make the same commits.
            pin = f"{self._scope.run.id}/:replayed/{digest(onto, one.commit)}"
            onto = self._store.pinned(pin) or await self._store.pin(await self._add(onto, one), pin)
            self._written[one.commit] = onto
        return onto

    async def side_of(self, link: Link, tip: str) -> str | None:
        """A merge of the target into the branch at `tip`, unless the branch has all that."""
        assert link.before is not None
        onto = await self.commit_of(link.before)
        if link.commit is None or onto is None or await self._is_ahead(tip, onto, link):
            return None
        message = f"Merge {self._into} into {self._names[tip]}"
        return await self._write(await self._ours(link, [tip, onto], message))

    async def _add(self, onto: str | None, link: Link) -> str:
        assert link.before is not None
        if onto is None or link.before.commit is None:
            return link.head
        if not (commits := await self._read(link.head, link.before.commit)):
            return onto
        is_ahead = await self._is_ahead(link.head, onto, link)
        if is_ahead and len(await self._read(link.head, onto)) == len(commits):
            return link.head
        if (copies := await self._copies(link, link.before.commit, commits)) is None:
            if await self._combiner.was_rewritten_under(link.head):  # A merge would undo that.
                own = [one.message for one in commits.values() if len(one.parents) < 2]
                first, tree = next(iter(commits.values())), await self._tree(link)
                copies = [replace(first, tree=tree, message="\n".join(own) or first.message)]
            elif is_ahead:
                return link.head
            else:
                message = f"Merge {self._names.get(link.head, link.head[:12])} into {self._into}"
                return await self._write(await self._ours(link, [onto, link.head], message))
        for copy in copies:
            onto = await self._write(replace(copy, parents=(onto,)))
        return onto

    async def _copies(
        self, link: Link, under: str, commits: dict[str, Commit]
    ) -> list[Commit] | None:
        """Each commit with its new tree, or None if only a merge commit can keep them all.

        The last of a branch's own commits may conflict, since its files are known by now.
        """
        store, wanted, copies = self._store, await self._tree(link), list[Commit]()
        tree = await store.tree(under)
        own = [name for name, one in commits.items() if len(one.parents) < 2]
        for name, commit in commits.items():
            merged = await store.merge([under, name], pin=self._scope.pin(":replaying"))
            if merged.conflicts:
                is_last = name in (*own[-1:], link.head)
                return [*copies, replace(commit, tree=wanted)] if is_last else None
            under, before, tree = merged.commit, tree, await store.tree(merged.commit)
            # A merge that adds nothing goes, and so does a change that the target has already.
            if tree != before or (name in own and await self._was_empty(commit)):
                copies.append(replace(commit, tree=tree))
        return copies if tree == wanted else None

    async def _was_empty(self, commit: Commit) -> bool:
        return [await self._store.tree(one) for one in commit.parents] == [commit.tree]

    async def _is_ahead(self, head: str, onto: str, link: Link) -> bool:
        lacks = await self._store.git.text("rev-list", "-1", onto, f"^{head}")
        return not lacks and await self._store.tree(head) == await self._tree(link)

    async def _tree(self, link: Link) -> str:
        assert link.commit is not None
        return await self._store.tree(link.commit)

    async def _read(self, head: str, without: str) -> dict[str, Commit]:
        """Parents come first. Each is as we would commit it now."""
        options = ("-z", "--topo-order", "--reverse", "--date=raw")
        shape = f"--format={'%x00'.join(_FIELDS)}"
        fields = await self._store.git.records("log", *options, shape, head, f"^{without}", "--")
        found, committer, now = {}, self._committer, int(time.time())
        for at in range(0, len(fields), len(_FIELDS)):
            name, tree, parents, *who, date, message = fields[at : at + len(_FIELDS)]
            author, under = Identity(*who), tuple(parents.split())
            found[name] = Commit(tree, under, author, committer, now, message, authored=date)
        return found

    async def _ours(self, link: Link, parents: Sequence[str], title: str) -> Commit:
        scope, parts = self._scope, [title]
        if link.resolution:
            parts.append("\n  ".join(["An agent resolved conflicts in:", *link.resolution.files]))
        message = "\n\n".join([*parts, f"Graphlemon-Run: {scope.run.id}"])
        message = (await scope.commit_rules()).message(f"{message}\n", scope.author)
        tree, now = await self._tree(link), int(time.time())
        return Commit(tree, tuple(parents), scope.author, self._committer, now, message)

    async def _write(self, commit: Commit) -> str:
        repository = self._scope.repository
        return await signing.write(repository, self._store, commit, signed=await repository.signs())
