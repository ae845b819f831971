"""Finding the commits of a target that hold some delivered work, in whatever form."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphlemon.status.judging.pieces import Piece
from graphlemon.workspace.line_changes import Change, weight
from graphlemon.workspace.target_history import TargetHistory
from graphlemon.workspace.trial_store import Commit, Trial

_MOST = 0.5
_NEARLY_ALL = 0.8
_SOME = 0.1
_FEWEST_LINES = 3


@dataclass(frozen=True)
class Found:
    commits: list[Commit]
    is_a_guess: bool = False
    """Whether it only resembles the work, so that another work may have a better claim."""


@dataclass(frozen=True)
class Search:
    history: TargetHistory
    pieces: Sequence[Piece]
    after: int
    """The place of the commit that the work started from."""
    is_gone: bool
    may_hold_it: Callable[[Commit], bool]
    """False for another task's commit, which may well make the same change."""

    @cached_property
    def total(self) -> Change:
        return Change.sum(one.change for one in self.pieces)

    @cached_property
    def paths(self) -> set[str]:
        return {path for one in self.pieces for path in one.change.files}

    @cached_property
    def named(self) -> list[Commit]:
        """Our own commits, and those with our trailer."""
        history, paths = self.history, self.paths
        own = [history.commits[one.id] for one in self.pieces if one.id in history.places]
        if len(own) == len(self.pieces):
            return history.in_order(own)
        # A branch of amended skills has the trailer too, and none of the work.
        copies = (
            commit
            for commit in history.naming({one.run for one in self.pieces})
            if history.places[commit.id] > self.after
            if commit.paths & paths or not (paths and commit.paths) or self._quotes(commit)
        )
        return history.in_order([*own, *copies])

    async def candidates(self) -> list[Commit]:
        """The commits to read, unless those that are named have all of the work."""
        if not self.total.differences(await self.history.changes.of(self.named)):
            return []
        paths = await self.history.with_new_names(self.paths)
        return [one for one in self.history.touching(paths, self.after) if one not in self.named]

    async def find(self) -> Found | None:
        history, total, named = self.history, self.total, self.named
        if not (candidates := await self.candidates()):
            return Found(named) if named else None
        paths = await history.with_new_names(self.paths)
        missing = total.essence - (await history.changes.of(named)).marks
        sure, alike = list(named), list[Commit]()
        for commit, whole in zip(candidates, await history.changes.each(candidates), strict=True):
            change = whole.within(paths)
            if total.essence and change.marks.isdisjoint(total.marks):
                continue
            is_new = not missing.isdisjoint(change.marks)
            quotes = self._quotes(commit) and (is_new or not (sure or alike))
            # Lines cannot tell a change that only moves them, or has no word in it.
            is_same = not (sure or alike or total.differences(change))
            is_part = is_new and change.share_in(total) >= _NEARLY_ALL
            is_most = is_new and total.share_in(change) > _MOST and self._has_enough(change)
            is_alike = is_same or is_part or is_most or (is_new and self._is_a_copy(whole))
            if not ((quotes or is_alike) and self.may_hold_it(commit)):
                continue
            if quotes or not await self._is_by_chance(commit, change):
                (sure if quotes else alike).append(commit)
                missing -= change.marks
        taken = await self._without_earlier_work(sure, alike)
        theirs = (await history.changes.of(taken)).within(paths)
        if named or (taken and not total.differences(theirs)):
            return Found(taken)
        # Once a branch is deleted, it is likelier that a few lines in common came from it.
        is_similar = total.share_in(theirs) > (_SOME if self.is_gone else _MOST)
        shared = total.marks & theirs.marks
        is_similar &= self._has_enough(theirs) and weight(shared) > _SOME * weight(total.marks)
        if sure or is_similar:
            return Found(taken, is_a_guess=not shared or shared != total.marks)
        # Another work may have brought the rest first.
        is_complete = taken and await self._merged_onto(taken[-1]) == Trial(taken[-1].tree)
        return Found(taken) if is_complete else None

    async def _without_earlier_work(self, sure: list[Commit], alike: list[Commit]) -> list[Commit]:
        """Before a commit that names the work, one that only resembles it is someone else's."""
        history = self.history
        first = min((history.places[one.id] for one in sure), default=-1)
        pairs = zip(alike, await history.changes.each(alike), strict=True)
        ours = (x for x, change in pairs if history.places[x.id] > first or self._is_a_copy(change))
        return history.in_order([*sure, *ours])

    def _is_a_copy(self, change: Change) -> bool:
        return any(not one.change.differences(change) for one in self.pieces)

    def _has_enough(self, change: Change) -> bool:
        """Unrelated changes often share a line or two, such as an import or a heading."""
        return len(self.total.marks & change.marks) >= min(_FEWEST_LINES, len(self.total.marks))

    async def _merged_onto(self, commit: Commit) -> Trial:
        return await self.history.store.merge(commit.id, self.pieces[-1].id)

    async def _is_by_chance(self, commit: Commit, change: Change) -> bool:
        """Whether it has our lines in other places, so that a merge would bring them again."""
        total, trial = self.total, await self._merged_onto(commit)
        if trial.tree is None or trial == Trial(commit.tree):
            return False
        # To rewrite or to move lines removes them too.
        if trial.conflicts and all(mark < 0 for mark in total.marks):
            return bool(total.differences(change))
        merged = await self.history.changes.between(commit.id, trial.tree)
        again = merged.within(change.files.keys() - trial.conflicts)
        shared = total.marks & change.marks
        return bool(again.files) and weight(shared & again.marks) >= _MOST * weight(shared)

    def _quotes(self, commit: Commit) -> bool:
        """A squash lists the subjects that it joins, and a forge adds the request's number."""
        lines = {re.sub(r" \(#\d+\)$", "", x.strip(" *\r")) for x in commit.message.split("\n")}
        return any(one.subject in lines for one in self.pieces if one.subject)
