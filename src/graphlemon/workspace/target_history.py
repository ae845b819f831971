"""A target's recent commits in the order in which it got them, beside those of some branches."""

import os
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence

from graphlemon.workspace.git import terminated
from graphlemon.workspace.line_changes import Changes
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.trial_store import Commit, TrialStore


class TargetHistory:
    """`commits` has the branches' too. Only the target's have a place."""

    def __init__(
        self, store: TrialStore, targets: Sequence[str], commits: dict[str, Commit]
    ) -> None:
        self.store, self.targets, self.commits = store, targets, commits
        self.changes = Changes(store.git)
        self.places: dict[str, int] = {}
        self.merged_by: dict[str, Commit] = {}
        """For a commit that is off the first-parent line, the merge that brought it."""
        self._by_path: dict[str, list[str]] = {}
        self._by_run: dict[str, list[Commit]] = {}
        self._renames: dict[str, set[str]] | None = None
        for target in targets:
            self._place(target)
        for commit in (commits[id] for id in self.places if not commits[id].is_merge):
            for path in commit.paths:
                self._by_path.setdefault(path, []).append(commit.id)
            for run in commit.runs:
                self._by_run.setdefault(run, []).append(commit)

    @classmethod
    async def read(
        cls, store: TrialStore, targets: Sequence[str], since: Iterable[str], tips: Iterable[str]
    ) -> "TargetHistory":
        """It reaches back to each commit of `since` that git has, or with none to the start."""
        present, oldest = await store.present(since), []
        if present:
            query = ("merge-base", "--octopus", *targets, *present)
            oldest = (await store.git.text(*query, ok=(0, 1))).split()
        commits = await store.log({*targets, *tips}, [f"{one}^@" for one in oldest])
        return cls(store, targets, commits)

    def _place(self, tip: str) -> None:
        unseen: list[tuple[str, Commit | None, bool]] = [(tip, None, False)]
        while unseen:
            id, merge, has_parents_placed = unseen.pop()
            if id in self.places or (commit := self.commits.get(id)) is None:
                continue
            if has_parents_placed:
                self.places[id] = len(self.places)
                self.merged_by |= {id: merge} if merge else {}
                continue
            unseen.append((id, merge, True))
            unseen += [(side, commit, False) for side in commit.parents[:0:-1]]
            unseen += [(first, merge, False) for first in commit.parents[:1]]

    def first_parents(self, tip: str | None) -> Iterator[Commit]:
        while commit := self.commits.get(tip or ""):
            yield commit
            tip = next(iter(commit.parents), None)

    def place_of(self, commit: str) -> int:
        """Its own, or that of the commit at which its branch left the target."""
        places = (self.places.get(one.id) for one in self.first_parents(commit))
        return next((place for place in places if place is not None), -1)

    def in_order(self, commits: Iterable[Commit]) -> list[Commit]:
        return sorted(set(commits), key=lambda one: self.places[one.id])

    def naming(self, runs: Iterable[str]) -> list[Commit]:
        """The target's commits whose trailers name one of these."""
        return self.in_order(one for run in runs for one in self._by_run.get(run, ()))

    def has_changed(self, paths: Iterable[str], after: int) -> bool:
        return any(self.places[ids[-1]] > after for x in paths if (ids := self._by_path.get(x)))

    def touching(self, paths: Collection[str], after: int, *, most: bool = False) -> list[Commit]:
        """The later commits that change half of these files, or little else. Merges are left out.

        With `most`, only those that change over half of them.
        """
        lists = sorted((self._by_path.get(path, []) for path in paths), key=len)
        # A commit with most of the files has one of the rarer half, which spares a changelog's.
        lists = lists[: (len(lists) + 1) // 2] if most else lists
        later = {
            id for ids in lists for id in ids[bisect(ids, after, key=self.places.__getitem__) :]
        }
        found, wanted = [], frozenset(paths)
        for commit in (self.commits[id] for id in later):
            twice = 2 * len(commit.paths & wanted)
            if twice > len(wanted) or (not most and twice >= min(len(wanted), len(commit.paths))):
                found.append(commit)
        return self.in_order(found)

    async def with_new_names(self, paths: Iterable[str]) -> set[str]:
        """These files, and what the target has renamed them to."""
        if self._renames is None:
            query = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-status")
            ids = terminated((id for id in self.places if len(self.commits[id].paths) > 1), "\n")
            done = await self.store.git.attempt(*query, "-M", "--diff-filter=R", stdin=ids)
            records, self._renames = os.fsdecode(done.stdout).split("\0"), {}
            for old, new in zip(records[1::3], records[2::3], strict=False):
                self._renames.setdefault(old, set()).add(new)
        found = list(paths)
        for path in found:
            found += self._renames.get(path, set()).difference(found)
        return set(found)


class Reflog:
    """Where a local target has stood. Nothing else tells a fast-forward from later commits."""

    def __init__(self, history: TargetHistory, entries: Iterable[str]) -> None:
        self._history, self._stops = history, list[tuple[int, str]]()
        """The commits at which it stood, after their places. A reset undoes some."""
        self._merges: dict[str, list[Commit]] = {}
        for id, _, message in (entry.partition(" ") for entry in entries):
            place = history.places.get(id, -1)
            if place < 0 and not message.startswith("reset"):
                continue
            while self._stops and self._stops[-1][0] >= place:
                self._stops.pop()
            self._stops.append((place, id))
            if place >= 0 and (merged := re.match(r"(?:merge|pull) (.*?): ", message)):
                for name in re.findall(r"graphlemon[/-]\S+", merged[1]):
                    self._merges.setdefault(name, []).append(history.commits[id])

    @classmethod
    async def read(cls, history: TargetHistory, repository: Repository, branch: str) -> "Reflog":
        query = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs")
        done = await repository.git.attempt(*query, f"refs/heads/{branch}", "--")
        return cls(history, reversed(os.fsdecode(done.stdout).split("\n")))

    def first_stop_with(self, commit: str) -> int | None:
        """The place at which the target first stood with this commit."""
        history, stops = self._history, self._stops
        # One on another side line is a tip of the target's that the branch has merged.
        lines = None, history.merged_by.get(commit)
        later = stops[bisect(stops, (history.places[commit], "")) :]
        return next((place for place, id in later if history.merged_by.get(id) in lines), None)

    def merges_of(self, branch: str) -> list[Commit]:
        """Where each `git merge` of that branch left the target."""
        return self._merges.get(branch, [])
