"""The files that branches give together, made by true merges of their own commits.

These merges are never delivered. Having the original commits, they find the right ancestors even
where the target has only copies.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.results import NodeFailed, Result, digest
from graphlemon.engine.steps import step
from graphlemon.factory.concerns import Concern
from graphlemon.factory.delivery.landing import waiting_for_the_user
from graphlemon.factory.delivery.merge_commits import merge_commit
from graphlemon.factory.delivery.resolutions import reviewed_join
from graphlemon.factory.merging.bisection import without
from graphlemon.factory.merging.records import Queued, Target
from graphlemon.factory.scope import TaskScope
from graphlemon.journal import NodeRecord
from graphlemon.workspace import Refused, trees


class Resolution(BaseModel, frozen=True):
    """What came of a conflict. The journal stores it."""

    under: str
    brought: str
    """A digest of the commits that were added to `under`."""
    files: list[str]
    versions: str = ""
    """A digest of those files as `under` has them."""
    commit: str | None = None
    error: str = ""
    concerns: list[Concern] = []
    rewritten: str | None = None
    """The commit under the branch that the target has lost, if that kept the resolver away."""


@dataclass(frozen=True)
class Link:
    """The target, or `head` merged into the link before."""

    commit: str | None
    before: "Link | None" = None
    head: str = ""
    resolution: Resolution | None = None


@dataclass
class Combination:
    top: Link
    links: dict[str, Link] = field(default_factory=dict)
    """The link at which each branch that is in it arrived, by its id."""
    conflicted: dict[str, Link] = field(default_factory=dict)
    """The link that each of the others would have made."""
    resolved: dict[str, list[str]] = field(default_factory=dict)
    """For each branch in it, the files in which this run resolved a conflict."""


class Combiner:
    def __init__(
        self,
        scope: TaskScope,
        target: Target,
        root: Link,
        lost: Sequence[str] = (),
        settled: Collection[str] = (),
    ) -> None:
        """`lost` and `settled` are the target's `origins` and `settled` that its tip lacks."""
        self._scope, self._store, self._target = scope, scope.mirror, target
        self._root, self._lost, self._settled, self._conflicts = root, lost, settled, 0
        self._made: dict[tuple[str, str], Link] = {}
        self._merges: list[str] | None = None

    async def of(self, branches: Sequence[Queued]) -> Combination:
        """Leaves out a branch whose conflict stays open, with those that contain it."""
        found, kept = Combination(self._root), list(branches)
        for branch in branches:
            if branch not in kept:
                continue
            link, files = await self._with_settled(found.top, branch), list[str]()
            join = await self._earlier_resolution(link, branch, kept)
            for head in filter(None, [join, branch.tip]):
                if not _is_open(link):
                    link = await self._add(link, head, branch)
                    files += link.resolution.files if link.resolution else []
            if _is_open(link):
                found.conflicted[branch.id], kept = link, without(kept, branch)
            else:
                found.links[branch.id] = found.top = link
                found.resolved[branch.id] = files
        return found

    async def _with_settled(self, under: Link, branch: Queued) -> Link:
        """Keeps a branch from bringing an old form of its parent's work.

        This cannot be done once for all, since a settled commit may stand on a branch that waits.
        """
        if under.commit is None or not self._settled:
            return under
        brought = await self._listed(branch.tip, without=[under.commit])
        if not (old := [one for one in brought if one in self._settled]):
            return under
        return Link(await self.commit(under.commit, [under.commit, *old]), under, under.commit)

    async def _earlier_resolution(
        self, under: Link, branch: Queued, kept: Sequence[Queued]
    ) -> str | None:
        """A dependant's merge commit that settles this branch's conflict, and adds nothing else."""
        made = self._made.get((under.commit or "", branch.tip))
        if under.commit is None or (made and not made.resolution):
            return None
        if self._merges is None:
            tips = self._target.tips
            self._merges = await self._listed("--merges", *tips, without=[self._root.commit])
        if not (self._merges and (files := await self._conflicting(under.commit, branch.tip))):
            return None
        own = set(await self._listed(branch.tip, without=[under.commit]))
        for merge in (one for one in self._merges if one not in own):
            new = await self._listed(merge, without=[under.commit])
            alien = await self._listed("--no-merges", merge, without=[under.commit, *_tips(kept)])
            helps = own.intersection(new) and not alien
            if helps and await self._conflicting(under.commit, merge) < files:
                return merge
        return None

    async def _add(self, under: Link, head: str, branch: Queued) -> Link:
        if under.commit is None:
            return Link(head, under, head)
        if (key := (under.commit, head)) not in self._made:
            merged = await self._store.merge(key, pin=self._pin(*key))
            self._made[key] = Link(merged.commit, under, head)
            if merged.conflicts:
                found = await self._resolve(*key, merged.conflicts, branch)
                self._made[key] = Link(found.commit, under, head, found)
        return self._made[key]

    async def _resolve(self, under: str, head: str, files: list[str], branch: Queued) -> Resolution:
        scope = self._scope.child(paths.item("conflict", self._conflicts)).in_mirror(under)
        self._conflicts += 1

        async def work(row: NodeRecord) -> Result:
            row.inputs = {"resolves": branch.id}
            entries = await trees.entries(self._store.git, under, *files)
            brought = digest(await self._listed(head, without=[under]))
            new = Resolution(under=under, brought=brought, files=files, versions=digest(entries))
            found = await self._as_before(new, head) or await self._anew(scope, new, head, branch)
            return Result(found.model_dump(), found.commit)

        return Resolution.model_validate((await step(scope, "graph", head, work)).output)

    async def _as_before(self, new: Resolution, head: str) -> Resolution | None:
        """Applies what this run has made of the same conflict on other commits, if that fits."""
        rows = (x for x in self._scope.run.journal.rows() if x.kind == "graph" and x.output)
        known = [Resolution(**row.output) for row in rows if "resolves" in (row.inputs or ())]
        for old in (one for one in known if one.brought == new.brought):
            if old.commit is None:
                if (old.files, old.versions) == (new.files, new.versions):
                    return old
                continue
            sides = [await self.commit(one, [old.under]) for one in (new.under, old.commit)]
            merged = await self._store.merge(sides, pin=self._pin(*sides))
            if not merged.conflicts:
                commit = await self.commit(merged.commit, [new.under, head])
                return new.model_copy(update={"commit": commit, "concerns": old.concerns})
        return None

    async def _anew(
        self, scope: TaskScope, new: Resolution, head: str, branch: Queued
    ) -> Resolution:
        if lost := await self._lost_under(head):
            # A resolver could bring back the very lines that the rewrite was meant to remove.
            return new.model_copy(update={"rewritten": lost})
        parents, git = [new.under, head], self._store.git
        log = ("log", "--no-merges", "--format=%s", "-10", new.under, f"^{head}", "--", *new.files)
        about = f"Side 1, {self._target.branch}:\n{await git.text(*log)}\n\nSide 2: {branch.title}"
        try:
            joined = await reviewed_join(scope.on(None), parents, about)
            with waiting_for_the_user(scope):
                export, author = scope.export_of(self._store), scope.author
                made = await merge_commit(
                    export, joined.commit, parents, "Merge", author, scope.run.id
                )
        except NodeFailed as stop:
            return new.model_copy(update={"error": stop.failures[0].error})
        except Refused as error:
            return new.model_copy(update={"error": scope.hide(str(error))})
        return new.model_copy(update={"commit": made, "concerns": joined.concerns})

    async def _lost_under(self, head: str) -> str | None:
        """The newest commit in the history of `head` that was dropped from the target."""
        history = await self._listed(head, without=[self._scope.base]) if self._lost else []
        return next((one for one in reversed(history) if one in self._lost), None)

    async def was_rewritten_under(self, head: str) -> bool:
        """Whether its history has commits that a person has replaced or dropped."""
        history = await self._listed(head, without=[self._scope.base])
        return not {*self._lost, *self._settled}.isdisjoint(history)

    async def commit(self, files: str, parents: Sequence[str]) -> str:
        """One with the tree of the commit `files`. A redo gives the same."""
        git, author = self._store.git, self._scope.author
        date = await trees.latest_date(git, *parents)
        made = await trees.commit_tree(git, f"{files}^{{tree}}", parents, "Merge", author, date)
        return await self._store.pin(made, self._pin(made))

    async def _conflicting(self, *pair: str) -> set[str]:
        return set((await self._store.merge(pair, pin=self._pin(*pair))).conflicts)

    async def _listed(self, *wanted: str, without: Sequence[str | None]) -> list[str]:
        """Parents come first."""
        query = ("rev-list", "--topo-order", "--reverse", *wanted, "--not", *filter(None, without))
        return (await self._store.git.text(*query)).split()

    def _pin(self, *commits: str) -> str:
        return f"{self._scope.run.id}/:combined/{digest(commits)}"


def _tips(branches: Sequence[Queued]) -> list[str]:
    return [one.tip for one in branches]


def _is_open(link: Link) -> bool:
    found = link.resolution
    return found is not None and (found.commit is None or bool(found.concerns))
