"""How delivered branches differ from the branch that they are meant for."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from graphlemon.workspace.disk import parents
from graphlemon.workspace.trial_store import Commit, Trial, TrialStore


@dataclass(frozen=True)
class Footprint:
    """The files that some commits change, and the folders above those."""

    files: frozenset[str]
    folders: frozenset[str]

    @classmethod
    def of(cls, commits: Iterable[Commit]) -> "Footprint":
        files = frozenset(path for commit in commits for path in commit.paths)
        return cls(files, frozenset(folder for path in files for folder in parents(path)))

    def meets(self, other: "Footprint") -> bool:
        """Only changes that meet can conflict."""
        pairs = (self.files, other.files), (self.files, other.folders), (self.folders, other.files)
        return any(not ours.isdisjoint(theirs) for ours, theirs in pairs)


@dataclass
class Divergence:
    store: TrialStore
    targets: Sequence[str]
    """The tips that count as the target. Merges are tried on the first."""
    lacking: dict[str, Commit]
    """The branches' commits that no target has."""
    gained: dict[str, Commit]
    """The targets' commits since the oldest of those branches left them, the newest first."""
    _trials: dict[str, Trial] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._changed = Footprint.of(self.gained.values())

    @classmethod
    async def read(
        cls, store: TrialStore, targets: Sequence[str], tips: Collection[str]
    ) -> "Divergence":
        lacking = await store.log(tips, targets)
        forks = {parent for one in lacking.values() for parent in one.parents} - lacking.keys()
        query = ("merge-base", "--octopus", *forks)
        oldest = (await store.git.text(*query, ok=(0, 1))).split() if forks else []
        return cls(store, targets, lacking, await store.log(targets if lacking else (), oldest))

    def commits_of(self, *tips: str) -> set[str]:
        """Those in the history of `tips` that the target lacks."""
        found, unseen = set[str](), list(tips)
        while unseen:
            if (id := unseen.pop()) in self.lacking and id not in found:
                found.add(id)
                unseen += self.lacking[id].parents
        return found

    async def having(self, settled: Collection[str]) -> "Divergence":
        """For trials in which these commits count as merged, though the target has only copies."""
        if not (settled and self.targets):
            return self
        top, now = self.targets[0], int(time.time())
        for commit in settled:
            top = await self.store.commit(f"{top}^{{tree}}", top, commit, now)
        return Divergence(self.store, [top], self.lacking, self.gained)

    async def trial(self, tip: str) -> Trial | None:
        """A merge of `tip` into the target, or None if the two have changed no file in common."""
        # Unknown paths meet none, and must not: git merges a missing tree as if it were empty.
        if tip not in self._trials and self._footprint(tip).meets(self._changed):
            self._trials[tip] = await self.store.merge(self.targets[0], tip)
        return self._trials.get(tip)

    def _footprint(self, tip: str) -> Footprint:
        return Footprint.of(self.lacking[id] for id in self.commits_of(tip))
